import { compareValues, KINDS_OF_VALUE, kindOfValue } from './conditions.ts';
import type { Entry } from './entry.ts';
import type { Place } from './row-index.ts';

/** An `lt` or `gt`, as one side sees it. */
export interface Inequality {
  readonly own: (entry: Entry) => string;
  readonly other: (entry: Entry) => string;
  /** 1 where its own value has to be the greater, and else -1. */
  readonly sign: number;
}

export interface PlaceRange {
  readonly lowest: Place;
  readonly highest: Place;
}

interface Node extends PlaceRange {
  /** For each inequality and each kind of value, the one that passes most easily. Empty where there is none. */
  readonly bests: readonly string[];
  /** In rising order. A leaf has none: its rows are on disk. */
  readonly parts?: readonly Node[];
}

/** How many rows a leaf starts with, and how many parts any other node. Each is split at twice that. */
const LEAF_ROWS = 16;
const PARTS = 6;

/**
 * A B-tree over the open rows of one key that has many, so that a search can pass over those of which none passes an
 * inequality. It holds no rows, only the best values of each stretch of them.
 */
export class Outline {
  readonly #blank: readonly string[];
  #root: Node | undefined;

  /** @param read The rows of a stretch, the latest first. */
  constructor(
    private readonly inequalities: readonly Inequality[],
    private readonly read: (stretch: PlaceRange) => Iterable<Entry>,
    whole: PlaceRange,
  ) {
    this.#blank = Array.from({ length: inequalities.length * KINDS_OF_VALUE }, () => '');
    this.#root = this.#rootOf(this.#leavesOf(whole));
  }

  get isEmpty(): boolean {
    return !this.#root;
  }

  /** Call it when a row has been added at this place, or removed. */
  update(place: Place): void {
    if (this.#root) this.#root = this.#rootOf(this.#updated(this.#root, place));
  }

  /** The parts of a stretch in which a record of the other side may have partners, the latest first. */
  *stretchesFor(seeker: Entry, within: PlaceRange, node = this.#root): Generator<PlaceRange> {
    if (!node || isBefore(node.highest, within.lowest) || isBefore(within.highest, node.lowest)) return;
    const mayPass = ({ other, sign }: Inequality, at: number): boolean =>
      node.bests
        .slice(at * KINDS_OF_VALUE, (at + 1) * KINDS_OF_VALUE)
        .some((best) => sign * compareValues(best, other(seeker)) > 0);
    if (!this.inequalities.every(mayPass)) return;
    if (!node.parts)
      yield { lowest: later(node.lowest, within.lowest), highest: earlier(node.highest, within.highest) };
    for (const part of node.parts?.toReversed() ?? []) yield* this.stretchesFor(seeker, within, part);
  }

  /** @returns What takes the node's place: none, one or two. */
  #updated({ lowest, highest, parts }: Node, place: Place): Node[] {
    if (!parts) return this.#leavesOf({ lowest: earlier(lowest, place), highest: later(highest, place) });
    const at = Math.max(
      0,
      parts.findLastIndex((part) => !isBefore(place, part.lowest)),
    );
    return this.#parentsOf(parts.toSpliced(at, 1, ...this.#updated(parts[at], place)));
  }

  #leavesOf(stretch: PlaceRange): Node[] {
    const leaves: Node[] = [];
    const rows: Node[] = [];
    for (const entry of this.read(stretch)) {
      if (rows.push(this.#nodeOf(entry)) === 2 * LEAF_ROWS)
        leaves.push(this.#over(rows.splice(0, LEAF_ROWS).reverse()));
    }
    if (rows.length > 0) leaves.push(this.#over(rows.reverse()));
    return leaves.reverse();
  }

  #parentsOf(nodes: readonly Node[]): Node[] {
    const count = Math.max(Math.min(nodes.length, 1), Math.floor(nodes.length / PARTS));
    return Array.from({ length: count }, (_, at) => {
      const parts = nodes.slice(at * PARTS, at === count - 1 ? undefined : (at + 1) * PARTS);
      return { ...this.#over(parts), parts };
    });
  }

  #rootOf(nodes: readonly Node[]): Node | undefined {
    if (nodes.length > 1) return this.#rootOf(this.#parentsOf(nodes));
    return nodes.at(0)?.parts?.length === 1 ? nodes[0].parts?.[0] : nodes.at(0);
  }

  #nodeOf(entry: Entry): Node {
    const place = { order: entry.timeUs, row: entry.row };
    const bests = this.#blank.slice();
    this.inequalities.forEach(({ own }, at) => (bests[at * KINDS_OF_VALUE + kindOfValue(own(entry))] = own(entry)));
    return { lowest: place, highest: place, bests };
  }

  /** Of some nodes in rising order. */
  #over(nodes: readonly Node[]): Node {
    const bests = nodes[0].bests.map((first, at) => {
      const { sign } = this.inequalities[Math.floor(at / KINDS_OF_VALUE)];
      return nodes.reduce(
        (best, { bests: { [at]: value } }) => (best === '' || sign * compareValues(value, best) > 0 ? value : best),
        first,
      );
    });
    return { lowest: nodes[0].lowest, highest: nodes[nodes.length - 1].highest, bests };
  }
}

function isBefore(a: Place, b: Place): boolean {
  return a.order < b.order || (a.order === b.order && a.row < b.row);
}

const earlier = (a: Place, b: Place): Place => (isBefore(a, b) ? a : b);
const later = (a: Place, b: Place): Place => (isBefore(a, b) ? b : a);

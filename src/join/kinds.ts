import type { Role } from '../base/roles.ts';
import { AttributionJoiner, type AttributionOptions, attributionSnapshot } from './attribution/joiner.ts';
import type { Joiner } from './joiner.ts';
import type { KeyForm } from './keys.ts';
import type { BitSet } from './structures/bit-set.ts';
import type { SortedStore } from './structures/sorted-store.ts';
import { FirstKeyJoiner } from './window/first-key.ts';
import { WindowJoiner, windowSnapshot } from './window/joiner.ts';
import type { StrictOrder } from './window/leftover-hashes.ts';
import type { WindowOptions } from './window/options.ts';

/** What a pipeline says about how to match. */
export interface MatchRules {
  readonly window: WindowOptions;
  readonly keys: KeyForm;
  readonly attribution?: AttributionOptions;
}

/** What a joiner is made from. */
export interface Grounds {
  /** What the last owner's joiner said of itself, if there was one. */
  readonly snapshot: unknown;
  /** The rows that are in a pair already. Only a joiner that can pair a row again asks. */
  readonly recallPaired: () => Promise<Record<Role, BitSet>>;
  readonly order?: StrictOrder;
  /** Working space on disk. It goes when the joiner does. */
  readonly openStore: () => SortedStore;
}

/** The joiner that the rules ask for. This is the one place that knows the kinds. */
export async function makeJoiner({ window, keys, attribution }: MatchRules, grounds: Grounds): Promise<Joiner> {
  if (!attribution) {
    const args = [window, windowSnapshot.optional().parse(grounds.snapshot), grounds.order] as const;
    return keys.count > 1 ? new FirstKeyJoiner(keys, ...args) : new WindowJoiner(...args);
  }
  const snapshot = attributionSnapshot.optional().parse(grounds.snapshot);
  const paired = await grounds.recallPaired();
  return new AttributionJoiner(attribution, grounds.openStore(), snapshot && { snapshot, paired });
}

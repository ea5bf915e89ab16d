import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROLES } from '../../src/batch.ts';
import { splitRecords } from '../../src/formats/tfrecord.ts';
import { exampleOf, idOf, type Workload } from './workload.ts';

/** Holds pairs to being a workload's intersection: each once, and both records byte for byte. */
export class PairCheck {
  readonly #seen: Uint8Array;
  #pairs = 0;

  constructor(private readonly workload: Workload) {
    this.#seen = new Uint8Array(workload.examples);
  }

  add(...records: [leader: Buffer, follower: Buffer]): void {
    const example = exampleOf(idOf(records[0]));
    ROLES.forEach((role, at) => {
      if (this.workload.has(role, example) && records[at].equals(this.workload.record(role, example))) return;
      assert.fail(`The pair of example ${example} does not hold the ${role}'s record of it.`);
    });
    if (this.#seen[example]++) assert.fail(`Example ${example} is paired twice.`);
    this.#pairs++;
  }

  end(): void {
    assert.equal(this.#pairs, this.workload.pairs, `Of ${this.workload.pairs} pairs, ${this.#pairs} are there.`);
  }
}

/** Both halves of each block under `out/leader` and `out/follower`, which must have the same files and metas. */
export function* alignedBlocks(out: string): Generator<{ path: string; halves: Buffer[][] }> {
  const folders = ROLES.map((role) => join(out, role, 'data_block'));
  const [paths, others] = folders.map((folder) => readdirSync(folder, { recursive: true }).map(String).sort());
  assert.deepEqual(others, paths, 'The parties have different files.');
  for (const path of paths.filter((each) => /\.(data|meta)$/.test(each))) {
    const files = folders.map((folder) => readFileSync(join(folder, path)));
    if (path.endsWith('.meta')) {
      assert(files[0].equals(files[1]), `The parties' ${path} differ.`);
      continue;
    }
    const halves = files.map((bytes) => splitRecords(bytes, path));
    assert.equal(halves[0].length, halves[1].length, `The halves of ${path} differ in length.`);
    yield { path, halves };
  }
}

/** @returns The paths of the data files, below `data_block`. */
export function checkBlocks(workload: Workload, out: string): string[] {
  const pairs = new PairCheck(workload);
  const paths: string[] = [];
  for (const { path, halves } of alignedBlocks(out)) {
    halves[0].forEach((record, row) => pairs.add(record, halves[1][row]));
    paths.push(path);
  }
  pairs.end();
  return paths;
}

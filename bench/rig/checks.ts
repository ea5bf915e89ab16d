import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROLES, type Role } from '../../src/base/roles.ts';
import { splitRecords } from '../../src/records/example/tfrecord.ts';
import { exampleOf, idOf, type Workload } from './workload.ts';

/** How an example looks in an output. */
export interface RowForm<Row> {
  exampleOf(row: Row): number;
  isRight(row: Row, role: Role, example: number): boolean;
}

/** Holds pairs to being a workload's intersection: each once, with both parties' rows intact. */
export class PairCheck<Row> {
  readonly #seen: Uint8Array;
  #pairs = 0;

  constructor(
    private readonly workload: Workload,
    private readonly form: RowForm<Row>,
  ) {
    this.#seen = new Uint8Array(workload.examples);
  }

  add(...rows: [leader: Row, follower: Row]): void {
    const example = this.form.exampleOf(rows[0]);
    ROLES.forEach((role, at) => {
      if (this.workload.has(role, example) && this.form.isRight(rows[at], role, example)) return;
      assert.fail(`The pair of example ${example} does not hold the ${role}'s record of it.`);
    });
    if (this.#seen[example]++) assert.fail(`Example ${example} is paired twice.`);
    this.#pairs++;
  }

  addHalves([leader, follower]: readonly (readonly Row[])[]): void {
    assert.equal(leader.length, follower.length, 'The halves differ in length.');
    leader.forEach((row, at) => this.add(row, follower[at]));
  }

  end(): void {
    assert.equal(this.#pairs, this.workload.pairs, `Of ${this.workload.pairs} pairs, ${this.#pairs} are there.`);
  }
}

/** For rows that are the workload's records, byte for byte. */
export function recordCheck(workload: Workload): PairCheck<Buffer> {
  return new PairCheck<Buffer>(workload, {
    exampleOf: (record) => exampleOf(idOf(record)),
    isRight: (record, role, example) => record.equals(workload.record(role, example)),
  });
}

/** Both halves of each block under `out/leader` and `out/follower`, which must have the same files and metas. */
export function* alignedBlocks(out: string, leader = 'leader'): Generator<{ path: string; halves: Buffer[] }> {
  const folders = [leader, 'follower'].map((role) => join(out, role, 'data_block'));
  const [paths, others] = folders.map((folder) => readdirSync(folder, { recursive: true }).map(String).sort());
  assert.deepEqual(others, paths, 'The parties have different files.');
  for (const path of paths.filter((each) => /\.(data|meta)$/.test(each))) {
    const files = folders.map((folder) => readFileSync(join(folder, path)));
    if (path.endsWith('.data')) yield { path, halves: files };
    else assert(files[0].equals(files[1]), `The parties' ${path} differ.`);
  }
}

/** @returns The paths of the data files, below `data_block`. */
export function checkBlocks(workload: Workload, out: string, leader?: string): string[] {
  const pairs = recordCheck(workload);
  const paths: string[] = [];
  for (const { path, halves } of alignedBlocks(out, leader)) {
    pairs.addHalves(halves.map((bytes) => splitRecords(bytes, path)));
    paths.push(path);
  }
  pairs.end();
  return paths;
}

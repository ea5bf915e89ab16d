import assert from 'node:assert/strict';
import { readBlocks } from '../../src/consume/blocks.ts';
import { readAnnouncement } from '../../src/protocol/blocks.ts';
import { Checkpoint, pairingsOf } from '../../src/protocol/checkpoint.ts';
import { countsOf, totalsOf } from '../../src/protocol/manifest.ts';
import { keyCountsOf } from '../../src/reports/status/by-key.ts';
import { parseBlockId } from '../../src/storage/blocks/names.ts';
import { entriesOf } from '../support/pipelines.ts';
import { checkTracking } from './tracking.ts';

const mapValues = (object, make) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, make(value)]));

/** Watches every commit and every file as it appears, and notes what must never be true even for a moment. */
export class Witness {
  readonly violations: string[] = [];
  readonly states;
  /** When the follower's latest round of reconciliation ended. */
  roundMs = 0;
  readonly #partitions;

  constructor(private readonly parties) {
    this.states = mapValues(parties, () => []);
    this.#partitions = mapValues(parties, () => new Map());
    const staged = mapValues(parties, () => new Set());
    for (const role of Object.keys(parties)) {
      const { store } = parties[role];
      store.onStage = (path) => staged[role].add(path.replace(/^\.staging\/partition_(\d+)\/\d+\/(\d+)-.*/, '$1 $2'));
      store.onPublish = (path) => {
        const [, stem, partition, index] = /^(data_block\/.*partition_(\d+)\.(\d+))\./.exec(path) ?? [];
        if (!stem) return;
        const isStaged = Object.values(staged).every((blocks) => blocks.has(`${partition} ${Number(index)}`));
        this.#require(isStaged, `${path} came before the peer's half`);
        const hasData = [...store.published.keys()].some((each) => each.startsWith(stem) && each.endsWith('.data'));
        this.#require(path.endsWith('.data') || hasData, `${path} came before its data`);
      };
    }
  }

  /** The pairs that a party has announced so far. */
  pairs(role) {
    return [...this.#partitions[role].values()].reduce((sum, { pairs }) => sum + pairs, 0);
  }

  /** The records that a party has read so far, and those of them that have no verdict. */
  read(role) {
    return [...this.#partitions[role].values()].reduce((sum, { counts }) => sum + (counts.read ?? 0), 0);
  }

  pending(role) {
    return [...this.#partitions[role].values()].reduce((sum, { pending = 0 }) => sum + pending, 0);
  }

  /** Whether a party has published every block, which its states may be slow to say. */
  hasPublishedAll(role) {
    const seen = [...this.#partitions[role].values()];
    return seen.length > 0 && seen.every(({ ended }) => ended);
  }

  committed(writes) {
    for (const { at, messages } of writes.toSorted(
      (a, b) => a.at.topic.endsWith('manifests') - b.at.topic.endsWith('manifests'),
    )) {
      const [role, topic] = at.topic.split('.').slice(3);
      const seen = this.#partitions[role].get(at.partition) ?? { blocks: 0, pairs: 0, counts: {} };
      this.#partitions[role].set(at.partition, seen);
      for (const { key, value } of messages) {
        if (topic === 'blocks') this.#announced(role, seen, readAnnouncement(value));
        if (topic === 'tracking' && String(key) === 'state') this.states[role].push(JSON.parse(value).state);
        if (topic === 'manifests' && String(key) === 'checkpoint') this.#checkpointed(seen, Checkpoint.decode(value));
      }
    }
  }

  #announced(role, seen, { meta, address }) {
    this.#require(meta.dataBlockIndex === seen.blocks++, `${meta.blockId} was announced twice or out of order`);
    this.#require(
      this.parties[role].store.published.has(address.replace('memory/', '')),
      `${address} is not there yet`,
    );
    seen.pairs += meta.joined.filter(Boolean).length;
  }

  #checkpointed(seen, checkpoint) {
    const { pending, ...counts } = countsOf(checkpoint);
    this.#require(pending >= 0, 'more records are settled than were read');
    this.#require(checkpoint.dump.pairs === seen.pairs, 'a checkpoint disagrees with the blocks announced');
    for (const name in counts) this.#require(counts[name] >= (seen.counts[name] ?? 0), `${name} went down`);
    this.roundMs = Math.max(this.roundMs, Math.min(...pairingsOf(checkpoint).map(({ join }) => join.mark?.atMs ?? 0)));
    Object.assign(seen, { counts, pending, ended: checkpoint.dump.ended });
  }

  #require(holds, violation) {
    if (!holds) this.violations.push(violation);
  }
}

/** Checks what holds for every finished job, and returns what it produced. */
export async function checkPromises(jobs, witness) {
  assert.deepEqual(witness.violations, []);
  const results = {};
  for (const [name, job] of Object.entries(jobs)) results[name] = await resultOf(job, witness);
  const { metas, metaFiles, totals, digest } = results.follower;
  for (const each of Object.values(results))
    assert.deepEqual([each.metas, each.metaFiles, each.totals, each.digest], [metas, metaFiles, totals, digest]);

  const exchange: Buffer[] = [];
  for (const { log } of jobs.follower.links) {
    for (const topic of await log.listTopics())
      for (const { key, value } of await entriesOf(log, topic)) exchange.push(key ?? Buffer.of(), value);
  }
  assert(!Buffer.concat(exchange).includes('-secret-'), 'a feature has crossed');

  const each = (name) => mapValues(results, (result) => result[name]);
  const [leader] = Object.values(jobs);
  const { pairsByKey } = keyCountsOf(leader, await leader.checkpoints());
  return {
    metas,
    totals,
    pairsByKey,
    digest,
    rows: each('rows'),
    counts: each('counts'),
    exchange: Buffer.concat(exchange),
  };
}

async function resultOf(job, witness) {
  await job.load();
  assert.equal(job.state, 'Finished');
  assert.deepEqual(witness.states[job.partyName], ['Init', 'Processing', 'Ready', 'Finished']);
  assert.deepEqual(job.store.conflicts, []);

  const [metas, rows]: any[][] = [[], []];
  for await (const block of readBlocks(job)) {
    const own = await block.rows();
    assert.deepEqual(
      own.map((row) => row.example_id),
      block.meta.exampleIds.map(String),
    );
    assert.deepEqual(
      block.meta.indices,
      block.meta.indices.toSorted((a, b) => a - b),
    );
    assert(own.length <= job.settings.blocks.size && parseBlockId(block.meta.blockId));
    metas.push(block.meta);
    rows.push(...own);
  }
  if (job.party.rowsTopic) {
    const places = metas.flatMap(({ blockId, exampleIds }) =>
      exampleIds.map((id, row) => [String(id), blockId, String(row)]),
    );
    const told = await entriesOf(job.log, job.topics.home('rows'));
    // Retention leaves the end of each partition.
    const isKept = (_, at) => !job.settings.retention || told.some(({ key }) => String(key) === places[at][0]);
    assert.deepEqual(
      told.map(({ key, headers }) => [String(key), headers['block-id'], headers.row]),
      places.filter(isKept),
    );
    assert.deepEqual(
      told.map(({ value }) => JSON.parse(value)),
      rows.filter(isKept),
    );
  }

  const files = [...job.store.files].filter(([path]) => path.startsWith('data_block/'));
  assert.equal(files.length, 2 * metas.length);

  const checkpoints = await job.checkpoints();
  const [counts, totals] = [countsOf(...checkpoints), totalsOf(...checkpoints)];
  const success = JSON.parse(job.store.files.get('_SUCCESS'));
  assert.equal(counts.pending, 0);
  assert.equal(totals.pairs + totals.negatives, rows.length);
  assert.deepEqual(success.counts, counts);
  await checkTracking(job, counts, totals);
  assert.deepEqual(
    success.blocks,
    metas.map(({ blockId }) => blockId),
  );
  const metaFiles = new Map(files.filter(([path]) => path.endsWith('.meta')));
  return { metas, metaFiles, rows, counts, totals, digest: success.digest };
}

import { expect, test } from 'vitest';
import { ROLES } from '../../src/base/roles.ts';
import { definePipeline } from '../../src/index.ts';
import { produceRows } from '../../src/ingest/produce-rows.ts';
import { Producer } from '../../src/ingest/producer.ts';
import { Job } from '../../src/job/job.ts';
import { finishInput } from '../../src/job/moves.ts';
import { RowReader } from '../../src/job/row-reader.ts';
import { rawSourceOf } from '../../src/job/schema.ts';
import { decodeRow } from '../../src/records/rows.ts';
import { runWorkers } from '../../src/worker/run.ts';
import { inSimulatedTime } from '../simulator/clock.ts';
import { MemoryStore } from '../simulator/memory-store.ts';
import { MemoryLog } from '../support/memory-log.ts';
import { range } from '../support/samples.ts';

const ROWS = 100;
const SPAN = 4;

/** Its pages of a raw topic have `pageLength` messages, and it knows which of them have not been given back. */
class PagedLog extends MemoryLog {
  pageLength = SPAN;
  lent = new Set();

  async read(at, from, options) {
    const whole = await super.read(at, from, options);
    if (!at.topic.endsWith('.raw')) return whole;
    const entries = whole.entries.slice(0, this.pageLength);
    const release = () => {
      this.lent.delete(entries);
      whole.release?.();
    };
    this.lent.add(entries);
    return { ...whole, entries, next: whole.entries[this.pageLength]?.offset ?? whole.next, release };
  }
}

async function finishedLeader(log) {
  const pipeline = definePipeline({
    name: 'paged',
    partitions: 1,
    kafka: { brokers: ['none:1'] },
    leader: {},
    follower: {},
  });
  const sides = ROLES.map(
    (role) => new Job(pipeline, { role }, { log, exchange: new Map(), store: new MemoryStore() }),
  );
  for (const side of sides) {
    for (const row of range(0, ROWS)) await produceRows(await Producer.open(side), [{ id: `id-${row}`, x: row }]);
    await finishInput(side);
  }
  await runWorkers(sides);
  return sides[0];
}

test.each([
  { pageLength: 3, most: 2 },
  { pageLength: SPAN, most: 1 },
  { pageLength: 9, most: 2 },
])('reading rows back from pages of $pageLength messages holds only those of one span', ({ pageLength, most }) =>
  inSimulatedTime(3_600_000, async () => {
    const log = new PagedLog();
    const reader = new RowReader(rawSourceOf(await finishedLeader(log)), 0);
    Object.assign(log, { pageLength, lent: new Set() });

    const held = [];
    for (const row of range(0, ROWS)) {
      const { layout, payloads, firstRow } = await reader.around(row);
      expect(Number(decodeRow(layout, payloads.at(row - firstRow)).x)).toBe(row);
      held.push(log.lent.size);
    }
    expect(Math.max(...held)).toBe(most);
  }),
);

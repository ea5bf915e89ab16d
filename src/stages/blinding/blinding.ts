import { createHmac } from 'node:crypto';
import type { Observable } from 'rxjs';
import { type ByteColumn, ByteColumnBuilder } from '../../base/batch.ts';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Quota } from '../../job/quota.ts';
import { type Blinds, type Column, ELEMENT_BYTES, type JobKey } from '../../privacy/cipher.ts';
import { BLINDED, EVALUATED, TOKENS } from '../../protocol/journals.ts';
import type { KeyBatch } from '../../protocol/messages.ts';
import type { Schema } from '../../records/schema/schema.ts';
import { coarsen } from '../../records/time/units.ts';
import { type CipherPorts, mapRows } from './map-rows.ts';

/*
 * The private join's stages. Each maps one journal of keys to the next, row for row, ahead of the same joiner:
 *
 *   leader     keys → tokenize → tokens ⇒ the follower's ids
 *   follower   keys → blind → blinded ⇒ leader: evaluate → evaluated ⇒ follower: unblind → tokens
 */

interface LeaderPorts extends CipherPorts {
  readonly key: () => Promise<JobKey>;
}

interface FollowerPorts extends CipherPorts {
  /** The secret from which the blinds come. */
  readonly seed: () => Promise<Buffer>;
}

/** The leader's own ids become tokens, and its times coarse or none. */
export function tokenize(ports: LeaderPorts, schema: () => Promise<Schema>, granularityMs?: number): Observable<never> {
  return mapRows(ports, TOKENS, async () => {
    const key = await ports.key();
    return async (firstRow, { ids: own, times }) => {
      const ids = inputsOf(ports, own, firstRow, key);
      const format = (await schema()).time?.format;
      const coarse = granularityMs && format ? times.map((time) => coarsen(time, format, granularityMs)) : undefined;
      return { operation: { step: 'tokenize', key, ids }, times: coarse };
    };
  });
}

export function blind(ports: FollowerPorts): Observable<never> {
  return mapRows(ports, BLINDED, async () => {
    const seed = await ports.seed();
    return async (firstRow, { ids }) => ({ operation: { step: 'blind', ...blindingOf(ports, seed, ids, firstRow) } });
  });
}

export function evaluate(ports: LeaderPorts, quota: Quota): Observable<never> {
  return mapRows(ports, EVALUATED, async () => {
    const key = await ports.key();
    return async (_, { ids }) => {
      await quota.claim(ports.source.head.rows * ports.keys.count);
      return { operation: { step: 'evaluate', key, elements: elementsIn(ids) } };
    };
  });
}

/** @param keys The follower's own rows. */
export function unblind(ports: FollowerPorts, keys: JournalTail<KeyBatch>): Observable<never> {
  return mapRows(ports, TOKENS, async () => {
    const seed = await ports.seed();
    const [own, sizes] = [keys.keyReader(), keys.keyReader()];
    return async (firstRow, { ids: elements }) => {
      const { ids, times } = await own.between(firstRow, firstRow + elements.length);
      const large = await sizes.largeBetween(firstRow, firstRow + elements.length);
      const blinding = blindingOf(ports, seed, ids, firstRow);
      return { operation: { step: 'unblind', ...blinding, elements: elementsIn(elements) }, times, large };
    };
  });
}

/** Each of a row's keys has a blind of its own. */
function blindingOf(
  ports: CipherPorts,
  seed: Buffer,
  ids: ByteColumn,
  firstRow: number,
): { blinds: Blinds; ids: Column } {
  const blinds = { seed, partition: ports.partition, firstRow: firstRow * ports.keys.count };
  return { blinds, ids: inputsOf(ports, ids, firstRow, { secret: seed, info: '' }) };
}

/**
 * The value of each key of each row. In place of one that a row lacks stands a value that nobody else can work out, and
 * that is the same after a restart.
 */
function inputsOf(
  { keys, partition }: CipherPorts,
  ids: ByteColumn,
  firstRow: number,
  { secret, info }: JobKey,
): Column {
  if (keys.count === 1) return ids;
  const columns = Array.from({ length: keys.count }, (_, key) => keys.valuesOf(ids, key));
  const inputs = new ByteColumnBuilder(2 * ids.bytes.length);
  for (let at = 0; at < ids.length; at++) {
    columns.forEach((values, key) => {
      if (values.ends[at] > values.start(at)) inputs.pushFrom(values, at);
      else
        inputs.push(
          createHmac('sha256', secret)
            .update(`no key ${info} ${partition} ${firstRow + at} ${key}`)
            .digest(),
        );
    });
  }
  return inputs.build();
}

function elementsIn({ bytes }: ByteColumn): Column {
  return { bytes, ends: new Uint32Array(bytes.length / ELEMENT_BYTES).map((_, at) => (at + 1) * ELEMENT_BYTES) };
}

import type { Observable } from 'rxjs';
import type { JournalTail } from '../../job/journal-tail.ts';
import type { Quota } from '../../job/quota.ts';
import type { JobKey } from '../../privacy/cipher.ts';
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
    return async (_, { ids, times }) => {
      const format = (await schema()).time?.format;
      const coarse = granularityMs && format ? times.map((time) => coarsen(time, format, granularityMs)) : undefined;
      return { operation: { step: 'tokenize', key, ids }, times: coarse };
    };
  });
}

export function blind(ports: FollowerPorts): Observable<never> {
  return mapRows(ports, BLINDED, async () => {
    const seed = await ports.seed();
    return async (firstRow, { ids }) => ({
      operation: { step: 'blind', blinds: { seed, partition: ports.partition, firstRow }, ids },
    });
  });
}

export function evaluate(ports: LeaderPorts, quota: Quota): Observable<never> {
  return mapRows(ports, EVALUATED, async () => {
    const key = await ports.key();
    return async (_, { ids: elements }) => {
      await quota.claim(ports.source.head.rows);
      return { operation: { step: 'evaluate', key, elements } };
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
      const blinds = { seed, partition: ports.partition, firstRow };
      return { operation: { step: 'unblind', blinds, ids, elements }, times, large };
    };
  });
}

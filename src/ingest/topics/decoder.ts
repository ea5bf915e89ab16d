import { ByteColumn } from '../../base/batch.ts';
import { bisect } from '../../base/bisect.ts';
import { BufferPool } from '../../base/buffers.ts';
import { ByteWriter } from '../../base/bytes.ts';
import { SPARE_BYTES } from '../../base/limits.ts';
import type { PartySettings } from '../../config/spec.ts';
import type { Job } from '../../job/job.ts';
import { recordsOfRun, unpack } from '../../protocol/raw.ts';
import { rejectAll } from '../../protocol/rejects.ts';
import { Unwrapper } from '../../records/messages/envelope.ts';
import { FRAME_BYTES, isFramed, otherForm } from '../../records/messages/forms.ts';
import { keyValue } from '../../records/messages/key.ts';
import { statedTypesAt, type ValueShape } from '../../records/messages/schema-reader.ts';
import { BadRecord, type Records, type Reject, reasonOf } from '../../records/records.ts';
import type { At, Entry } from '../../storage/log/log.ts';
import type { KnownSchema, Registry } from './registry.ts';

const NO_BYTES = Buffer.alloc(0);
const JSON_LAYOUT = { format: 'json' } as const;

export interface Decoded {
  readonly records: readonly Records[];
  /** Tombstones and deletes. */
  readonly passedOver: number;
}

/** Some records, and the message that each came in. */
interface Run {
  readonly records: Records;
  readonly entryOf: (index: number) => Entry;
}

type Schemas = ReadonlyMap<number, KnownSchema | undefined>;

/** Makes records of the messages of a party's own topic. What it cannot read is among their `rejects`. */
export class MessageDecoder {
  readonly #unwrapper: Unwrapper | undefined;
  readonly #buffers = new BufferPool(SPARE_BYTES);
  /** Pages are about as large as one another. */
  #lastBytes = 256;

  private constructor(
    private readonly party: PartySettings,
    private readonly registry: Registry | undefined,
  ) {
    const { unwrap, keyColumn, timestampColumn } = party;
    this.#unwrapper = (unwrap ?? keyColumn ?? timestampColumn) ? new Unwrapper(unwrap) : undefined;
  }

  static async open({ party, settings: { registry }, logger }: Job, signal: AbortSignal): Promise<MessageDecoder> {
    return new MessageDecoder(
      party,
      registry && new (await import('./registry.ts')).Registry(registry, logger, signal),
    );
  }

  async decode(all: readonly Entry[], at: At): Promise<Decoded> {
    const { messageFormat, keyColumn, timestampColumn } = this.party;
    const entries = all.filter(({ value }) => value !== null);
    const schemas = await this.#schemasOf(entries);
    const isPlain =
      messageFormat === 'tfexample' ||
      (messageFormat === 'json' && !(this.registry && entries.some(({ value }) => value && isFramed(value))));
    const runs = isPlain ? this.#plain(entries, at) : [this.#framed(entries, at, schemas)];

    let passedOver = all.length - entries.length;
    const records = runs.map(({ records, entryOf }) => {
      const added =
        (keyColumn ?? timestampColumn) ? (index: number) => this.#columnsOf(entryOf(index), schemas) : undefined;
      const inner = this.#unwrapper?.apply(records, added) ?? records;
      passedOver += countOf(records) - countOf(inner);
      return inner;
    });
    return { records, passedOver };
  }

  async #schemasOf(entries: readonly Entry[]): Promise<Schemas> {
    const schemas = new Map<number, KnownSchema | undefined>();
    if (!this.registry) return schemas;
    for (const { key, value } of entries) {
      if (value && isFramed(value)) schemas.set(schemaIdOf(value), undefined);
      if (this.party.keyColumn && key && isFramed(key)) schemas.set(schemaIdOf(key), undefined);
    }
    for (const id of schemas.keys()) schemas.set(id, await this.registry.schema(id));
    return schemas;
  }

  #plain(entries: readonly Entry[], at: At): Run[] {
    return unpack(entries, this.party.messageFormat, this.#buffers).map((run) => {
      const records = recordsOfRun(run, at, { entries });
      const first = bisect(entries, ({ offset }) => offset < run.offsets[0]);
      const entryOf = (index: number) => entries[run.packed ? first : first + index];
      if (run.fault)
        return {
          records: { ...records, payloads: ByteColumn.of([]), rejects: rejectAll(records, run.fault) },
          entryOf,
        };
      if (run.packed) return { records, entryOf };
      const own = entries.slice(first, first + run.offsets.length);
      const { format } = run.layout;
      if (!own.some(({ value }) => otherForm(value ?? NO_BYTES, format))) return { records, entryOf };
      return this.#gather(own, at, run.layout, (value, out) => {
        const fault = otherForm(value, format);
        if (fault) throw new BadRecord(fault);
        out.write(value);
      });
    });
  }

  #framed(entries: readonly Entry[], at: At, schemas: Schemas): Run {
    const { messageFormat, unwrap } = this.party;
    const shapes = new Set<ValueShape>();
    const { records, entryOf } = this.#gather(entries, at, JSON_LAYOUT, (value, out) => {
      if (isFramed(value)) {
        const schema = schemaFor(value, schemas, 'its');
        if (schema.format === messageFormat) return void shapes.add(schema.write(value, FRAME_BYTES, out));
        throw new BadRecord(
          `its schema in the registry is ${schema.format}, not ${messageFormat}: set messageFormat to ${schema.format}`,
        );
      }
      const fault = otherForm(value, messageFormat);
      if (messageFormat === 'json' && !fault) return out.write(value);
      throw new BadRecord(fault ?? `it is not framed for a Schema Registry, as messageFormat ${messageFormat} says`);
    });
    const statedTypes = new Map([...shapes].flatMap((shape) => statedTypesAt(shape, unwrap)));
    for (const name of [this.party.keyColumn, this.party.timestampColumn]) statedTypes.delete(name ?? '');
    return { records: { ...records, statedTypes }, entryOf };
  }

  #gather(
    entries: readonly Entry[],
    at: At,
    layout: Records['layout'],
    write: (value: Buffer, out: ByteWriter) => void,
  ): Run {
    const out = new ByteWriter(this.#lastBytes, this.#buffers);
    const [kept, ends, rejects]: [Entry[], number[], Reject[]] = [[], [], []];
    for (const entry of entries) {
      const value = entry.value ?? NO_BYTES;
      try {
        write(value, out);
        kept.push(entry);
        ends.push(out.length);
      } catch (error) {
        out.length = ends.at(-1) ?? 0;
        rejects.push({
          record: value,
          key: entry.key,
          origin: originOf(at, entry),
          reason: reasonOf(error),
          replay: { at: 'message', timestampMs: entry.timestampMs },
        });
      }
    }
    this.#lastBytes = out.length + 256;
    const payloads = new ByteColumn(out.view(), new Uint32Array(ends));
    const origin = (index: number) => originOf(at, kept[index]);
    return {
      records: { layout, payloads, origin, key: (index) => kept[index]?.key, rejects, source: at.topic },
      entryOf: (index) => kept[index],
    };
  }

  /** As a JSON object. */
  #columnsOf({ key, timestampMs }: Entry, schemas: Schemas): Buffer {
    const { keyColumn, timestampColumn } = this.party;
    const members: string[] = [];
    if (keyColumn && key) members.push(`${JSON.stringify(keyColumn)}:${this.#keyOf(key, schemas)}`);
    if (timestampColumn) members.push(`${JSON.stringify(timestampColumn)}:${timestampMs < 0 ? null : timestampMs}`);
    return Buffer.from(`{${members.join(',')}}`);
  }

  #keyOf(key: Buffer, schemas: Schemas): string {
    const { keyColumn, id = [], time = '', select = [], drop = [], rename = {} } = this.party;
    const isReachedInto = [...id, time, ...select, ...drop, ...Object.keys(rename)].some((name) =>
      name.startsWith(`${keyColumn}.`),
    );
    if (!this.registry || !isFramed(key)) return keyValue(key, false, isReachedInto);
    const out = new ByteWriter();
    schemaFor(key, schemas, "its key's").write(key, FRAME_BYTES, out);
    return keyValue(out.view(), true, isReachedInto);
  }
}

export function originOf({ topic, partition }: At, { offset }: Entry): string {
  return `${topic} partition ${partition} offset ${offset}`;
}

function countOf({ payloads, rejects }: Records): number {
  return payloads.length + rejects.length;
}

function schemaIdOf(message: Buffer): number {
  return message.readInt32BE(1);
}

function schemaFor(message: Buffer, schemas: Schemas, whose: string): KnownSchema {
  const schema = schemas.get(schemaIdOf(message));
  if (schema) return schema;
  throw new BadRecord(`${whose} schema ${schemaIdOf(message)} is not in the registry that registry.url names`);
}

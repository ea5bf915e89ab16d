import { get as getHttp, type IncomingMessage } from 'node:http';
import { get as getHttps } from 'node:https';
import type { Logger } from 'pino';
import * as z from 'zod';
import { BlockjoinError, hasCode, messageOf, printable, shortened } from '../../base/errors.ts';
import { MAX_SCHEMA_BYTES, MAX_SCHEMA_REFERENCES, mebibytes } from '../../base/limits.ts';
import type { RegistrySettings } from '../../config/registry.ts';
import { despiteOutages } from '../../operators/outlast-outages.ts';
import { avroReader } from '../../records/messages/avro.ts';
import { protobufReader } from '../../records/messages/protobuf.ts';
import type { SchemaReader, SchemaText } from '../../records/messages/schema-reader.ts';

const TIMEOUT_MS = 10_000;
const NETWORK_FAULTS = [
  'ECONNREFUSED',
  'ECONNRESET',
  'ETIMEDOUT',
  'EPIPE',
  'ENOTFOUND',
  'EAI_AGAIN',
  'EHOSTUNREACH',
  'ENETUNREACH',
] as const;
/** The registry's own code for a schema that it does not have. Any other 404 is a wrong address. */
const NO_SUCH_SCHEMA = 40403;

const registered = z.object({
  schema: z.string(),
  schemaType: z.enum(['AVRO', 'PROTOBUF', 'JSON']).nullish(),
  references: z.array(z.object({ name: z.string(), subject: z.string(), version: z.int() })).nullish(),
});
type Registered = z.output<typeof registered>;
const refusal = z.object({ error_code: z.int() });

export interface KnownSchema extends SchemaReader {
  readonly format: string;
}

/** A JSON Schema only says what is valid, which its producer has checked. */
const JSON_SCHEMA: KnownSchema = { format: 'json', write: (message, start, out) => (out.write(message, start), {}) };

/** A Schema Registry, by Confluent's REST API. It waits out an outage until `signal` aborts. */
export class Registry {
  readonly #schemas = new Map<number, Promise<KnownSchema | undefined>>();
  readonly #title: string;

  constructor(
    private readonly settings: RegistrySettings,
    private readonly logger: Logger,
    private readonly signal: AbortSignal,
  ) {
    this.#title = `The Schema Registry at ${settings.url}`;
  }

  /** None if the registry has no such schema. That is not remembered, since it may get one. */
  async schema(id: number): Promise<KnownSchema | undefined> {
    const loading = this.#schemas.get(id) ?? this.#load(id);
    this.#schemas.set(id, loading);
    if (!(await loading)) this.#schemas.delete(id);
    return loading;
  }

  async #load(id: number): Promise<KnownSchema | undefined> {
    const found = id > 0 ? await this.#get(`schemas/ids/${id}`) : undefined;
    if (!found) return undefined;
    if (found.schemaType === 'JSON') return JSON_SCHEMA;
    const texts = [...(await this.#referredToBy(found, new Set())), { name: '', text: found.schema }];
    try {
      const isProtobuf = found.schemaType === 'PROTOBUF';
      return { format: isProtobuf ? 'protobuf' : 'avro', ...(isProtobuf ? protobufReader : avroReader)(texts) };
    } catch (cause) {
      const fault = printable(shortened(messageOf(cause), 300));
      throw new BlockjoinError('BAD_INPUT', `${this.#title} has a schema ${id} that cannot be read: ${fault}.`, {
        cause,
      });
    }
  }

  /** Each comes after those that it refers to itself. */
  async #referredToBy({ references }: Registered, met: Set<string>): Promise<SchemaText[]> {
    const texts: SchemaText[] = [];
    for (const { name, subject, version } of references ?? []) {
      if (met.has(name)) continue;
      if (met.add(name).size > MAX_SCHEMA_REFERENCES) {
        throw new BlockjoinError(
          'TOO_LARGE',
          `${this.#title} has a schema with over ${MAX_SCHEMA_REFERENCES} references.`,
        );
      }
      const path = `subjects/${encodeURIComponent(subject)}/versions/${version}?deleted=true`;
      const found = await this.#get(path);
      if (!found) throw new BlockjoinError('NOT_FOUND', `${this.#title} lacks /${path}, which a schema refers to.`);
      texts.push(...(await this.#referredToBy(found, met)), { name, text: found.schema });
    }
    return texts;
  }

  async #get(path: string): Promise<Registered | undefined> {
    let found: Registered | undefined;
    await despiteOutages(async () => void (found = await this.#ask(path)), this.logger, this.signal);
    this.signal.throwIfAborted();
    return found;
  }

  async #ask(path: string): Promise<Registered | undefined> {
    const { status, body } = await this.#request(path).catch((cause: unknown) => {
      if (cause instanceof BlockjoinError) throw cause;
      const fault = cause instanceof Error && 'code' in cause ? String(cause.code) : messageOf(cause);
      if (this.signal.aborted || hasCode(cause, ...NETWORK_FAULTS)) {
        throw new BlockjoinError('UNREACHABLE', `${this.#title} does not answer (${fault}), so ingest is paused.`);
      }
      throw new BlockjoinError(
        'ACCESS_DENIED',
        `${this.#title} cannot be reached securely (${fault}). Check registry.url and registry.ssl.`,
        { cause },
      );
    });
    const found = registered.safeParse(body).data;
    if (status === 200 && found) return found;
    if (status === 404 && refusal.safeParse(body).data?.error_code === NO_SUCH_SCHEMA) return undefined;
    const answer = `${this.#title} answers /${path} with status ${status}`;
    if (status >= 500 || status === 408 || status === 429)
      throw new BlockjoinError('UNREACHABLE', `${answer}, so ingest is paused.`);
    if (status === 401 || status === 403) {
      throw new BlockjoinError('ACCESS_DENIED', `${answer}. Check registry.username and its password.`);
    }
    throw new BlockjoinError('NOT_FOUND', `${answer} and no schema. Check registry.url.`);
  }

  async #request(path: string): Promise<{ status: number; body: unknown }> {
    const { url, username, password, ssl } = this.settings;
    const address = new URL(`${url.replace(/\/+$/, '')}/${path}`);
    const headers = { accept: 'application/vnd.schemaregistry.v1+json, application/json' };
    const options = {
      ...ssl,
      headers,
      auth: username && `${username}:${password}`,
      signal: this.signal,
      timeout: TIMEOUT_MS,
    };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = (address.protocol === 'https:' ? getHttps : getHttp)(address, options, resolve).on(
        'error',
        reject,
      );
      request.on('timeout', () => request.destroy(Object.assign(new Error('timed out'), { code: 'ETIMEDOUT' })));
    });
    let text = '';
    for await (const chunk of reply.setEncoding('utf8')) {
      text += String(chunk);
      if (text.length > MAX_SCHEMA_BYTES) {
        throw new BlockjoinError(
          'TOO_LARGE',
          `${this.#title} answers /${path} with over ${mebibytes(MAX_SCHEMA_BYTES)}.`,
        );
      }
    }
    const status = reply.statusCode ?? 0;
    try {
      return { status, body: JSON.parse(text) };
    } catch {
      return { status, body: undefined };
    }
  }
}

import { Readable } from 'node:stream';
import {
  CopyObjectCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  type HeadObjectOutput,
  ListObjectsV2Command,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { asBuffer } from '../../base/bytes.ts';
import { BlockjoinError, messageOf, quote } from '../../base/errors.ts';
import type { Move, S3Settings, Store } from './store.ts';

const PARALLEL_DELETES = 16;
/** S3 takes 10,000 parts, so an upload can have 80 GiB. */
const UPLOAD = { partSize: 8 << 20, queueSize: 2 };
/** A request that met another, or came too fast. */
const BUSY_STATUSES = [409, 429];

export class S3Store implements Store {
  readonly #client: S3Client;
  readonly #bucket: string;
  readonly #prefix: readonly string[];

  constructor(
    output: string,
    { endpoint, region, accessKeyId, secretAccessKey, sessionToken }: S3Settings,
    private readonly use: 'output' | 'input' = 'output',
  ) {
    [this.#bucket, ...this.#prefix] = output.slice('s3://'.length).split('/').filter(Boolean);
    if (!this.#bucket) {
      throw new BlockjoinError('BAD_PIPELINE', `The output ${quote(output)} has no bucket: write s3://bucket/prefix.`);
    }
    // Given only one, the SDK would look elsewhere, and might act as someone else.
    if (!accessKeyId !== !secretAccessKey) {
      throw new BlockjoinError('BAD_PIPELINE', 'Give both s3.accessKeyId and s3.secretAccessKey, or neither.');
    }
    // Its notice about future Node versions would land among the JSON lines of the log.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.#client = new S3Client({
      endpoint,
      // Other servers take any region, but the SDK would go looking for one.
      region: region ?? (endpoint && 'us-east-1'),
      forcePathStyle:
        endpoint !== undefined || isBareHost(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL),
      credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
      defaultsMode: 'standard',
      requestHandler: { connectionTimeout: 3000, socketTimeout: 30_000 },
    });
  }

  addressOf(path = ''): string {
    return `s3://${this.#bucket}/${this.#object(path).Key}`;
  }

  async stage(path: string, bytes: Buffer): Promise<void> {
    await this.#explained(this.#client.send(new PutObjectCommand({ ...this.#object(path), Body: bytes })));
  }

  /** Writes a file of any size a few parts at a time, in place of any that was there. If `parts` fails, nothing changes. */
  async upload(path: string, parts: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> {
    const { Upload } = await import('@aws-sdk/lib-storage');
    const Body = Readable.from(parts, { objectMode: false });
    const upload = new Upload({ client: this.#client, params: { ...this.#object(path), Body }, ...UPLOAD });
    const uploading = upload.done();
    // A fault of the parts is not the store's to explain.
    await uploading.catch((error: unknown) => (error === Body.errored ? uploading : this.#explained(uploading)));
  }

  async publish(moves: readonly Move[]): Promise<void> {
    for (const move of moves) {
      await this.#explained(this.#copy(move));
      await this.#delete(this.#object(move.from).Key);
    }
  }

  read(path: string): Promise<Buffer | undefined> {
    return this.#get(path);
  }

  /** None if there is no such file, or if it no longer has this tag. */
  readRange(path: string, start: number, end: number, IfMatch: string | undefined): Promise<Buffer | undefined> {
    return this.#get(path, { Range: `bytes=${start}-${end - 1}`, IfMatch });
  }

  /** The tag changes whenever the content does. */
  async describe(path: string): Promise<{ size: number; tag: string } | undefined> {
    const found = await this.#explained(this.#head(path));
    return found && { size: found.ContentLength ?? 0, tag: found.ETag ?? '' };
  }

  /** The files in a folder and below it, relative to it. */
  async filesUnder(folder: string): Promise<string[]> {
    const { Key } = this.#object(folder);
    const keys = await this.#explained(this.#keysUnder(folder));
    return keys.filter((key) => !key.endsWith('/')).map((key) => key.slice(Key ? Key.length + 1 : 0));
  }

  async list(folder: string): Promise<string[]> {
    const keys = await this.#explained(this.#keysUnder(folder, '/'));
    const names: string[] = [];
    for (const key of keys) {
      // Some servers keep real folders, and go on listing those that have been emptied.
      if (key.endsWith('/') && (await this.#explained(this.#isEmpty(key)))) continue;
      names.push(key.slice(this.#object(folder).Key.length).replaceAll('/', ''));
    }
    return names.filter(Boolean).sort();
  }

  async remove(path: string): Promise<void> {
    const keys = await this.#explained(this.#keysUnder(path));
    while (keys.length > 0) await Promise.all(keys.splice(-PARALLEL_DELETES).map((key) => this.#delete(key)));
    await this.#delete(this.#object(path).Key);
  }

  close(): void {
    this.#client.destroy();
  }

  async #copy({ from, to, replaces }: Move): Promise<void> {
    // Not every server honours the condition on a copy, so look first as well.
    if (!replaces && (await this.#head(to))) return;
    const CopySource = [this.#bucket, ...this.#object(from).Key.split('/')].map(encodeURIComponent).join('/');
    const copy = new CopyObjectCommand({ ...this.#object(to), CopySource, IfNoneMatch: replaces ? undefined : '*' });
    try {
      await except(['PreconditionFailed'], this.#client.send(copy));
    } catch (error) {
      // Servers differ in what they call a missing source.
      if (!(error instanceof S3ServiceException) || (await this.#head(from))) throw error;
      throw new BlockjoinError('NOT_FOUND', `The staged file ${this.addressOf(from)} is gone.`);
    }
  }

  #get(path: string, part?: { Range: string; IfMatch: string | undefined }): Promise<Buffer | undefined> {
    const reading = async (): Promise<Buffer | undefined> => {
      const request = this.#client.send(new GetObjectCommand({ ...this.#object(path), ...part }));
      const bytes = await (await except(['NoSuchKey', 'PreconditionFailed'], request))?.Body?.transformToByteArray();
      return bytes && asBuffer(bytes);
    };
    return this.#explained(reading());
  }

  #head(path: string): Promise<HeadObjectOutput | undefined> {
    return except(['NotFound'], this.#client.send(new HeadObjectCommand(this.#object(path))));
  }

  async #isEmpty(Prefix: string): Promise<boolean> {
    const page = await this.#client.send(new ListObjectsV2Command({ Bucket: this.#bucket, Prefix, MaxKeys: 1 }));
    return !page.Contents?.length && !page.IsTruncated;
  }

  async #keysUnder(folder: string, Delimiter?: string): Promise<string[]> {
    const { Bucket, Key } = this.#object(folder);
    const keys: (string | undefined)[] = [];
    const pages = paginateListObjectsV2({ client: this.#client }, { Bucket, Prefix: Key && `${Key}/`, Delimiter });
    for await (const { Contents = [], CommonPrefixes = [] } of pages) {
      keys.push(...Contents.map((object) => object.Key), ...CommonPrefixes.map(({ Prefix }) => Prefix));
    }
    return keys.filter((key) => key !== undefined);
  }

  async #delete(Key: string): Promise<void> {
    await this.#explained(this.#client.send(new DeleteObjectCommand({ Bucket: this.#bucket, Key })));
  }

  #object(path: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: [...this.#prefix, path].filter(Boolean).join('/') };
  }

  async #explained<T>(request: Promise<T>): Promise<T> {
    try {
      return await request;
    } catch (cause) {
      if (cause instanceof BlockjoinError) throw cause;
      const status = cause instanceof S3ServiceException ? (cause.$metadata.httpStatusCode ?? 500) : undefined;
      const name = cause instanceof Error ? cause.name : '';
      const isPassing =
        status === undefined
          ? name !== 'CredentialsProviderError'
          : status >= 500 || BUSY_STATUSES.includes(status) || name === 'RequestTimeout';
      const code = isPassing ? 'UNREACHABLE' : status === 404 ? 'NOT_FOUND' : 'ACCESS_DENIED';
      // The server's own words about a bad key can quote the key.
      const detail = status === undefined ? messageOf(cause) || name : `${name} (HTTP ${status})`;
      throw new BlockjoinError(code, `The ${this.use} ${this.addressOf()} cannot be used: ${detail}.`);
    }
  }
}

/** Such as `localhost` or `minio`, under which no bucket has a name of its own. */
function isBareHost(endpoint = ''): boolean {
  return /^https?:\/\/[^./]+\/?$/.test(endpoint);
}

/** Takes the named answers of the server for "nothing", not for failures. */
async function except<T>(names: readonly string[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof S3ServiceException && names.includes(error.name)) return undefined;
    throw error;
  }
}

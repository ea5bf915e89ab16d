import { getUint32 } from '../../base/bytes.ts';
import { BlockjoinError } from '../../base/errors.ts';
import { MAX_RECORD_BYTES } from '../../base/limits.ts';
import { HEADER_BYTES } from '../../records/example/tags.ts';
import { checkRecords, FOOTER_BYTES, isIntact, lengthAt } from '../../records/example/tfrecord.ts';
import type { RecordsBuilder } from '../../records/records.ts';
import type { InputFormat } from '../files/format.ts';
import { INCOMPLETE, recordTooLarge, type Splitter, split } from '../files/splitter.ts';

export const tfRecord: InputFormat = {
  title: 'TFRecord',
  isText: false,
  fileNames: /\.(tfrecords?|tfrec|tfr|rd)(-\d+-of-\d+)?(\.(gz|gzip|z|zz|zlib))?$/i,
  recognizes: ({ head }) => lengthAt(head, 0) !== undefined,
  read: ({ chunks, name }) => split(chunks, new TfRecordSplitter(name), name),
};

/** A damaged payload is one reject. After a damaged length, no later record can be found, so that is an error. */
class TfRecordSplitter implements Splitter {
  readonly layout = { format: 'tfexample' } as const;
  readonly unit = 'byte';
  #offset = 0;
  /** The offset up to which records have been checked together, and how that came out. */
  #checked = { until: 0, areIntact: false };

  constructor(private readonly name: string) {}

  next(bytes: Buffer, at: number, isLast: boolean, out: RecordsBuilder): number {
    const start = at + HEADER_BYTES;
    if (start > bytes.length) return this.#incomplete(isLast);
    if (this.#offset >= this.#checked.until) {
      const { end, areIntact } = checkRecords(bytes, at);
      this.#checked = { until: this.#offset + end - at, areIntact: areIntact && end > at };
    }
    const { areIntact } = this.#checked;
    const length = areIntact ? getUint32(bytes, at) : lengthAt(bytes, at);
    if (length === undefined) throw this.#damaged("the record's length fails its checksum");
    if (length > MAX_RECORD_BYTES) throw recordTooLarge(`${this.name} byte ${this.#offset}`);
    const end = start + length;
    if (end + FOOTER_BYTES > bytes.length) return this.#incomplete(isLast);

    if (areIntact || isIntact(bytes, start, end)) out.add(this.#offset, bytes, start, end);
    else out.reject(this.#offset, bytes.subarray(start, end), 'it is corrupt: it fails its TFRecord checksum');
    this.#offset += HEADER_BYTES + length + FOOTER_BYTES;
    return end + FOOTER_BYTES;
  }

  #incomplete(isLast: boolean): number {
    if (isLast) throw this.#damaged('the file is truncated in the middle of a record');
    return INCOMPLETE;
  }

  #damaged(fault: string): BlockjoinError {
    return new BlockjoinError('BAD_INPUT', `${this.name} byte ${this.#offset}: ${fault}. Copy or export it again.`);
  }
}

import type { OnReadOpts } from 'node:net';
import type { BufferPool } from '../../../../base/buffers.ts';
import { MAX_REPLY_BYTES } from '../../../../base/limits.ts';

const LENGTH_BYTES = 4;
/** Its correlation id. */
const MIN_REPLY_BYTES = 4;

/** The other end sent something that is not Kafka's protocol. */
export class Gibberish extends Error {
  constructor(readonly firstByte: number | undefined) {
    super('its answer is not in the Kafka protocol');
  }
}

/**
 * Has a socket read each reply, with the length that precedes it, straight into one borrowed buffer. Left to itself it
 * would allocate a chunk for every 64 KB, to be copied together afterwards.
 */
export function framesTo(
  buffers: BufferPool,
  onFrame: (frame: Buffer) => void,
  onFault: (fault: Gibberish) => void,
): OnReadOpts {
  const length = Buffer.alloc(LENGTH_BYTES);
  let target: Buffer = length;
  let filled = 0;

  function callback(count: number): boolean {
    filled += count;
    if (filled < target.length) return true;
    if (target === length) {
      const size = length.readUInt32BE();
      if (size < MIN_REPLY_BYTES || size > MAX_REPLY_BYTES) {
        filled = 0;
        onFault(new Gibberish(length[0]));
        return false;
      }
      target = buffers.borrow(LENGTH_BYTES + size);
      target.set(length);
    } else {
      const frame = target;
      [target, filled] = [length, 0];
      onFrame(frame);
    }
    return true;
  }

  return { buffer: () => target.subarray(filled), callback };
}

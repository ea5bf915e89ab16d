/** Kafka's record batch, version 2: https://kafka.apache.org/documentation/#recordbatch */

/** Where each field of the header starts. */
export const FIELD = {
  baseOffset: 0,
  /** Counts the bytes after itself. */
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  /** CRC32C of the bytes after itself. */
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
  records: 61,
} as const;

/** Bits of the attributes. */
export const CODEC = 0x07;
export const LOG_APPEND_TIME = 0x08;
export const TRANSACTIONAL = 0x10;
export const CONTROL = 0x20;

export const MAGIC = 2;
export const CONTENT_TYPE = Buffer.from('content-type');

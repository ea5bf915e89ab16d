export const ELEMENT_BYTES = 32;
/** A token is the start of an id's OPRF output. At this length, billions of ids do not collide. */
export const TOKEN_BYTES = 16;

/** A `ByteColumn` as it crosses between threads. */
export interface Column {
  readonly bytes: Uint8Array;
  readonly ends: Uint32Array;
}

/** The leader's key for one job. */
export interface JobKey {
  readonly secret: Uint8Array;
  /** Differs from job to job, so that no token can be recognised in another. */
  readonly info: string;
}

/** What the follower's blinds are derived from. The same row always gets the same blind, and no two rows do. */
export interface Blinds {
  readonly seed: Uint8Array;
  readonly partition: number;
  readonly firstRow: number;
}

/** The four steps of the private join, each over consecutive rows. */
export type Operation =
  | { readonly step: 'tokenize'; readonly key: JobKey; readonly ids: Column }
  | { readonly step: 'blind'; readonly blinds: Blinds; readonly ids: Column }
  | { readonly step: 'evaluate'; readonly key: JobKey; readonly elements: Column }
  | { readonly step: 'unblind'; readonly blinds: Blinds; readonly ids: Column; readonly elements: Column };

/** A value for each row, or the place of the first element that is invalid. */
export type Result = Column | { readonly invalidAt: number };

/** Where the cryptography runs. */
export interface Cipher {
  /** How many operations can make headway at once. */
  readonly lanes: number;
  perform(operation: Operation): Promise<Result>;
  close(): Promise<void>;
}

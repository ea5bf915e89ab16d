/** How to reach S3. What is left out, the AWS SDK finds in its usual places. */
export interface S3Settings {
  readonly endpoint?: string;
  readonly region?: string;
  readonly accessKeyId?: string;
  readonly secretAccessKey?: string;
  readonly sessionToken?: string;
}

export interface Move {
  readonly from: string;
  readonly to: string;
  /** It takes the place of a file that is there, with no moment at which there is none. Never for a block. */
  readonly replaces?: boolean;
}

/**
 * A party's output: a folder, or a prefix on S3. Paths are relative to it, with `/` between their parts.
 * Nothing here replaces a file unasked, so a worker that has lost its partition cannot change a block.
 */
export interface Store {
  /** The absolute path or URL of a file, or of the whole output. */
  addressOf(path?: string): string;
  /** Writes a file durably, under a name that no other process uses. */
  stage(path: string, bytes: Buffer): Promise<void>;
  /** Moves staged files into place, in order and durably. Where a file is there already, it stays. */
  publish(moves: readonly Move[]): Promise<void>;
  /** None if there is no such file. */
  read(path: string): Promise<Buffer | undefined>;
  /** The names of the files and folders directly inside a folder, sorted; none if there is no such folder. */
  list(folder: string): Promise<string[]>;
  /** Removes a file, or a folder with all that is in it, if it exists. */
  remove(path: string): Promise<void>;
  close(): void;
}

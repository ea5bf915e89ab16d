/** Stable names for what can go wrong. Programs may branch on them; messages are for people and may change. */
export type ErrorCode =
  /** A flag or an argument makes no sense. */
  | 'USAGE'
  | 'BAD_PIPELINE'
  /** A file, topic, job, block, record or task does not exist. */
  | 'NOT_FOUND'
  /** More than one thing fits, and an option has to choose. */
  | 'AMBIGUOUS'
  /** An input cannot be read as a whole. One bad record is a reject, not an error. */
  | 'BAD_INPUT'
  | 'UNKNOWN_COLUMN'
  /** A path that was produced before now holds other content. */
  | 'INPUT_CHANGED'
  | 'TOO_MANY_REJECTS'
  | 'TOO_LARGE'
  /** The job or a manifest is in a state that does not allow this. */
  | 'ILLEGAL_MOVE'
  /** The parties disagree, or a setting that cannot change has changed. */
  | 'SETTINGS_DIFFER'
  /** The private join's key is not the one that the job began with. */
  | 'KEY_CHANGED'
  /** The output holds another run's blocks. */
  | 'OUTPUT_TAKEN'
  /** A broker or a store did not answer. Trying again may work. */
  | 'UNREACHABLE'
  | 'ACCESS_DENIED'
  /** A broker answered with an error that trying again does not mend. */
  | 'BROKER_REFUSED'
  /** Another process took over this writer's work. */
  | 'FENCED'
  /** Records that are still needed have been deleted from the log. */
  | 'TRUNCATED'
  | 'DISK_FULL'
  /** Something that blockjoin stored fails its checks. */
  | 'CORRUPT'
  /** The other party sent something that breaks the protocol. */
  | 'BAD_PEER'
  /** Something was written by a later release than this one. */
  | 'UNSUPPORTED_VERSION'
  /** `run` waited for the other party for as long as it was told to. The job stands. */
  | 'PARTNER_ABSENT'
  | 'JOB_FAILED';

/** Every failure that blockjoin expects. The message names the cause and says what to do next. */
export class BlockjoinError extends Error {
  override readonly name = 'BlockjoinError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Whether `error` carries one of these codes, be it ours (`FENCED`) or the system's (`ENOENT`). */
export function hasCode(error: unknown, ...codes: (ErrorCode | `E${string}`)[]): boolean {
  return error instanceof Error && 'code' in error && codes.some((code) => code === error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

let characters: Intl.Segmenter | undefined;

/** At most `maxLength` UTF-16 units and an ellipsis. No emoji, flag or accented letter is cut in two. */
export function shortened(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  characters ??= new Intl.Segmenter();
  return `${text.slice(0, characters.segment(text.slice(0, maxLength + 2)).containing(maxLength)?.index)}…`;
}

/** Users' text inside a message: quoted, on one line and cut to a readable length. */
export function quote(text: string, maxLength = 80): string {
  return JSON.stringify(shortened(text, maxLength));
}

/** Text from outside, with whatever could steer a terminal or reorder a line written as an escape. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

/** The same for text of several lines. JSON stays JSON, and reads back the same. */
export function printableLines(text: string): string {
  return text.replace(/[^\n -~]+/g, printable);
}

/** A message may follow its advice with a flag, as `(--id)` or `with --job`. Only some commands have that flag. */
export function withOnlyFlags(message: string, flags: readonly (string | undefined)[]): string {
  return message.replace(/ \((--[a-z-]+)[^()]*\)|,? with (--job)\b/g, (whole, inBrackets?: string, job?: string) =>
    flags.includes(inBrackets ?? job) ? whole : '',
  );
}

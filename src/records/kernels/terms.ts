// What the kernels and their callers agree on. Both compilers read this file.

/** The line or the row is for the general code. */
export const NOT_PLAIN = -1;

/** A cell is listed as four integers: its index, start, end and shape. */
export const CELL_BYTES = 16;
/** A column's target is three: one of the kinds below, where its name is, and the name's size. */
export const TARGET_BYTES = 12;

export const AS_NOTHING = 0;
export const AS_TEXT = 1;
export const AS_FLOAT = 2;
export const AS_INTEGER = 3;
/** Only the general code knows how. */
export const AS_OTHER = 4;

/**
 * A column's rule is five integers: where its name is, the name's size, its list's tag, flags, and how often or in which
 * record the kernel has last met it. Two integers come before a table's first.
 */
export const RULE_BYTES = 20;
export const SEEN_AT = 16;
export const RULES_AT = 8;
export const IS_LIST = 1;
export const IS_TEXT = 2;
export const IS_ID = 4;
export const IS_TIME = 8;
export const IS_UNWRITTEN = 16;
/** The most that a byte of JSON grows to, as a feature and while that is being written. */
export const MAX_OBJECT_GROWTH = 12;

/** The ways to write a row: a `tf.Example` that has its id or a line of CSV as it is, or a line or an object as a `tf.Example`. */
export const COPY_EXAMPLE = 0;
export const COPY_LINE = 1;
/** The line's first cell is where its id goes. */
export const COPY_LINE_WITH_ID = 2;
export const CONVERT_LINE = 3;
export const CONVERT_OBJECT = 4;
/** Beyond this, native code's faster checksum makes up for the call. */
export const MAX_PLAIN_ROW_BYTES = 4096;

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

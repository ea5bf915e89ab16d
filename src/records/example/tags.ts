// This file imports nothing, which lets the bundler write its constants into the loops that use them.

/** The tags of fields 1 to 3 when they are length-delimited. */
export const FIELD_1 = 0x0a;
export const FIELD_2 = 0x12;
export const FIELD_3 = 0x1a;
/** The tags of field 1 when it is a lone number, as writers that do not pack their lists have it. */
export const VARINT_1 = 0x08;
export const FIXED32_1 = 0x0d;

export const FLOAT_BYTES = 4;
export const MAX_VARINT_BYTES = 10;
/** Seven bytes of seven bits always fit a double. */
export const SAFE_VARINT_BYTES = 7;

/** Of a TFRecord: its length with that one's checksum, and what is added to a checksum. */
export const HEADER_BYTES = 12;
export const MASK_DELTA = 0xa282ead8;

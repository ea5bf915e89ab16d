import { NOT_PLAIN } from '../src/records/kernels/terms';
import { byteAt } from './masks';

/** Where the field that was entered last ends. */
export let fieldEnd = 0;

/** Where the content of a length-delimited field starts, if it is there, has this tag and ends within the limit. */
export function enter(start: i32, tag: i32, limit: i32): i32 {
  if (start === NOT_PLAIN || byteAt(start) !== tag) return NOT_PLAIN;
  let at = start + 1;
  let size = byteAt(at) & 0x7f;
  for (let shift = 7; byteAt(at++) > 0x7f; shift += 7) {
    if (shift > 14) return NOT_PLAIN;
    size |= (byteAt(at) & 0x7f) << shift;
  }
  fieldEnd = at + size;
  return fieldEnd <= limit ? at : NOT_PLAIN;
}

/** The same, for a field that has to be the last of its message. */
export function enterLast(start: i32, tag: i32, end: i32): i32 {
  const at = inline.always(enter(start, tag, end));
  return fieldEnd === end ? at : NOT_PLAIN;
}

export function fieldSize(contentSize: i32): i32 {
  return contentSize + 1 + (contentSize < 0x80 ? 1 : varintSize(contentSize));
}

export function varintSize(value: u64): i32 {
  return (70 - i32(clz(value | 1))) / 7;
}

/** Like the other `put`s, it returns where it has stopped writing. */
export function putFieldHead(at: i32, tag: i32, contentSize: i32): i32 {
  store<u16>(at, tag | (contentSize << 8));
  return contentSize < 0x80 ? at + 2 : putVarint(at + 1, contentSize);
}

export function putVarint(at: i32, value: u64): i32 {
  for (; value > 0x7f; value >>= 7) store<u8>(at++, value | 0x80);
  store<u8>(at, value);
  return at + 1;
}

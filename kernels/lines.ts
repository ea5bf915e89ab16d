import { COMMA, CR, LF, QUOTE, SPACE, TAB } from '../src/records/ascii';
import { NOT_PLAIN } from '../src/records/kernels/terms';
import { atMost, byteAt, equal, first } from './masks';

/** Where a line ends, if it has `width` cells between commas, not all empty, and no quotes or spaces around them. */
export function endOfLine(start: i32, limit: i32, width: i32): i32 {
  let commas = 0;
  for (let at = start; at < limit; at += 16) {
    const bytes = v128.load(at);
    for (let rare = atMost(bytes, QUOTE); rare !== 0; rare &= rare - 1) {
      const near = at + ctz(rare);
      const byte = byteAt(near);
      if (near >= limit || byte === QUOTE || byte === TAB) return NOT_PLAIN;
      if (byte === SPACE && (near === start || byteAt(near - 1) === COMMA || endsCell(near + 1))) return NOT_PLAIN;
      if (byte !== LF && byte !== CR) continue;
      commas += popcnt(equal(bytes, COMMA) & first(near - at));
      return commas === width - 1 && near - start > commas ? near : NOT_PLAIN;
    }
    commas += popcnt(equal(bytes, COMMA));
  }
  return NOT_PLAIN;
}

function endsCell(at: i32): bool {
  return byteAt(at) === COMMA || byteAt(at) === LF || byteAt(at) === CR;
}

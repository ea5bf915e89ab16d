import { DECIMALS, EMPTY, INTEGERS } from '../src/records/csv/shapes';
import { FIELD_1, FIELD_2, FIELD_3, FLOAT_BYTES } from '../src/records/example/tags';
import {
  AS_FLOAT,
  AS_INTEGER,
  AS_NOTHING,
  AS_OTHER,
  AS_TEXT,
  CELL_BYTES,
  TARGET_BYTES,
} from '../src/records/kernels/terms';
import { putBytes } from './bytes';
import { Cell } from './cells';
import { floatIn, integerIn } from './numbers';
import { fieldSize, putFieldHead, putVarint, varintSize } from './protobuf';

/** What the cells of one column become. */
@unmanaged
class Target {
  kind: i32;
  /** From the first target. */
  nameAt: i32;
  nameSize: i32;
}

let out = 0;

/** Where what `writeFeatures` wrote ends. */
export function featuresEnd(): i32 {
  return out;
}

/**
 * Writes the cells that `scanRow` has listed as features of a `tf.Example`, from one on.
 * @returns The first that it leaves to the general code, or `width`.
 */
export function writeFeatures(cells: i32, from: i32, width: i32, targets: i32, output: i32): i32 {
  out = output;
  for (let index = from; index < width; index++) {
    const cell = changetype<Cell>(cells + index * CELL_BYTES);
    const target = changetype<Target>(targets + index * TARGET_BYTES);
    const start = cell.start;
    const end = cell.end;
    const kind = target.kind;
    const name = targets + target.nameAt;
    const nameSize = target.nameSize;
    if (kind === AS_TEXT) {
      out = putBytes(putHead(out, name, nameSize, FIELD_1, end - start), start, end - start);
    } else if (kind === AS_FLOAT && cell.shape & (INTEGERS | DECIMALS)) {
      const value = inline.always(floatIn(start, end));
      if (isNaN(value)) return index;
      out = inline.always(putHead(out, name, nameSize, FIELD_2, FLOAT_BYTES));
      store<f32>(out, value);
      out += FLOAT_BYTES;
    } else if (kind === AS_INTEGER && cell.shape & INTEGERS) {
      const value = integerIn(start, end);
      out = putVarint(putHead(out, name, nameSize, FIELD_3, varintSize(value)), value);
    } else if (kind === AS_OTHER || (kind !== AS_NOTHING && cell.shape !== EMPTY)) {
      return index;
    }
  }
  return width;
}

/** All of a feature that comes before its one value, or its packed values. */
export function putHead(start: i32, name: i32, nameSize: i32, listTag: i32, valueSize: i32): i32 {
  const listSize = fieldSize(valueSize);
  return putFieldHead(inline.always(putListHead(start, name, nameSize, listTag, listSize)), FIELD_1, valueSize);
}

/** All that comes before the content of its list. */
export function putListHead(start: i32, name: i32, nameSize: i32, listTag: i32, listSize: i32): i32 {
  const featureSize = fieldSize(listSize);
  const entry = putFieldHead(start, FIELD_1, fieldSize(nameSize) + fieldSize(featureSize));
  const afterName = putBytes(putFieldHead(entry, FIELD_1, nameSize), name, nameSize);
  return putFieldHead(putFieldHead(afterName, FIELD_2, featureSize), listTag, listSize);
}

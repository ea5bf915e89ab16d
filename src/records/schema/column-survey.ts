import { quote } from '../../base/errors.ts';
import { ANY, DECIMALS, EMPTY, INTEGERS, OTHER, SHORT, type Shapes } from '../csv/shapes.ts';
import { type Field, isListKind, type ListKind } from '../fields.ts';
import { forEachItem } from '../json/scan.ts';
import { type NumberForm, parseDouble, parseInteger, shortestFloat32 } from '../numbers.ts';
import { textOf } from '../text.ts';
import { formOf, isBlank, isBoolean, overflowsFloat32 } from '../values.ts';
import { RichSurvey } from './rich-survey.ts';
import { type ColumnType, type ValueType, valueTypeOf } from './schema.ts';
import { type Origin, sighting } from './sighting.ts';
import { StatedTypes } from './stated-types.ts';

/** A float32 keeps every number of this many digits. */
const FLOAT32_DIGITS = 6;

/** A number as people write it for each other: grouped, in brackets, with a currency or a unit. */
const DRESSED_NUMBER =
  /^(?:[-−(]?\p{Sc}? ?\p{Nd}+(?:[.,'’\s]\p{Nd}{3})*(?:[.,]\p{Nd}+)?(?:[-)]| ?[%\p{Sc}]| \p{L}{1,3})?)$/u;

/** Learns the narrowest type that holds every value of one column. */
export class ColumnSurvey {
  /** The first number that a float32 cannot keep. */
  tooPrecise: string | undefined;
  /** Whether any field was not blank. */
  hasValue = false;
  readonly stated = new StatedTypes();

  #integers = 0;
  #wholeScientifics = 0;
  #decimals = 0;
  #nans = 0;
  #texts = 0;
  /** The texts that are `true` or `false`. */
  #booleans = 0;
  /** About how many more numbers than texts it was not shown. */
  #passedNumbers = 0;
  #firstText: string | undefined;
  #looksNumeric = false;
  /** JSON that only ever quotes its digits means them as text. */
  #hasUnquotedNumber = false;
  #hasBinary = false;
  #hasList = false;
  /** An object, or an array that no list of values can stand for. Its column keeps JSON text. */
  #firstStructure: string | undefined;
  #floatLists = 0;
  #int64Lists = 0;
  #bytesLists = 0;
  readonly #rich: RichSurvey | undefined;

  constructor(hasRichTypes: boolean) {
    this.#rich = hasRichTypes ? new RichSurvey() : undefined;
  }

  add(field: Field, decimalComma: boolean, origin: Origin): void {
    if (isBlank(field)) return;
    this.hasValue = true;
    if (isListKind(field.kind)) this.#addFeature(field.kind, field.count);
    else if (field.kind === 'array') this.#addArray(field, origin);
    else this.#addValue(field, formOf(field, decimalComma), origin);
  }

  /**
   * The shapes of the cells that could tell it nothing new, which it then counts on not being shown for so many rows.
   * @param isTensor Whether a float32 is all that a block has for decimals.
   */
  passOver(rows: number, isTensor: boolean): Shapes {
    const known = this.#rich?.knownShapes ?? (isTensor && this.tooPrecise === undefined ? SHORT | OTHER : ANY);
    let shapes = 0;
    if (this.#texts > this.#booleans && this.#texts > this.#integers + this.#decimals + this.#passedNumbers) {
      shapes = known & OTHER;
    } else if (this.#hasUnquotedNumber) {
      shapes = known & ((this.#integers > 0 ? INTEGERS : 0) | (this.#decimals > 0 ? DECIMALS : 0));
    }
    if (shapes !== 0) this.#passedNumbers += shapes === OTHER ? -rows : rows;
    return EMPTY | shapes;
  }

  /** Counts features of the commonest kind, which are lists only if some have been. */
  addUsualFeatures(count: number): void {
    const type = this.#valueType();
    if (type === 'bytes') this.#bytesLists += count;
    else if (type === 'float32') this.#floatLists += count;
    else this.#int64Lists += count;
  }

  /** Whether the values came as features of `tf.Example`, whose types are given and not guessed. */
  get isFeature(): boolean {
    return this.#floatLists + this.#int64Lists + this.#bytesLists > 0;
  }

  get mayBeBinary(): boolean {
    return this.#hasBinary || this.#bytesLists > 0;
  }

  type(): ColumnType {
    const types = this.#rich ? [...this.stated.richTypes] : this.stated.types;
    const hasValues = this.#integers + this.#wholeScientifics + this.#decimals + this.#nans + this.#texts > 0;
    if (!hasValues && !this.isFeature && new Set(types).size === 1) return types[0];
    const valueType = this.#richType() ?? this.#valueType();
    return this.#hasList && this.#firstStructure === undefined ? `${valueType}[]` : valueType;
  }

  /** What is surprising about the type, for a user who declared none. */
  warning(name: string): string | undefined {
    const kinds = [this.#floatLists, this.#int64Lists, this.#bytesLists].filter((count) => count > 0);
    if (kinds.length > 1) {
      return (
        `${quote(name)} is not the same kind of feature in every record. It is taken as ${this.type()}, the ` +
        'commonest, and the other records are rejected, unless they widen it.'
      );
    }
    const loss = this.#rich?.warning(name, valueTypeOf(this.type()));
    if (loss) return loss;
    if (this.stated.types.length > 0)
      return this.stated.warning(name, this.type(), this.#firstStructure ?? this.#firstText);
    const numbers = this.#integers + this.#wholeScientifics + this.#decimals;
    if (this.isFeature || this.#valueType() !== 'string') return undefined;
    if (this.#booleans > 0 && this.#booleans === this.#texts && this.type() === 'string') {
      return `${quote(name)} is kept as text, such as ${this.#firstText}. For 1 and 0, declare it as int64 under "columns".`;
    }
    if (this.#firstText === undefined) {
      if (numbers > 0 && this.#decimals === 0) return undefined;
      const cause = numbers === 0 ? 'it has had no value so far' : 'its numbers are in quotes';
      return `${quote(name)} is kept as text because ${cause}. To change that, declare its type under "columns".`;
    }
    if (!this.#looksNumeric && !(this.#hasUnquotedNumber && numbers + this.#passedNumbers >= this.#texts))
      return undefined;
    return (
      `${quote(name)} is kept as text because of ${this.#firstText}. For numbers, write such values plainly, or ` +
      'declare the type under "columns" to have them rejected.'
    );
  }

  /** What a file states to be text, or a float32, stays so. */
  #richType(): ValueType | undefined {
    if (!this.#rich || this.isFeature || this.#firstStructure !== undefined) return undefined;
    const stated = Array.from(this.stated.richTypes, valueTypeOf);
    const found = this.#valueType() === 'float32' ? 'float64' : this.#rich.type;
    const isDenied = found === 'float64' ? stated.join() === 'float32' : stated.includes('string');
    return isDenied ? undefined : found;
  }

  #valueType(): ValueType {
    if (this.isFeature) {
      const most = Math.max(this.#floatLists, this.#int64Lists, this.#bytesLists);
      if (this.#bytesLists === most) return 'bytes';
      return this.#floatLists === most ? 'float32' : 'int64';
    }
    if (this.#hasBinary) return 'bytes';
    if (this.#texts > 0 || !this.#hasUnquotedNumber) return 'string';
    if (this.stated.types.some((type) => type.startsWith('string'))) return 'string';
    if (this.#decimals > 0) return 'float32';
    return this.#integers > 0 || this.#wholeScientifics + this.#nans === 0 ? 'int64' : 'float32';
  }

  #addFeature(kind: ListKind, count: number): void {
    if (kind === 'float_list') this.#floatLists++;
    else if (kind === 'int64_list') this.#int64Lists++;
    else this.#bytesLists++;
    if (count !== 1) this.#hasList = true;
  }

  #addArray(array: Field, origin: Origin): void {
    this.#hasList = true;
    forEachItem(array, (item) => {
      const form = formOf(item, false);
      if (item.kind === 'null' || item.kind === 'array') this.#firstStructure ??= sighting(textOf(array), origin);
      // A list has no place for a missing value, and only a list of floats has one for NaN.
      if (form === 'missing') this.#rich?.add(item, form, origin);
      if (form === 'missing') this.#addText(item.kind === 'null' ? array : item, origin);
      else this.#addValue(item, form === 'nan' ? 'decimal' : form, origin);
    });
  }

  #addValue(field: Field, form: NumberForm, origin: Origin): void {
    if (form === 'missing') return;
    if (form !== 'nan') this.#rich?.add(field, form, origin);
    if (form === 'text' || form === 'code' || (!this.#rich && overflowsFloat32(field, form))) {
      if (field.kind === 'binary') this.#hasBinary = true;
      if (field.kind === 'object') this.#firstStructure ??= sighting(textOf(field), origin);
      this.#addText(field, origin);
      return;
    }
    if (field.kind !== 'string') this.#hasUnquotedNumber = true;
    if (form === 'integer') this.#integers++;
    else if (form === 'nan') this.#nans++;
    else if (form === 'scientific' && parseInteger(field) !== undefined) this.#wholeScientifics++;
    else this.#decimals++;
    if (this.tooPrecise === undefined && losesDigits(field, form)) this.tooPrecise = sighting(textOf(field), origin);
  }

  #addText(field: Field, origin: Origin): void {
    if (this.#booleans === this.#texts && isBoolean(field)) this.#booleans++;
    if (this.#texts++ > 0) return;
    const text = textOf(field);
    this.#firstText = sighting(text, origin);
    this.#looksNumeric = field.kind === 'cell' && text.length < 40 && DRESSED_NUMBER.test(text) && !/^\d+$/.test(text);
  }
}

function losesDigits(number: Field, form: NumberForm): boolean {
  if (form === 'nan' || (form !== 'scientific' && number.end - number.start <= FLOAT32_DIGITS)) return false;
  const value = parseDouble(number);
  return Math.fround(value) !== value && shortestFloat32(value) !== value;
}

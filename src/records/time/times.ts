import { NO_TIME } from '../../base/batch.ts';
import { quote } from '../../base/errors.ts';
import { firstIntegerIn, firstStringIn, floatsIn } from '../example/scan.ts';
import { type Field, isListKind } from '../fields.ts';
import { isInt64, numberForm, parseDouble, parseInteger, shortCount } from '../numbers.ts';
import { BadRecord } from '../records.ts';
import { type Span, textOf } from '../text.ts';
import { type DateParser, parseDate, parseDayFirst, parseMonthFirst, patternParser } from './dates.ts';
import { fromCompact, restate } from './units.ts';
import { UTC, type Zone, zoneNamed } from './zones.ts';

/** Times that are numbers, and stay the numbers they are. `compact` is `20210621`, with or without `153000`. */
export const NUMERIC_TIME_FORMATS = ['seconds', 'milliseconds', 'microseconds', 'nanoseconds', 'compact'] as const;

/** A time before any format is applied: a number or a text. */
export type RawTime = bigint | number | string;

type TimeParser = (time: RawTime, zone?: Zone) => bigint | undefined;

const LONGEST_DATE = 100;
/** 1970-01-01, in the days that spreadsheets count from 1899-12-30. */
const SPREADSHEET_EPOCH = 25_569;

/** The time in a field, or nothing if it is missing. Whole numbers are bigints. */
export function rawTimeIn(field: Field | undefined, decimalComma: boolean): RawTime | undefined {
  if (!field || field.kind === 'null') return undefined;
  if (!isListKind(field.kind)) return rawTimeOf(field, decimalComma);
  if (field.count === 0) return undefined;
  if (field.count > 1) throw new BadRecord(`its time in ${quote(field.name)} has ${field.count} values, not one`);
  if (field.kind === 'int64_list') return firstIntegerIn(field);
  return field.kind === 'bytes_list' ? rawTimeOf(firstStringIn(field), false) : floatsIn(field)[0];
}

function rawTimeOf(span: Span, decimalComma: boolean): RawTime | undefined {
  const count = shortCount(span);
  if (count >= 0) return BigInt(count);
  const form = numberForm(span, decimalComma);
  if (form === 'missing' || form === 'nan') return undefined;
  if (form !== 'text') {
    const integer = form === 'integer' || form === 'code' ? parseInteger(span) : undefined;
    return integer === undefined ? parseDouble(span) : BigInt(integer);
  }
  const text = textOf({ bytes: span.bytes, start: span.start, end: Math.min(span.end, span.start + LONGEST_DATE) });
  return text === 'NaT' ? undefined : text.trim();
}

export function asGiven(time: RawTime): bigint | undefined {
  if (typeof time === 'bigint') return time;
  if (typeof time === 'string' || !Number.isFinite(time)) return undefined;
  const floor = BigInt(Math.floor(time));
  return isInt64(floor) ? floor : undefined;
}

export function spreadsheetSeconds(days: number): number {
  return (days - SPREADSHEET_EPOCH) * 86_400;
}

function fromSpreadsheet(time: RawTime, zone = UTC): bigint | undefined {
  return typeof time === 'string' ? undefined : asGiven(zone(Math.round(spreadsheetSeconds(Number(time)))));
}

/** A stored compact time is in UTC. */
function compactInUtc(time: RawTime, zone = UTC): bigint | undefined {
  const given = asGiven(time);
  const ms = given === undefined || zone === UTC ? undefined : fromCompact(given);
  return ms === undefined ? given : restate(BigInt(zone(ms / 1000)), 'seconds', 'compact');
}

function written(parse: DateParser): TimeParser {
  return (time, zone) => {
    const seconds = parse(String(time), zone);
    return seconds === undefined ? undefined : BigInt(seconds);
  };
}

const fromDate = written(parseDate);

const NAMED_FORMATS = new Map<string, TimeParser>([
  ...NUMERIC_TIME_FORMATS.map((name) => [name, asGiven] as const),
  ['compact', compactInUtc],
  ['iso8601', fromDate],
  ['day-first', written((text, zone) => parseDayFirst(text, zone) ?? parseDate(text, zone))],
  ['month-first', written((text, zone) => parseMonthFirst(text, zone) ?? parseDate(text, zone))],
  ['spreadsheet', fromSpreadsheet],
  // For a column that had no value when the schema was fixed.
  ['auto', (time, zone) => compactInUtc(time, zone) ?? fromDate(time, zone)],
]);

/** Whether a time that is a whole number stays that number. */
export function takesIntegersAsGiven(format: string, zoneName?: string): boolean {
  const isZoned = format === 'compact' || format === 'auto';
  return isZoned ? zoneNamed(zoneName) === UTC : NAMED_FORMATS.get(format) === asGiven;
}

/** Throws `USAGE` unless `format` is a name or a pattern. */
export function timeParser(format: string): TimeParser {
  const named = NAMED_FORMATS.get(format);
  if (named) return named;
  const parse = written(patternParser(format));
  // As a number, 01022024 has lost its first zero. Every part of such a date has an even count of digits.
  return (time, zone) => parse(typeof time === 'bigint' && String(time).length % 2 === 1 ? `0${time}` : time, zone);
}

/** Takes the event time out of a field. The result throws {@link BadRecord} on a time that is not in this format. */
export function timeReader(
  format: string,
  zoneName?: string,
): (field: Field | undefined, decimalComma: boolean) => bigint {
  const parse = timeParser(format);
  const zone = zoneNamed(zoneName);
  return (field, decimalComma) => {
    const raw = rawTimeIn(field, decimalComma);
    const time = raw === undefined ? NO_TIME : parse(raw, zone);
    if (time === undefined) {
      throw new BadRecord(`its time ${quote(String(raw))} does not fit the timeFormat ${quote(format)}`);
    }
    return time;
  };
}

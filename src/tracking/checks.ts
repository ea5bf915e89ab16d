import * as z from 'zod';
import { BlockjoinError } from '../base/errors.ts';
import { MAX_SAVED_BYTES } from '../base/limits.ts';
import { KEPT_SHAPES, type Kept } from '../protocol/events.ts';
import { jsonBytes } from './json.ts';
import type { Point } from './series.ts';

/* What a program hands to a tracker is checked before it is written, since every later reader has to decode it. */

const NAME_RULE = 'must be text of 1 to 256 characters';
const name = z.string(NAME_RULE).min(1, NAME_RULE).max(256, NAME_RULE);
const VERSION_RULE = 'must be a whole number from 0 up';

const key = z
  .object({ partyId: name, component: name, taskId: name, taskVersion: z.int(VERSION_RULE).min(0, VERSION_RULE) })
  .partial()
  .refine(({ component, taskId }) => component || !taskId, { path: ['taskId'], error: 'needs a component' });

const POINT_RULE = 'must be a point [x, y] of two numbers, with a finite x';
const isPoint = (point: unknown): boolean =>
  Array.isArray(point) && point.length === 2 && Number.isFinite(point[0]) && typeof point[1] === 'number';
const copiedPoint = z.custom<Point>(isPoint, POINT_RULE).transform(([x, y]): Point => [x, y]);
const points = z.object({
  namespace: name,
  names: z.array(name),
  series: z.record(z.string(), z.array(copiedPoint, 'must be a list of points')),
});

export function checkKey(given: unknown): void {
  check(key, given, "use this tracker's key");
}

/** @returns A copy, since the points are written later. */
export function checkPoints(namespace: string, series: object): Record<string, Point[]> {
  return check(points, { namespace, names: Object.keys(series), series }, 'log these metrics').series;
}

export function checkSaved(event: Kept): void {
  check<Kept>(KEPT_SHAPES[event.type], event, `save this ${event.type}`);
  const bytes = jsonBytes(event);
  if (bytes > MAX_SAVED_BYTES) {
    const sizes = `it has ${bytes} bytes of JSON, and the limit is ${MAX_SAVED_BYTES}`;
    throw new BlockjoinError('TOO_LARGE', `Cannot save this ${event.type}: ${sizes}. Save a file's address instead.`);
  }
}

function check<T>(shape: z.ZodType<T>, value: unknown, action: string): T {
  const parsed = shape.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new BlockjoinError('USAGE', `Cannot ${action}: ${issue.path.join('.')}: ${issue.message}.`);
}

import * as z from 'zod';

/** Evenly spaced values from a series of any length. The spacing doubles whenever they get too many. */
export interface Series<T> {
  every: number;
  /** How many values to pass over before keeping the next. */
  skip: number;
  values: T[];
}

const MAX_VALUES = 64;

export function series<T>(value: z.ZodType<T>): z.ZodType<Series<T>> {
  return z.object({ every: z.int().positive(), skip: z.int().nonnegative(), values: z.array(value) });
}

/** Moves on by one value, and says whether to {@link keep} it. The others need never be computed. */
export function isDue(of: Series<unknown>): boolean {
  if (of.skip === 0) return true;
  of.skip--;
  return false;
}

export function keep<T>(of: Series<T>, value: T): void {
  if (of.values.push(value) > MAX_VALUES) {
    of.values = of.values.filter((_, index) => index % 2 === 0);
    of.every *= 2;
  }
  of.skip = of.every - 1;
}

/** Thins every part to the widest spacing among them, so that each weighs as much as it is long. */
export function mergeSeries<T>(parts: readonly Series<T>[]): Series<T> {
  const every = Math.max(1, ...parts.map((part) => part.every));
  const values = parts.flatMap((part) => part.values.filter((_, index) => (index * part.every) % every === 0));
  return { every, skip: 0, values };
}

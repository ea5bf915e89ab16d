import * as z from 'zod';

/* The kinds of value that a pipeline's keys take. */

// `${NAME}` always gives text, so numbers and switches are taken as text too.
export const number = (shape: z.ZodNumber, rule: string): z.ZodType<number, number | string> =>
  z
    .union([z.number(), z.string()], rule)
    .transform((value) => (value === '' ? Number.NaN : Number(value)))
    .refine((value) => shape.safeParse(value).success, rule);
export const whole = (min: number, max: number): z.ZodType<number, number | string> =>
  number(z.number().int().min(min).max(max), `must be a whole number from ${min} to ${max.toLocaleString('en')}`);
export const onOff = z.union([z.boolean(), z.stringbool()], 'must be true or false');
export const text = z
  .union([z.string(), z.int().transform(String)], 'must be text')
  .refine(Boolean, 'must not be empty');
export const list = <Out, In>(item: z.ZodType<Out, In>, rule: string): z.ZodType<Out[], In | In[]> =>
  z.union([z.array(item), item.transform((one) => [one])], rule);
export const oneOf = <const T extends readonly string[]>(values: T): z.ZodEnum<z.util.ToEnum<T[number]>> =>
  z.enum(values, `must be one of ${values.join(', ')}`);

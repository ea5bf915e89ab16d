import * as z from 'zod';
import { quote } from '../base/errors.ts';
import { distance } from '../base/nearest.ts';

/** Says what is wrong with a pipeline. It names keys and never values, since a value may be a secret. */
export function describeFaults(issues: readonly z.core.$ZodIssue[], shape: z.ZodType, spec: unknown): string {
  const faults = issues.flatMap((issue) => innermost(issue, []));
  // A misspelt key also makes the right one missing: the misspelling is the cause.
  const fault = faults.find(({ code }) => code === 'unrecognized_keys') ?? faults[0];
  const key = fault.path.join('.');
  if (fault.code === 'unrecognized_keys') return describeUnknown(fault.path.map(String), fault.keys[0], shape);
  if (key === '') return 'it must be a mapping of keys to values, starting with name';
  if (valueAt(spec, fault.path) === undefined) return `${key} is missing`;
  return fault.code === 'invalid_type' && fault.message.startsWith('Invalid input')
    ? `${key} must be ${fault.expected === 'string' ? 'text' : 'a section of keys and values'}`
    : `${key} ${fault.message}`;
}

/** Of a union's alternatives, the one that took the value's form and failed inside it has the better message. */
function innermost(issue: z.core.$ZodIssue, parent: readonly PropertyKey[]): z.core.$ZodIssue[] {
  const path = [...parent, ...issue.path];
  const inner =
    issue.code === 'invalid_union'
      ? issue.errors.find((each) => each.some((one) => one.path.length > 0 || one.code === 'unrecognized_keys'))
      : undefined;
  return inner?.flatMap((one) => innermost(one, path)) ?? [{ ...issue, path }];
}

function describeUnknown(section: readonly string[], key: string, shape: z.ZodType): string {
  const known = keysOf(shape);
  const siblings = known.filter((path) => path.slice(0, -1).join('.') === section.join('.'));
  const distanceTo = (path: string[]): number => distance(key.toLowerCase(), path[path.length - 1].toLowerCase());
  const [closest] = siblings.toSorted((a, b) => distanceTo(a) - distanceTo(b));
  const misplaced = known.find((path) => distanceTo(path) === 0);
  const nearest = distanceTo(closest) > 1 && misplaced ? misplaced : closest;
  const keys = siblings.map((path) => path.at(-1)).join(', ');
  return `unknown key ${quote([...section, key].join('.'))}. Did you mean ${nearest.join('.')}? The keys there are ${keys}`;
}

/** The path of every key that a shape takes. */
export function keysOf(shape: unknown, path: readonly string[] = []): string[][] {
  if (shape instanceof z.ZodObject) {
    return Object.entries(shape.shape).flatMap(([key, inner]) => [[...path, key], ...keysOf(inner, [...path, key])]);
  }
  if (shape instanceof z.ZodUnion) return shape.options.flatMap((option) => keysOf(option, path));
  return shape instanceof z.ZodOptional || shape instanceof z.ZodPrefault ? keysOf(shape.unwrap(), path) : [];
}

function valueAt(root: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce<unknown>((value, key) => (value instanceof Object ? Reflect.get(value, key) : undefined), root);
}

import { Kernel } from '../../../base/kernel.ts';

let kernel: Kernel | undefined;

/**
 * Where the line at `start` ends, if it is a payload as it stands: `width` cells between commas, without quotes or
 * spaces around them. Otherwise `NOT_PLAIN`.
 * @param bytes A view whose content does not change.
 */
export function endOfPlainLine(bytes: Buffer, start: number, width: number): number {
  kernel ??= new Kernel();
  kernel.load(bytes);
  return kernel.run.endOfLine(start, bytes.length, width);
}

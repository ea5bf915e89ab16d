import { BlockjoinError } from '../../base/errors.ts';
import { isExportedText } from '../../records/columns/exported.ts';
import type { Chunks } from './chunks.ts';

const UTF8_BOM = Buffer.from('\uFEFF');
const UTF16_SAMPLE_UNITS = 4;

export function bomLength(bytes: Buffer, start = 0): number {
  const isBom = bytes[start] === UTF8_BOM[0] && bytes[start + 1] === UTF8_BOM[1] && bytes[start + 2] === UTF8_BOM[2];
  return isBom ? UTF8_BOM.length : 0;
}

/**
 * What a text has to be transcoded from. A byte order mark overrules what is stated, and so does being a job's own
 * export. Otherwise UTF-16 is told by the zero beside each of its first ASCII characters.
 */
export function encodingOf(head: Buffer, stated?: string): string | undefined {
  if (head[0] === 0xff && head[1] === 0xfe) return 'utf-16le';
  if (head[0] === 0xfe && head[1] === 0xff) return 'utf-16be';
  if (stated) return bomLength(head) > 0 || isExportedText(head) ? undefined : stated;
  const units = Array.from({ length: Math.min(UTF16_SAMPLE_UNITS, head.length >> 1) }, (_, unit) => 2 * unit);
  if (units.length < 2) return undefined;
  if (units.every((at) => head[at] !== 0 && head[at + 1] === 0)) return 'utf-16le';
  return units.every((at) => head[at] === 0 && head[at + 1] !== 0) ? 'utf-16be' : undefined;
}

/** Text in any encoding that `TextDecoder` knows, as UTF-8. */
export async function* transcode(chunks: Chunks, encoding: string, name: string): Chunks {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decode = (chunk?: Buffer) => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch (cause) {
      const message = `${name} is read as ${encoding.toUpperCase()}, but is cut short or holds something else. Set its encoding, or save it as UTF-8.`;
      throw new BlockjoinError('BAD_INPUT', message, { cause });
    }
  };
  for await (const chunk of chunks) {
    const text = decode(chunk);
    if (text.length > 0 || chunk.length === 0) yield text;
  }
  decode();
}

const WINDOWS_1252 = new TextDecoder('windows-1252');

/**
 * Text as Western Windows saves it, unless it clearly is not. Any bytes can be read that way, but only the encodings
 * of other scripts have four letters in a row that are not ASCII.
 */
export function fromWindows1252(bytes: Buffer): string | undefined {
  // Without `stream`, some releases of Node decode it as Latin-1.
  const text = WINDOWS_1252.decode(bytes, { stream: true });
  return /\P{ASCII}{4}|[\x80-\x9f]/u.test(text) ? undefined : text;
}

export const UNKNOWN_ENCODING = 'is neither UTF-8 nor Windows-1252; set encoding to the one that it has, such as gbk';

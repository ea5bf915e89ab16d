import { printable, printableLines } from '../base/errors.ts';
import { grouped } from '../reports/words.ts';
import type { FormatFlag } from './flags.ts';

/** Resolves once the text has left the process, so a slow reader slows the command and fills no memory. */
export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(text, (error) => (error ? reject(error) : resolve())));
}

/** A line for the person, on standard error. */
export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

/** @param lines The report for people. Users' text in them cannot steer the terminal. */
export async function printReport(
  report: unknown,
  { output }: FormatFlag,
  lines: () => readonly string[],
): Promise<void> {
  if (output === 'json') return print(`${printableLines(JSON.stringify(report, null, 2))}\n`);
  if (output !== 'yaml') return print(`${lines().map(printable).join('\n')}\n`);
  return print(await inertYaml(report));
}

/** YAML has escapes only inside double quotes. */
export async function inertYaml(report: unknown): Promise<string> {
  // It is CommonJS, of which a bundle's late import has only the default.
  const { default: yaml } = await import('yaml');
  const document = new yaml.Document(report, { aliasDuplicateObjects: false });
  yaml.visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && printableLines(node.value) !== node.value) node.type = 'QUOTE_DOUBLE';
    },
  });
  return printableLines(document.toString({ lineWidth: 0 }));
}

/** Lines with their cells in columns. Numbers are grouped, and go to the right. */
export function table(rows: readonly (readonly (string | number)[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? grouped(cell) : printable(cell))));
  const columns = (cells.at(0) ?? []).map((_, column) => ({
    width: cells.reduce((widest, row) => Math.max(widest, row[column].length), 0),
    isNumeric: rows.some((row) => typeof row[column] === 'number' || /^<?[\d.]+%$/.test(String(row[column]))),
  }));
  const pad = (cell: string, column: number): string =>
    columns[column].isNumeric ? cell.padStart(columns[column].width) : cell.padEnd(columns[column].width);
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}

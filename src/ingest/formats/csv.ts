import { firstLines, hasControlBytes, type InputFormat } from '../files/format.ts';
import { split } from '../files/splitter.ts';
import { sniffCsv } from './csv/dialect.ts';
import { CsvSplitter } from './csv/splitter.ts';

export const csv: InputFormat = {
  title: 'CSV',
  isText: true,
  recognizes: ({ head }) => !hasControlBytes(firstLines(head).at(0)),
  async *read(input) {
    const { chunks, name, edition } = input;
    const dialect = sniffCsv(input);
    if (dialect) yield* split(chunks, new CsvSplitter(name, dialect, edition), name);
  },
};

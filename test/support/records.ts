import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ByteColumn } from '../../src/base/batch.ts';
import { ByteWriter } from '../../src/base/bytes.ts';
import { batchOf, encodeRecord } from '../../src/ingest/encode.ts';
import { readFile, readStream } from '../../src/ingest/files/read.ts';
import { admit } from '../../src/records/admit.ts';
import { rowEncoder } from '../../src/records/output/row-encoder.ts';
import { readBlock } from '../../src/records/rows.ts';
import { EDITION } from '../../src/records/schema/schema.ts';
import { Survey } from '../../src/records/schema/survey.ts';
import { encodeExample } from './examples.ts';

/** Every property test draws the same cases on every run. */
export const SEEDED = { seed: 20210621, numRuns: 300 };

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'blockjoin-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function fileOf(content, name = 'input') {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** The stretches of an input named `in`, which arrives in chunks of this size. */
export function stretchesOf(content, chunkBytes = 1 << 16, name = 'in') {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  return collect(readStream(chunks(), name));
}

/** Payloads as they come off a topic. */
export function messages(format, payloads) {
  return { layout: { format }, payloads: ByteColumn.of(payloads), origin: (index) => `offset ${index}`, rejects: [] };
}

/** A tf.Example of bigints, numbers and strings or bytes, or lists of them. */
export function example(features) {
  const featureOf = (values) => {
    if (typeof values[0] === 'bigint') return { kind: 'int64_list', values };
    if (typeof values[0] === 'number') return { kind: 'float_list', values };
    return { kind: 'bytes_list', values: values.map((value) => Buffer.from(value)) };
  };
  return encodeExample(
    Object.fromEntries(Object.entries(features).map(([name, value]) => [name, featureOf([value].flat())])),
  );
}

export function surveyOf(stretches, rules = {}) {
  const survey = new Survey({ blockFormat: 'tfrecord', ...rules });
  for (const records of stretches) survey.add(records);
  return survey;
}

/** Admits records and writes them all as one block. */
export function blockOf(schema, stretches) {
  const encoder = rowEncoder(schema);
  const out = new ByteWriter();
  out.write(encoder.header);
  const admitted = stretches.map((records) => admit(schema, records));
  for (const { layout, ids, payloads } of admitted.map(({ batch }) => batch)) {
    for (let row = 0; row < ids.length; row++) {
      const { bytes, ends } = payloads;
      encoder.write(out, layout, ids.bytes, ids.start(row), ids.ends[row], bytes, payloads.start(row), ends[row]);
    }
  }
  return {
    block: out.view(),
    ids: admitted.flatMap(({ batch }) => Array.from(batch.ids, String)),
    times: admitted.flatMap(({ batch }) => [...batch.times]),
    rejects: admitted.flatMap(({ rejects }) => rejects).map(({ origin, reason }) => `${origin}: ${reason}`),
    get rows() {
      return readBlock(out.view(), schema, 'block');
    },
  };
}

/** All that one party does with its records: survey, admit, write. */
export function take(stretches, rules) {
  const survey = surveyOf(stretches, rules);
  const schema = survey.schema();
  const types = Object.fromEntries(schema.columns.map(({ name, type }) => [name, type]));
  return Object.assign(blockOf(schema, stretches), { schema, types, warnings: survey.warnings() });
}

export async function takeText(content, rules) {
  return take(await stretchesOf(content), rules);
}

export async function takeFile(path, rules?, reading?) {
  return take(await collect(readFile(path, { edition: EDITION, ...reading })), rules);
}

/** Matches a BlockjoinError. */
export function failure(code, text) {
  return { code, message: expect.stringContaining(text) };
}

/** Records as a program would produce them. */
export const recordsOf = (rows, firstIndex) => batchOf(rows.map(encodeRecord), firstIndex);

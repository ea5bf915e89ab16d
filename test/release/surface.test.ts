import { readFileSync } from 'node:fs';
import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ROLES } from '../../src/base/roles.ts';
import { program } from '../../src/cli/program.ts';
import { keysOf } from '../../src/config/faults.ts';
import { pipelineSpec } from '../../src/config/spec.ts';
import * as library from '../../src/index.ts';
import { Topics } from '../../src/protocol/topics.ts';
import { EVENTS } from '../support/events.ts';
import { bothParties, entriesOf } from '../support/pipelines.ts';
import { csvOf, range } from '../support/samples.ts';

/*
 * `surface/` has everything that users' programs may rely on. A line may be added to it, with `vitest -u`. A line that
 * goes or changes breaks someone's program.
 *
 * `stored/` has formats that only blockjoin reads. A line there may go or change, provided that the release still opens
 * what earlier ones stored (`stored.test.ts`), and still speaks their protocol on the exchange.
 */

const expectLines = (file, lines) => expect(`${[...new Set(lines)].join('\n')}\n`).toMatchFileSnapshot(`${file}.txt`);
const expectSurface = (name, lines) => expectLines(`surface/${name}`, lines);
const expectStored = (name, lines) => expectLines(`stored/${name}`, lines);
const sorted = (lines) => lines.toSorted((a, b) => (a < b ? -1 : 1));

/** The paths of a JSON value's keys. */
function pathsIn(value, path) {
  if (Array.isArray(value)) return [path, ...value.flatMap((item) => pathsIn(item, `${path}[]`))];
  if (!(value instanceof Object)) return [path];
  return Object.entries(value).flatMap(([key, inner]) => pathsIn(inner, `${path}.${key}`));
}

/** The paths of the keys that a JSON Schema describes. */
function pathsOf({ properties = {}, items, anyOf = [] }, path) {
  return [
    path,
    ...Object.entries(properties).flatMap(([key, inner]) => pathsOf(inner, `${path}.${key}`)),
    ...(items ? pathsOf(items, `${path}[]`) : []),
    ...anyOf.flatMap((option) => pathsOf(option, path)),
  ];
}

/** The static and instance methods of an exported class, as its published types declare them. */
function methodsOf(name, file) {
  const [declared] = new RegExp(`^export declare class ${name} .*?^}`, 'ms').exec(readFileSync(file, 'utf8'));
  const methods = declared.matchAll(/^ {4}(static )?(\w+)[(<]/gm);
  return Array.from(methods, ([, prefix = '', method]) => `${prefix}${name}.${method}`);
}

test('the library keeps its exports, methods and error codes', async () => {
  const { leader } = await bothParties();
  const exported = readFileSync('src/index.ts', 'utf8').matchAll(
    /(?<=export (type )?\{[^}]*)\b(?!type\b)\w+(?=[^{]*\} from)/g,
  );
  const codes = readFileSync('src/base/errors.ts', 'utf8').matchAll(/(?<=\| ')[A-Z_]+/g);
  await expectSurface('library', [
    ...sorted([...Object.keys(library), ...Array.from(exported, ([name]) => name)]),
    ...Object.keys(leader).map((name) => `Party.${name}`),
    ...methodsOf('Tracker', 'dist/tracking/tracker.d.ts'),
    ...Array.from(codes, ([code]) => `ErrorCode ${code}`),
  ]);
});

test('the command keeps its arguments and flags', async () => {
  const lines = program.commands.flatMap((command) => [
    `${command.name()} ${command.usage()}`,
    ...command.options.map(({ flags, argChoices }) =>
      `${command.name()} ${flags} ${argChoices?.join('|') ?? ''}`.trim(),
    ),
  ]);
  await expectSurface('commands', lines);
});

test('the pipeline file keeps its keys', async () => {
  await expectSurface(
    'pipeline',
    keysOf(pipelineSpec).map((path) => path.join('.')),
  );
});

test('the topics for other clients keep their names and messages, and a change to the others is noticed', async () => {
  const shape = { partitions: 2, isPrivate: true };
  const topics = ROLES.flatMap((role) => {
    const names = new Topics({ namespace: 'NAMESPACE', name: 'NAME', job: 'JOB' }, role);
    return [...names.allHome(shape), ...names.allExchange(shape, 'leader', role)].map(({ name }) => name);
  });
  const fieldsIn = (node) => [
    ...(node.fieldsArray ?? []).map(
      ({ fullName, id, type, repeated }) => `${fullName} ${id} ${type}${repeated ? '[]' : ''}`,
    ),
    ...Object.entries(node.values ?? {}).map(([name, number]) => `${node.fullName}.${name} ${String(number)}`),
    ...(node.nestedArray ?? []).flatMap(fieldsIn),
  ];
  const lines = [...topics, ...fieldsIn(protobuf.loadSync('proto/blockjoin.proto'))];
  // Of the exchange topics only the names are public, because ACLs are written with them.
  const isPublic = (line) =>
    /^NAMESPACE.*\.(raw|blocks|tracking|rejects|exchange\..+)$|^\.blockjoin\.Block\.|^\.fedlearner\./.test(line);
  await expectSurface('topics', lines.filter(isPublic));
  await expectStored(
    'topics',
    lines.filter((line) => !isPublic(line)),
  );
});

test('a change to what the tracker and the workers store is noticed', async () => {
  // With no metadata, a shape that has an id is written out in place.
  const schemaOf = (event) => z.toJSONSchema(event, { metadata: z.registry() });
  const lines = ['tracker', 'metrics'].flatMap((topic) =>
    EVENTS[topic].flatMap((event) => pathsOf(schemaOf(event), `${topic} ${event.shape.type.value} `).slice(1)),
  );
  await expectStored('events', lines);
});

test('reports, events and output files keep their JSON keys', async () => {
  const pair = await bothParties({ blocks: { size: 10 } });
  pair.write('a.csv', `${csvOf('leader', range(0, 30))},1,no id\n`);
  await pair.add('follower', range(5, 35));
  const leader = ['--role', 'leader'];
  const produced = await pair.json('produce', ...leader, 'a.csv');
  await pair.finish();
  const ran = await pair.json('run');

  const commands = [
    ['list'],
    ['get'],
    ['tasks'],
    ['metrics'],
    ['explain'],
    ['explain', '--record', 'ex7'],
    ['verify'],
    ['check'],
    ['export', '--to', 'a.jsonl'],
  ];
  const consumed = [['consume'], ['consume', '--rejects']];
  const reports = await Promise.all([
    ...commands.map(async (command) => [command, await pair.json(...command, ...leader)]),
    ...consumed.map(async (command) => [command, await pair.lines(...command, ...leader)]),
  ]);
  const { log, topics } = pair.jobs.leader;
  const events = (await entriesOf(log, topics.home('tracking'))).map(({ value }) => JSON.parse(value));
  const file = (name) => JSON.parse(readFileSync(`${pair.outputs.leader}/${name}`, 'utf8'));
  await expectSurface(
    'json',
    sorted([
      ...pathsIn(produced, 'produce '),
      ...pathsIn(ran, 'run '),
      ...reports.flatMap(([command, report]) => pathsIn(report, `${command.slice(0, 2).join(' ')} `)),
      ...events.flatMap((event) => pathsIn(event, `event ${event.type} `)),
      ...['_SUCCESS', 'schema.json'].flatMap((name) => pathsIn(file(name), `${name} `)),
    ]),
  );
});

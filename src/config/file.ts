import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isMap, LineCounter, parseDocument } from 'yaml';
import { BlockjoinError, hasCode, messageOf } from '../base/errors.ts';
import { refuseUrl } from '../base/paths.ts';
import { ROLES } from '../base/roles.ts';
import { sectionsOf } from './leaders.ts';
import { checkPipeline, type Pipeline } from './pipeline.ts';

// A variable's braces mean something to YAML, as in `[${BROKER}]`, so private-use characters stand in for them while
// it parses. Values go in afterwards: whatever a password holds, it stays one string.
const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;
const STAND_IN = /\uE000(\w+)\uE001/g;

/** Reads and checks a pipeline file. Paths in it are relative to the file, and `${NAME}` reads the environment. */
export async function loadPipeline(path: string): Promise<Pipeline> {
  const refuse = (fault: string): never => {
    throw new BlockjoinError('BAD_PIPELINE', `${path}: ${fault}.`);
  };
  refuseUrl('A pipeline file', path);
  const lineCounter = new LineCounter();
  const source = (await readText(path)).replace(/\r\n?/g, '\n').replace(VARIABLE, '\uE000$1\uE001');
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' });
  // The parser's own message can quote the file, secrets and all.
  for (const { code, pos } of document.errors) {
    const start = pos[0] + Math.max(0, source.slice(pos[0]).search(/\S/));
    refuse(`line ${lineCounter.linePos(start).line} is not valid YAML (${code.toLowerCase().replaceAll('_', ' ')})`);
  }

  // A section with nothing in it still names a party.
  const leaders = document.get('leaders');
  for (const { key } of isMap(leaders) ? leaders.items : [])
    if ((document.getIn(['leaders', key]) ?? null) === null) document.setIn(['leaders', key], document.createNode({}));

  const fillIn = (key: unknown, value: unknown): unknown => {
    // A key with nothing after it is a section of defaults, or is not set.
    if (value === null) return ROLES.some((role) => role === key) ? {} : undefined;
    if (typeof value !== 'string') return value;
    return value.replace(STAND_IN, (_, name: string) => process.env[name] ?? refuse(`the variable ${name} is not set`));
  };
  let spec: unknown;
  try {
    spec = document.toJS({ reviver: fillIn });
  } catch (error) {
    if (error instanceof BlockjoinError) throw error;
    refuse('it is not valid YAML (an alias cannot be resolved; quote a value that starts with *)');
  }
  const pipeline = checkPipeline(spec, dirname(path), path);
  const settings = pipeline.settings();
  // No other program can write to the embedded log.
  const reading = 'directory' in settings.home && sectionsOf(settings).find(({ party }) => party.sourceTopic);
  return reading ? refuse(`${reading.key}.sourceTopic names a Kafka topic, which needs kafka.brokers`) : pipeline;
}

async function readText(path: string): Promise<string> {
  try {
    const bytes = await readFile(path);
    const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
    return new TextDecoder(encoding).decode(bytes);
  } catch (error) {
    if (hasCode(error, 'ENOENT')) throw new BlockjoinError('NOT_FOUND', `There is no pipeline file at ${path}.`);
    throw new BlockjoinError('BAD_PIPELINE', `${path} cannot be read: ${messageOf(error)}.`);
  }
}

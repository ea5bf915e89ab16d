import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { BlockjoinError, messageOf, quote } from '../base/errors.ts';
import { urlFault } from '../base/paths.ts';
import { type PartyName, type Role, roleOf } from '../base/roles.ts';
import { DEFAULT_WINDOW } from '../join/window/options.ts';
import type { RecordRules } from '../records/schema/schema.ts';
import { STORE_SCHEMES } from '../storage/blocks/open.ts';
import type { LogAddress } from '../storage/log/open.ts';
import { columnRulesOf, findAttributionConflict, resolveAttribution, withRequiredTimes } from './attribution.ts';
import { findBlockConflict } from './blocks.ts';
import { withSecrets } from './cluster.ts';
import { findColumnConflict, findLostColumn, storedNames } from './columns.ts';
import { describeFaults } from './faults.ts';
import { findKeyConflict, resolveKeys } from './keys.ts';
import { findLeadersConflict, isOnlyAddress, sectionsOf } from './leaders.ts';
import { type RegistrySettings, registryWithSecrets } from './registry.ts';
import { type CheckedSpec, type PartySettings, type PipelineSpec, pipelineSpec } from './spec.ts';

/** A checked pipeline: defaults filled in, durations in milliseconds, paths absolute and secrets read. */
export interface Settings extends Omit<CheckedSpec, 'kafka' | 'exchange' | 'logFolder' | 'join' | 'registry'> {
  readonly registry: RegistrySettings | undefined;
  /** What relative paths are relative to. */
  readonly directory: string;
  readonly home: LogAddress;
  /** Each leader's, in the order of their names. None where its topics are on the home log. */
  readonly exchanges: ReadonlyMap<PartyName, LogAddress | undefined>;
  /** The parties that are run from it. A follower's file may name others, and say no more than how to reach them. */
  readonly parties: readonly PartyName[];
  readonly join: CheckedSpec['join'] & { readonly minMatchingWindow: number; readonly private: boolean };
}

/**
 * The agreement between two parties. Only `loadPipeline` and `definePipeline` make one: to change a setting, define
 * another.
 */
export class Pipeline {
  readonly name: string;
  readonly namespace: string;
  readonly partitions: number;
  /** The roles that it has a section for. */
  readonly roles: readonly Role[];
  /** The same by name: `leader` or each of `leaders`, and `follower`. */
  readonly parties: readonly string[];
  /** Private, so that logging a pipeline prints no secret, and no literal or copy passes for one. */
  readonly #settings: Settings;

  /** @internal */
  constructor(settings: Settings) {
    this.name = settings.name;
    this.namespace = settings.namespace;
    this.partitions = settings.partitions;
    this.parties = Object.freeze([...settings.parties]);
    this.roles = Object.freeze([...new Set(settings.parties.map(roleOf))]);
    this.#settings = settings;
    Object.freeze(this);
  }

  /** @internal */
  settings(): Settings {
    return this.#settings;
  }
}

/**
 * Checks a pipeline that is written in code. It takes the keys of a pipeline file.
 * @param directory What relative paths are relative to.
 */
export function definePipeline(spec: PipelineSpec, directory = '.'): Pipeline {
  return checkPipeline(spec, directory, 'The pipeline');
}

/** @internal */
export function checkPipeline(spec: unknown, directory: string, source: string): Pipeline {
  const refuse = (fault: string): never => {
    throw new BlockjoinError('BAD_PIPELINE', `${source}: ${fault}.`);
  };
  const parsed = pipelineSpec.safeParse(spec);
  if (!parsed.success) return refuse(describeFaults(parsed.error.issues, pipelineSpec, spec));
  const checked = resolveKeys(parsed.data);
  const parties = sectionsOf(checked).flatMap(({ name }) => (isOnlyAddress(spec, name) ? [] : [name]));
  const conflict =
    findKeyConflict(parsed.data) ??
    findLeadersConflict(parsed.data) ??
    findConflict(checked, parties) ??
    findAttributionConflict(checked) ??
    findLostColumns(checked) ??
    findUrl(checked);
  if (conflict) refuse(conflict);

  const { kafka, exchange, logFolder, join, registry, ...rest } = checked;
  const readSecret = (key: string, path: string): string => {
    try {
      return readFileSync(resolve(directory, path), 'utf8');
    } catch (error) {
      return refuse(`the file that ${key} names cannot be read (${messageOf(error).split(',')[0]})`);
    }
  };
  const shared = exchange ? withSecrets('exchange', exchange, readSecret) : undefined;
  const exchanges = Object.keys(checked.leaders ?? { leader: {} })
    .sort()
    .map((name) => {
      const own = checked.leaders?.[name].exchange;
      return [name, own ? withSecrets(`leaders.${name}.exchange`, own, readSecret) : shared] as const;
    });
  return new Pipeline({
    ...rest,
    ...withRequiredTimes(checked),
    directory: resolve(directory),
    home: kafka ? withSecrets('kafka', kafka, readSecret) : { directory: resolve(directory, logFolder) },
    exchanges: new Map(exchanges),
    parties,
    registry: registry && registryWithSecrets(registry, readSecret),
    join: {
      ...join,
      ...resolveAttribution(checked),
      minMatchingWindow: join.minMatchingWindow ?? Math.min(DEFAULT_WINDOW.minMatchingWindow, join.maxMatchingWindow),
      private: join.private ?? false,
    },
  });
}

function findLostColumns(spec: CheckedSpec): string | undefined {
  const join = { ...spec.join, ...resolveAttribution(spec) };
  const faults = sectionsOf({ ...spec, ...withRequiredTimes(spec) }).map(({ name, key, party }) =>
    findLostColumn(key, party, columnRulesOf(join, roleOf(name), party.statsBy ?? []).named ?? {}),
  );
  return faults.find(Boolean);
}

/** A URL where a path is due. */
function findUrl(spec: CheckedSpec): string | undefined {
  const faults: Record<string, string | undefined> = { logFolder: urlFault(spec.logFolder) };
  for (const { key, party } of sectionsOf(spec)) {
    faults[`${key}.keyFile`] = urlFault(party.keyFile ?? '');
    faults[`${key}.output`] = urlFault(party.output, ...STORE_SCHEMES);
  }
  return Object.entries(faults)
    .find(([, fault]) => fault)
    ?.join(' ');
}

/** What is wrong between keys that are each right on their own. */
function findConflict(spec: CheckedSpec, parties: readonly PartyName[]): string | undefined {
  const { minMatchingWindow = 0, maxMatchingWindow } = spec.join;
  if (minMatchingWindow > maxMatchingWindow) {
    return `join.minMatchingWindow (${minMatchingWindow}) is above join.maxMatchingWindow (${maxMatchingWindow})`;
  }
  const { duplicates, reconcile, on, maxConversionDelay } = spec.join;
  if (duplicates === 'each' && (on ?? maxConversionDelay)) {
    return `join.duplicates: each counts the records of an id, so it cannot go with join.${on ? 'on' : 'maxConversionDelay'}`;
  }
  if (duplicates === 'each' && !reconcile) {
    return 'join.duplicates: each needs join.reconcile, or a record that the window misses would shift all later pairs of its id';
  }
  const sections = sectionsOf(spec).filter(({ name }) => parties.includes(name));
  if (sections.length === 0) return 'it needs a leader section, a follower section, or both';
  if (!spec.follower || sections.length === 1) {
    const hasExchanges = spec.leaders && Object.values(spec.leaders).every(({ exchange }) => exchange !== undefined);
    const stated = { kafka: spec.kafka, exchange: hasExchanges || spec.exchange, 'join.private': spec.join.private };
    const missing = Object.entries(stated).flatMap(([key, value]) => (value === undefined ? [key] : []));
    if (missing.length > 0) {
      const { name } = sections[0];
      return `with only a ${roleOf(name)} section it must state ${missing.join(', ')}, so that nothing is shared by default`;
    }
  }
  const outputs = sections.map(({ name, party }) => party.output.replaceAll('{role}', name));
  const faults = sections.map(({ key, party }, at) => {
    const twin = outputs.slice(0, at).findIndex((other) => resolve(other) === resolve(outputs[at]));
    if (twin < 0) return findPartyConflict(spec, key, party);
    return `${sections[twin].key}.output and ${key}.output are both ${quote(outputs[twin])}, and each party needs its own`;
  });
  return faults.find(Boolean);
}

/** @param key That of the party's section. */
function findPartyConflict(spec: CheckedSpec, key: string, party: PartySettings): string | undefined {
  const privateOnly = (['timeGranularity', 'maxEvaluations'] as const).find((each) => party[each] !== undefined);
  if (privateOnly && !spec.join.private) return `${key}.${privateOnly} protects nothing unless join.private is true`;
  if (party.phoneRegion && !spec.join.normalizeIds.includes('phone')) {
    return `${key}.phoneRegion does nothing unless join.normalizeIds has phone`;
  }
  if (['avro', 'protobuf'].includes(party.messageFormat) && !spec.registry) {
    return `${key}.messageFormat is ${party.messageFormat}, which needs registry.url`;
  }
  return findBlockConflict(spec, key, party) ?? findColumnConflict(key, party);
}

/**
 * The party that is named, or else all that the pipeline has. Both arguments may come from a program without types.
 * @internal
 */
export function partiesOf(pipeline: Pipeline, wanted?: PartyName): readonly PartyName[] {
  if (!(pipeline instanceof Pipeline)) {
    const advice = 'Pass what definePipeline returns or loadPipeline resolves with, and not a copy of it.';
    throw new BlockjoinError('USAGE', `This is not a pipeline. ${advice}`);
  }
  if (wanted === undefined) return pipeline.parties;
  const names = [...pipeline.settings().exchanges.keys(), 'follower'];
  if (names.includes(wanted)) return [wanted];
  throw new BlockjoinError('USAGE', `There is no role ${quote(String(wanted))}. Choose ${names.join(' or ')}.`);
}

/**
 * Picks a party's section. With one section in the pipeline, the role goes without saying.
 * @internal
 */
export function partyOf(pipeline: Pipeline, wanted?: PartyName): { name: PartyName; party: PartySettings } {
  const [name, ...others] = partiesOf(pipeline, wanted);
  if (others.length > 0) {
    const choice = pipeline.parties.map((each) => `--role ${each}`).join(' or ');
    const count = others.length === 1 ? 'both' : others.length + 1;
    throw new BlockjoinError('USAGE', `The pipeline has ${count} parties. Choose with ${choice}.`);
  }
  const section = sectionsOf(pipeline.settings()).find((each) => each.name === name);
  if (!section)
    throw new BlockjoinError('USAGE', `The pipeline has no ${name} section, only ${pipeline.parties.join(', ')}.`);
  if (pipeline.parties.includes(name)) return section;
  const advice = "Use that leader's own file, or give its section another key, such as output.";
  throw new BlockjoinError('USAGE', `${section.key} says only how to reach it, so it is not run from here. ${advice}`);
}

/** @internal */
export function recordRulesOf({ join, follower }: Settings, party: PartySettings): RecordRules {
  const { timeFormat, timeZone, phoneRegion, blockFormat, statsBy = [] } = party;
  const forJoin = columnRulesOf(join, party === follower ? 'follower' : 'leader', statsBy);
  const stored = storedNames(party);
  const keyColumns = (join.keys && stored.id) ?? [];
  return {
    ...stored,
    timeFormat,
    timeZone,
    phoneRegion,
    blockFormat,
    ...(join.keys ? { keys: join.keys } : { normalizeIds: join.normalizeIds }),
    ...forJoin,
    named: { ...forJoin.named, ...Object.fromEntries(keyColumns.map((name) => [name, 'join.keys'])) },
  };
}

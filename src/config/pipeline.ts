import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { BlockjoinError, messageOf, quote } from '../base/errors.ts';
import { urlFault } from '../base/paths.ts';
import { ROLES, type Role } from '../base/roles.ts';
import { DEFAULT_WINDOW } from '../join/window/options.ts';
import type { RecordRules } from '../records/schema/schema.ts';
import { STORE_SCHEMES } from '../storage/blocks/open.ts';
import type { LogAddress } from '../storage/log/open.ts';
import { columnRulesOf, findAttributionConflict, resolveAttribution, withRequiredTimes } from './attribution.ts';
import { findBlockConflict } from './blocks.ts';
import { withSecrets } from './cluster.ts';
import { findColumnConflict, storedNames } from './columns.ts';
import { describeFaults } from './faults.ts';
import { findKeyConflict, resolveKeys } from './keys.ts';
import { type RegistrySettings, registryWithSecrets } from './registry.ts';
import { type CheckedSpec, type PartySettings, type PipelineSpec, pipelineSpec } from './spec.ts';

/** A checked pipeline: defaults filled in, durations in milliseconds, paths absolute and secrets read. */
export interface Settings extends Omit<CheckedSpec, 'kafka' | 'exchange' | 'logFolder' | 'join' | 'registry'> {
  readonly registry: RegistrySettings | undefined;
  /** What relative paths are relative to. */
  readonly directory: string;
  readonly home: LogAddress;
  /** None where the exchange topics are on the home log. */
  readonly exchange: LogAddress | undefined;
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
  /** Private, so that logging a pipeline prints no secret, and no literal or copy passes for one. */
  readonly #settings: Settings;

  /** @internal */
  constructor(settings: Settings) {
    this.name = settings.name;
    this.namespace = settings.namespace;
    this.partitions = settings.partitions;
    this.roles = Object.freeze(ROLES.filter((role) => settings[role]));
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
  const conflict =
    findKeyConflict(parsed.data) ?? findConflict(checked) ?? findAttributionConflict(checked) ?? findUrl(checked);
  if (conflict) refuse(conflict);

  const { kafka, exchange, logFolder, join, registry, ...rest } = checked;
  const readSecret = (key: string, path: string): string => {
    try {
      return readFileSync(resolve(directory, path), 'utf8');
    } catch (error) {
      return refuse(`the file that ${key} names cannot be read (${messageOf(error).split(',')[0]})`);
    }
  };
  return new Pipeline({
    ...rest,
    ...withRequiredTimes(checked),
    directory: resolve(directory),
    home: kafka ? withSecrets('kafka', kafka, readSecret) : { directory: resolve(directory, logFolder) },
    exchange: exchange ? withSecrets('exchange', exchange, readSecret) : undefined,
    registry: registry && registryWithSecrets(registry, readSecret),
    join: {
      ...join,
      ...resolveAttribution(checked),
      minMatchingWindow: join.minMatchingWindow ?? Math.min(DEFAULT_WINDOW.minMatchingWindow, join.maxMatchingWindow),
      private: join.private ?? false,
    },
  });
}

/** A URL where a path is due. */
function findUrl({ logFolder, leader, follower }: CheckedSpec): string | undefined {
  const faults = {
    logFolder: urlFault(logFolder),
    'leader.keyFile': urlFault(leader?.keyFile ?? ''),
    'leader.output': urlFault(leader?.output ?? '', ...STORE_SCHEMES),
    'follower.output': urlFault(follower?.output ?? '', ...STORE_SCHEMES),
  };
  return Object.entries(faults)
    .find(([, fault]) => fault)
    ?.join(' ');
}

/** What is wrong between keys that are each right on their own. */
function findConflict(spec: CheckedSpec): string | undefined {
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
  const privateOnly = (['timeGranularity', 'maxEvaluations'] as const).find((key) => spec.leader?.[key] !== undefined);
  if (privateOnly && !spec.join.private) return `leader.${privateOnly} protects nothing unless join.private is true`;
  const roles = ROLES.filter((role) => spec[role]);
  if (roles.length === 0) return 'it needs a leader section, a follower section, or both';
  if (roles.length === 1) {
    const stated = { kafka: spec.kafka, exchange: spec.exchange, 'join.private': spec.join.private };
    const missing = Object.entries(stated).flatMap(([key, value]) => (value === undefined ? [key] : []));
    if (missing.length > 0) {
      return `with only a ${roles[0]} section it must state ${missing.join(', ')}, so that nothing is shared by default`;
    }
  }
  const regional = roles.find((role) => spec[role]?.phoneRegion && !spec.join.normalizeIds.includes('phone'));
  if (regional) return `${regional}.phoneRegion does nothing unless join.normalizeIds has phone`;
  const ofBlocks = roles.map((role) => findBlockConflict(spec, role)).find(Boolean);
  if (ofBlocks) return ofBlocks;
  const framed = roles.find((role) => ['avro', 'protobuf'].includes(spec[role]?.messageFormat ?? ''));
  if (framed && !spec.registry)
    return `${framed}.messageFormat is ${spec[framed]?.messageFormat}, which needs registry.url`;
  const ofColumns = roles.map((role) => spec[role] && findColumnConflict(role, spec[role])).find(Boolean);
  if (ofColumns) return ofColumns;
  const [leader, follower] = ROLES.map((role) => spec[role]?.output.replaceAll('{role}', role));
  if (leader && follower && resolve(leader) === resolve(follower)) {
    return `leader.output and follower.output are both ${quote(leader)}, and each party needs its own`;
  }
  return undefined;
}

/**
 * The role that is named, or else all that the pipeline has. Both arguments may come from a program without types.
 * @internal
 */
export function rolesOf(pipeline: Pipeline, wanted?: Role): readonly Role[] {
  if (!(pipeline instanceof Pipeline)) {
    const advice = 'Pass what definePipeline returns or loadPipeline resolves with, and not a copy of it.';
    throw new BlockjoinError('USAGE', `This is not a pipeline. ${advice}`);
  }
  if (wanted === undefined) return pipeline.roles;
  if (ROLES.includes(wanted)) return [wanted];
  throw new BlockjoinError('USAGE', `There is no role ${quote(String(wanted))}. Choose leader or follower.`);
}

/**
 * Picks a party's section. With one section in the pipeline, the role goes without saying.
 * @internal
 */
export function partyOf(pipeline: Pipeline, wanted?: Role): { role: Role; party: PartySettings } {
  const [role, ...others] = rolesOf(pipeline, wanted);
  if (others.length > 0) {
    throw new BlockjoinError('USAGE', 'The pipeline has both parties. Choose with --role leader or --role follower.');
  }
  const party = pipeline.settings()[role];
  if (!party) throw new BlockjoinError('USAGE', `The pipeline has no ${role} section, only ${pipeline.roles[0]}.`);
  return { role, party };
}

/** @internal */
export function recordRulesOf({ join, leader }: Settings, party: PartySettings): RecordRules {
  const { timeFormat, timeZone, phoneRegion, blockFormat, statsBy = [] } = party;
  const forJoin = columnRulesOf(join, party === leader ? 'leader' : 'follower', statsBy);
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

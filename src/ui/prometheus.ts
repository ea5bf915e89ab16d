import { hostname } from 'node:os';
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { BlockjoinError, messageOf } from '../base/errors.ts';
import { ROLES } from '../base/roles.ts';
import type { Job } from '../job/job.ts';
import { joinRateOf } from '../protocol/manifest.ts';
import { JOB_STATES } from '../protocol/states.ts';
import { CONCERN_KINDS } from '../reports/status/attention.ts';
import { type JobStatus, type PartitionStatus, statusOf } from '../reports/status/status.ts';
import { tooManyRejects } from '../worker/seal.ts';
import { type Endpoint, type Listening, listen, type Reply, textReply } from './listen.ts';

/** Prometheus and Kubernetes put labels named `job` and `namespace` on every series themselves. */
const JOB_LABELS = ['pipeline_namespace', 'pipeline', 'pipeline_job', 'role'] as const;

type Figure = (partition: PartitionStatus) => number;

const COUNTERS: [name: string, help: string, pick: Figure][] = [
  ['records_read_total', 'Records read, rejects included.', ({ counts }) => counts.read],
  ['records_joined_total', 'Records that are in a pair.', ({ counts }) => counts.joined],
  ['records_unmatched_total', 'Records that found no partner.', ({ counts }) => counts.unmatched],
  ['records_duplicate_total', 'Records that repeat an id.', ({ counts }) => counts.duplicates],
  ['records_rejected_total', 'Records that could not be read.', ({ counts }) => counts.rejected],
  ['pairs_total', 'Pairs published.', ({ pairs }) => pairs],
  ['pairs_recovered_total', 'Pairs that reconciliation found.', ({ recovered }) => recovered],
  ['blocks_total', 'Blocks published.', ({ blocks }) => blocks],
  ['partition_attempts_total', 'How often a worker has taken the partition.', ({ attempt }) => attempt],
];

const GAUGES: [name: string, help: string, pick: Figure][] = [
  ['records_pending', 'Records that await a verdict.', ({ counts }) => counts.pending],
  ['join_ratio', 'The share of the records read that are in a pair.', ({ counts }) => joinRateOf(counts)],
  ['lag_offsets', 'Offsets of the raw topic that have yet to be scanned.', ({ lag }) => lag],
];

/**
 * Serves `/metrics` and the probes for the workers of this process. The figures are read from the log at each scrape:
 * they are committed ones, they cover every thread, and they cost nothing in between.
 */
export function servePrometheus(sides: readonly Job[], endpoint: Endpoint): Promise<Listening> {
  const processMetrics = new Registry();
  // The event loop's delay is measured with a timer, which at its default of 10 ms would keep an idle worker awake.
  collectDefaultMetrics({ register: processMetrics, eventLoopMonitoringPrecision: 3_600_000 });
  for (const { name } of processMetrics.getMetricsAsArray()) {
    if (/^nodejs_eventloop_lag_.+_seconds$/.test(name)) processMetrics.removeSingleMetric(name);
  }

  return listen(endpoint, async (path) => {
    if (path === '/livez') return textReply(200, 'ok');
    if (path === '/healthz') return health(sides);
    if (path !== '/metrics') return textReply(404, 'There are only /metrics, /healthz and /livez.');
    const all = Registry.merge([await jobMetrics(sides), processMetrics]);
    return { status: 200, type: all.contentType, body: await all.metrics() };
  });
}

/** Too many rejects do not make it fail: a probe would restart the worker, and that mends nothing. */
async function health(sides: readonly Job[]): Promise<Reply> {
  try {
    await Promise.all(sides.map((side) => side.load()));
    if (sides.some(({ state }) => state === 'Failed')) return textReply(503, 'The job has failed.');
    const warnings = await Promise.all(sides.map(async (side) => tooManyRejects(side, await side.checkpoints()) ?? []));
    return textReply(200, warnings.flat().join('\n') || 'ok');
  } catch (error) {
    return textReply(503, messageOf(error));
  }
}

async function jobMetrics(sides: readonly Job[]): Promise<Registry> {
  const registry = new Registry();
  const about = (name: string, help: string, ...more: string[]) => ({
    name: `blockjoin_${name}`,
    help,
    labelNames: [...JOB_LABELS, ...more],
    registers: [registry],
  });
  const up = new Gauge(about('log_up', "Whether the party's log answered this scrape."));
  const state = new Gauge(about('job_state', "1 for the job's present state.", 'state'));
  const attention = new Gauge(about('attention', '1 while the job needs a person for this kind of reason.', 'kind'));
  const silence = new Gauge(about('partner_silence_seconds', 'Since anything last came from a partner.', 'partner'));
  const matched = new Gauge(
    about('leader_matches', 'Records that one of several leaders has a partner for.', 'partner'),
  );
  const available = new Gauge(about('workers_available', "The party's running workers, in all processes."));
  const desired = new Gauge(about('workers_desired', 'How many the pipeline asks for.'));
  const overLimit = new Gauge(
    about('rejects_over_limit', '1 while more than maxRejectShare of the input is rejected.'),
  );
  const window = new Gauge(about('window_records', "The adaptive window's size.", 'partition', 'side'));
  const perPartition = [
    ...COUNTERS.map(([name, help, pick]) => ({ metric: new Counter(about(name, help, 'partition')), pick })),
    ...GAUGES.map(([name, help, pick]) => ({ metric: new Gauge(about(name, help, 'partition')), pick })),
  ];

  for (const side of sides) {
    const { namespace, name, job } = side.id;
    const labels = { pipeline_namespace: namespace, pipeline: name, pipeline_job: job, role: side.partyName };
    const status = await statusOf(side).catch((error: unknown) => {
      if (!(error instanceof BlockjoinError)) throw error;
    });
    up.set(labels, status ? 1 : 0);
    if (!status) continue;
    for (const each of JOB_STATES) state.set({ ...labels, state: each }, each === status.state ? 1 : 0);
    for (const kind of CONCERN_KINDS) {
      attention.set({ ...labels, kind }, status.attention.some((each) => each.kind === kind) ? 1 : 0);
    }
    for (const [at, { heardAt, matches }] of status.partners.entries()) {
      const { partner, heardMs: heardHereMs = 0 } = side.links[at];
      if (matches !== undefined) matched.set({ ...labels, partner }, matches);
      // This process may have heard more since its last heartbeat.
      const heardMs = Math.max(heardHereMs, heardAt ? Date.parse(heardAt) : 0) || Date.parse(status.createdAt);
      silence.set({ ...labels, partner }, Math.max(0, Date.now() - heardMs) / 1000);
    }
    overLimit.set(labels, status.counts.rejected > side.party.maxRejectShare * status.counts.read ? 1 : 0);
    available.set(labels, status.workers.available);
    if (status.workers.desired !== null) desired.set(labels, status.workers.desired);
    for (const held of heldHere(status)) {
      const at = { ...labels, partition: held.partition };
      for (const { metric, pick } of perPartition) metric.inc(at, pick(held));
      if (held.window) for (const role of ROLES) window.set({ ...at, side: role }, held.window[role]);
    }
  }
  return registry;
}

/** Each partition is reported by the one process that holds it, so a sum over all workers counts it once. */
function heldHere({ instances, partitions }: JobStatus): PartitionStatus[] {
  const ours = instances.filter(({ node, pid }) => node === hostname() && pid === process.pid);
  return ours.flatMap(({ held }) => held.map((partition) => partitions[partition]));
}

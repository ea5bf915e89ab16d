import type { ErrorCode } from '../base/errors.ts';
import type { Explanation } from '../reports/explain/explain.ts';
import type { RecentBlock } from '../reports/status/recent.ts';
import type { RejectPage, ShownReject } from '../reports/status/rejects.ts';
import type { History } from '../reports/status/resample.ts';
import type { JobLine, JobStatus } from '../reports/status/status.ts';

/* What the dashboard's server tells its page. They ship together, so this is no public interface. */

export interface Dated {
  /** By the server's clock, from which the page takes every age: the viewer's may be wrong. */
  readonly readAt: string;
}

export interface JobsPage extends Dated {
  readonly address: string;
  readonly jobs: JobLine[];
}

export interface JobPage extends Dated {
  readonly status: JobStatus;
  readonly history: History;
  readonly blocks: RecentBlock[];
  readonly rejected: RejectPage;
  /** Those of `rejected`, as release 0.1.0 gave them. */
  readonly rejects: Pick<ShownReject, 'origin' | 'reason' | 'time'>[];
  readonly explanation: Explanation;
}

export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
}

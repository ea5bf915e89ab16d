import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RejectPageQuery } from '../../reports/status/rejects.ts';
import { percent } from '../../reports/words.ts';
import type { JobPage } from '../api.ts';
import { Chart } from './chart.tsx';
import { Frame } from './frame.tsx';
import { Blocks, Fates, Figures, Findings, Heading, Leaders, Partitions, Workers } from './job-panels.tsx';
import * as plots from './job-plots.ts';
import { type Memory, useLive } from './live.ts';
import { Card } from './parts.tsx';
import { Rejects } from './rejects.tsx';

const memory: Memory<JobPage> = new Map();

/** @param path `NAMESPACE/NAME/JOB/ROLE` */
export function JobView({ path }: { readonly path: string }): VNode {
  const [query, setQuery] = useState<RejectPageQuery>({});
  const url = `api/jobs/${path}`;
  const live = useLive(memory, url, `?${new URLSearchParams({ ...query }).toString()}`);
  const [, name, job, role] = path.split('/');
  return (
    <Frame title={`${name} / ${job} (${role})`} live={live}>
      {(news) => (
        <>
          <Heading {...news} />
          <Figures {...news} />
          <div class="row charts">
            <Card title="Throughput" subtitle="Records a second">
              <Chart plotted={plots.throughput(news)} />
            </Card>
            <Card title="Join rate" subtitle="Joined, of all records read so far">
              <Chart plotted={plots.joinRate(news)} format={percent} top={1} />
            </Card>
            <Card title="Lag" subtitle="Records waiting; raw offsets to scan">
              <Chart plotted={plots.lag(news)} />
            </Card>
            {news.status.role === 'follower' && (
              <Card title="Window size" subtitle="Records a side, mean of the partitions">
                <Chart plotted={plots.windowSize(news)} />
              </Card>
            )}
          </div>
          <div class="row causes">
            <Card title="Where the records went" subtitle="Every record read is in one of these">
              <Fates {...news} />
            </Card>
            {news.status.role === 'follower' && (
              <Card title="How far apart matches arrive" subtitle={plots.distancesSubtitle(news)}>
                <Chart plotted={plots.distances(news)} />
              </Card>
            )}
            <Card title="Findings" subtitle="Why the join rate is what it is">
              <Findings {...news} />
            </Card>
          </div>
          {news.status.partners.length > 1 && (
            <Card title="Leaders" subtitle="The follower's records that each has a partner for">
              <Leaders {...news} />
            </Card>
          )}
          <div class="row tables">
            <Card title="Partitions" subtitle="Each as of its last commit">
              <Partitions {...news} />
            </Card>
            <Card title="Workers" subtitle="This party's, running and gone">
              <Workers {...news} />
            </Card>
          </div>
          <Card title="Rejects" subtitle="Records that could not be read, newest first">
            <Rejects {...news} url={url} query={query} onQuery={setQuery} />
          </Card>
          <Card title="Blocks" subtitle="The latest published">
            <Blocks {...news} />
          </Card>
        </>
      )}
    </Frame>
  );
}

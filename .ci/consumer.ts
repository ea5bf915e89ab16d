// A user's program. `install-check` compiles it against the installed package, and does not run it.
import { definePipeline, openParty, run, Tracker, windowedJoin } from 'blockjoin';
import { of } from 'rxjs';

interface Place {
  x: number;
}
interface Click {
  id: string;
  place?: Place;
}
interface Curves {
  loss: [number, number][];
}

const pipeline = definePipeline({ name: 'ads', leader: {}, follower: {} });
// @ts-expect-error A copy is no pipeline.
await run({ ...pipeline, partitions: 4 }); // oxlint-disable-line typescript/no-misused-spread
// @ts-expect-error Nor is a literal.
await run({ name: 'ads', namespace: 'blockjoin', partitions: 1, roles: ['leader'] });

const party = await openParty(pipeline, { role: 'leader' });
const clicks: Click[] = [{ id: 'a', place: { x: 1 } }];
await party.produce(clicks);
await party.produce(of(...clicks));
const { pairs } = await run(pipeline);

const tracker = await Tracker.open(pipeline, { role: 'leader' });
await tracker.logMetrics('train', { loss: [[1, 0.5]] });
const curves: Curves = { loss: [[2, 0.4]] };
await tracker.logMetrics('train', curves);
// @ts-expect-error A value is no list of points.
await tracker.logMetrics('train', { loss: 0.4 });
await tracker.saveSummary({ pairs });
await tracker.saveSummary(clicks[0]);
await tracker.saveJobView(clicks[0]);
await tracker.setMetricMeta('train', 'loss', clicks[0]);
await tracker.saveOutput({ name: 'model', address: 'model.pt', meta: clicks[0] });
await tracker.saveTable({ name: 'clicks', address: 'a.csv', schema: clicks[0], rows: 1, blocks: 1, preview: clicks });

of({ id: 'a' })
  .pipe(windowedJoin(of({ id: 'a', price: 4 }), { id: (record) => record.id }))
  .subscribe(({ follower }) => follower.price.toFixed());

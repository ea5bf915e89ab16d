// A user's program. `install-check` compiles it against the installed package, and does not run it.
import { definePipeline, openParty, run, Tracker, windowedJoin } from 'blockjoin';
import { of } from 'rxjs';

const pipeline = definePipeline({ name: 'ads', leader: {}, follower: {} });
// @ts-expect-error A copy is no pipeline.
await run({ ...pipeline, partitions: 4 }); // oxlint-disable-line typescript/no-misused-spread
// @ts-expect-error Nor is a literal.
await run({ name: 'ads', namespace: 'blockjoin', partitions: 1, roles: ['leader'] });

const party = await openParty(pipeline, { role: 'leader' });
await party.produce([{ id: 'a', clicks: 1 }]);
const { pairs } = await run(pipeline);

const tracker = await Tracker.open(pipeline, { role: 'leader' });
await tracker.logMetrics('train', { loss: [[1, 0.5]] });
await tracker.saveSummary({ pairs });

of({ id: 'a' })
  .pipe(windowedJoin(of({ id: 'a', price: 4 }), { id: (record) => record.id }))
  .subscribe(({ follower }) => follower.price.toFixed());

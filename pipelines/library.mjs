// Produces, joins and consumes from a program. Run it with `node pipelines/library.mjs`.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { definePipeline, openParty, run } from 'blockjoin';

const folder = await mkdtemp(join(tmpdir(), 'blockjoin-example-'));
const pipeline = definePipeline({ name: 'example', leader: {}, follower: {} }, folder);
const leader = await openParty(pipeline, { role: 'leader' });
const follower = await openParty(pipeline, { role: 'follower' });
const working = run(pipeline);

await leader.produce([
  { id: 'a', clicks: 3 },
  { id: 'b', clicks: 1 },
  { id: 'c', clicks: 4 },
]);
await follower.produce([
  { id: 'c', label: 1 },
  { id: 'a', label: 0 },
]);
await Promise.all([leader.finish(), follower.finish()]);

for await (const block of follower.blocks({ follow: true })) console.log(JSON.stringify(await block.rows()));
console.log(`${(await working).pairs} pairs`);

await Promise.all([leader.close(), follower.close()]);
await rm(folder, { recursive: true });

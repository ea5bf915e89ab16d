// `npm start`: runs pipelines/embedded.yaml, with the commands that a user would type.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const command = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const file = ['-f', 'pipelines/embedded.yaml'];

for (const args of [
  ['produce', ...file, '--role', 'leader', 'pipelines/data/publisher.csv', '--finish'],
  ['produce', ...file, '--role', 'follower', 'pipelines/data/advertiser.csv', '--finish'],
  ['run', ...file, '--log-level', 'warn'],
]) {
  console.log(`\n$ blockjoin ${args.join(' ')}`);
  const { status } = spawnSync(process.execPath, [command, ...args], { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}
console.log(`\nTo see the rows: npx blockjoin consume ${file.join(' ')} --role leader --records`);

// Makes a checkout ready to run: installs what is missing, and builds unless dist/ is newer than every source.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const changedMs = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Standard output is kept for the results of the script that follows.
const npm = (command) => execSync(`npm ${command}`, { cwd: root, stdio: ['ignore', 2, 2] });

const sources = ['src', 'kernels'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path)),
);
try {
  if (changedMs('node_modules/.package-lock.json') < changedMs('package-lock.json') - 60_000) {
    npm('ci --include=dev --ignore-scripts --no-audit --no-fund');
  }
  if (sources.some((path) => changedMs(path) > changedMs('dist/cli/main.js'))) npm('run --silent build');
} catch {
  process.exit(1);
}

// Compiles the kernels to WebAssembly, unless that is newer than all that it is made from.
import { readdirSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const OUTPUT = 'built/kernels.wasm';
const BORROWED = ['ascii', 'csv/shapes', 'kernels/terms', 'example/tags'].map((name) => `../src/records/${name}.ts`);

process.chdir(fileURLToPath(new URL('.', import.meta.url)));
const changedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = [...readdirSync('.').filter((name) => name !== 'built'), ...BORROWED];

if (sources.some((path) => changedMs(path) > changedMs(OUTPUT))) {
  const { main } = await import('assemblyscript/asc');
  const flags = ['-O3', '--enable', 'simd', '--runtime', 'stub', '--noAssert', '--use', 'abort='];
  // It warns that JavaScript could not call the functions that take vectors, which only other kernels do.
  flags.push('--disableWarning', '112');
  const { error } = await main(['index.ts', '--outFile', OUTPUT, ...flags], { stderr: process.stderr });
  if (error) process.exit(1);
}

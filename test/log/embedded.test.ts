import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { openLog } from '../../src/log/open.ts';
import { keepsTheContract } from './contract.ts';

const root = mkdtempSync(join(tmpdir(), 'blockjoin-log-'));
afterAll(() => rmSync(root, { recursive: true }));

keepsTheContract(() => openLog({ directory: join(root, 'contract') }));

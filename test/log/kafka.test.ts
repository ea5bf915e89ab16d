import { describe } from 'vitest';
import { openLog } from '../../src/log/open.ts';
import { brokers } from '../support/kafka.ts';
import { keepsTheContract } from './contract.ts';

describe.skipIf(!brokers)('on Kafka', () => keepsTheContract(() => openLog({ brokers })));

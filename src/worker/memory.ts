import { Budget } from '../base/budget.ts';
import { BufferPool } from '../base/buffers.ts';
import { WORKER_MEMORY } from '../base/limits.ts';
import { CacheRoom } from '../job/row-cache.ts';
import { Scratch } from '../storage/scratch/spill.ts';

export class WorkerMemory {
  readonly rows: CacheRoom;
  readonly handover: Budget;
  readonly buffers: BufferPool;
  readonly scratch: Scratch;

  constructor(bytes = WORKER_MEMORY) {
    this.handover = new Budget(bytes.handover);
    this.buffers = new BufferPool(bytes.spares);
    this.rows = new CacheRoom(bytes.rows, this.buffers);
    this.scratch = new Scratch(bytes.scratch, this.buffers);
  }
}

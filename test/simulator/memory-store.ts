import { BlockjoinError } from '../../src/base/errors.ts';

/** An output in memory. It remembers what a real one would let pass unseen: two different files for one path. */
export class MemoryStore {
  readonly files = new Map();
  /** Every file that has been published, whether or not it is still there. */
  readonly published = new Map();
  readonly conflicts: string[] = [];
  /** Called before a file becomes visible. */
  onPublish = (_path) => {};
  onStage = (_path) => {};

  addressOf(path = '') {
    return `memory/${path}`;
  }

  async stage(path, bytes) {
    this.files.set(path, Buffer.from(bytes));
    this.onStage(path);
  }

  async publish(moves) {
    for (const { from, to, replaces } of moves) {
      const bytes = this.files.get(from);
      if (!bytes) throw new BlockjoinError('NOT_FOUND', `${from} is gone.`);
      this.onPublish(to);
      if (to.startsWith('data_block/') && this.published.get(to)?.equals(bytes) === false) this.conflicts.push(to);
      if (replaces || !this.files.has(to)) this.files.set(to, bytes);
      this.published.set(to, bytes);
      this.files.delete(from);
    }
  }

  async read(path) {
    return this.files.get(path);
  }

  async list(folder) {
    const prefix = folder && `${folder}/`;
    const inside = [...this.files.keys()].filter((path) => path.startsWith(prefix));
    return [...new Set(inside.map((path) => path.slice(prefix.length).split('/')[0]))].sort((a, b) => (a < b ? -1 : 1));
  }

  async remove(path) {
    for (const each of this.files.keys()) if (each === path || each.startsWith(`${path}/`)) this.files.delete(each);
  }

  close() {}
}

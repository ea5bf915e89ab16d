import { ByteColumnBuilder, type Keys } from '../../base/batch.ts';
import { byRole, ROLES, type Role } from '../../base/roles.ts';
import type { Outcome } from '../joiner.ts';
import type { KeyForm } from '../keys.ts';
import { RowBuffer } from '../structures/row-buffer.ts';
import { WindowJoiner } from './joiner.ts';

/** The window of a join on several keys. It matches on the first, and its leftovers have them all. */
export class FirstKeyJoiner extends WindowJoiner {
  readonly #whole = byRole((role) => new RowBuffer(this.nextRow(role)));

  constructor(
    private readonly keys: KeyForm,
    ...window: ConstructorParameters<typeof WindowJoiner>
  ) {
    super(...window);
  }

  override feed(role: Role, batch: Keys): void {
    const values = this.keys.valuesOf(batch.ids, 0);
    const ids = new ByteColumnBuilder(values.bytes.length);
    for (let at = 0, firstRow = this.nextRow(role); at < values.length; at++) {
      if (values.ends[at] > values.start(at)) ids.pushFrom(values, at);
      // A row that lacks the key gets a value that no other has, and goes the way of any row without a partner.
      else ids.push(Buffer.from(`:${role[0]}${firstRow + at}`));
    }
    this.#whole[role].append(batch);
    super.feed(role, { ids: ids.build(), times: batch.times });
  }

  override take(): Outcome {
    const outcome = super.take();
    const leftovers = byRole((role) => {
      const { rows } = outcome.leftovers[role];
      return { ...this.#whole[role].pick(rows), rows };
    });
    for (const role of ROLES) this.#whole[role].discardBefore(this.reloadFrom(role));
    return { ...outcome, leftovers };
  }
}

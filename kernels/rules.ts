// Finds a column by its name, for the formats whose records name their values. `records/kernels/rules.ts` lays the table out.

import { NOT_PLAIN, RULE_BYTES, RULES_AT } from '../src/records/kernels/terms';
import { areSame } from './bytes';

const GOLDEN_RATIO = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

@unmanaged
export class Rule {
  /** From the start of the table. */
  nameAt: i32;
  nameSize: i32;
  listTag: i32;
  flags: i32;
  seen: i32;
}

/** After it come the rules, the slots and the names. A slot holds where a rule is, or `NOT_PLAIN`. */
@unmanaged
export class Table {
  count: i32;
  /** A power of two. */
  slotCount: i32;
}

export function indexRules(table: i32): void {
  const count = changetype<Table>(table).count;
  for (let at = table + RULES_AT; at < table + RULES_AT + count * RULE_BYTES; at += RULE_BYTES) {
    const rule = changetype<Rule>(at);
    store<i32>(slotFor(table, table + rule.nameAt, rule.nameSize), at);
  }
}

/** Where the rule of this name is, or `NOT_PLAIN`. */
export function ruleFor(table: i32, name: i32, size: i32): i32 {
  return load<i32>(slotFor(table, name, size));
}

/** The slot that has this name's rule, or the free one where it belongs. */
function slotFor(table: i32, name: i32, size: i32): i32 {
  const slots = table + RULES_AT + changetype<Table>(table).count * RULE_BYTES;
  const mask = changetype<Table>(table).slotCount - 1;
  let hash: u64 = size;
  for (let done = 0; done < size; done += 8) {
    hash = (rotl<u64>(hash, 29) ^ (load<u64>(name + done) << (64 - 8 * min(size - done, 8)))) * GOLDEN_RATIO;
    hash ^= hash >> 32;
  }
  let slot = i32((hash * GOLDEN_RATIO) >> 40) & mask;
  for (; load<i32>(slots + 4 * slot) !== NOT_PLAIN; slot = (slot + 1) & mask) {
    const rule = changetype<Rule>(load<i32>(slots + 4 * slot));
    if (rule.nameSize === size && areSame(name, table + rule.nameAt, size)) break;
  }
  return slots + 4 * slot;
}

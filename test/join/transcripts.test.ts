import { describe, expect, test } from 'vitest';
import { byRole, ROLES } from '../../src/base/roles.ts';
import { seededHash } from '../../src/join/structures/id-table.ts';
import { WindowJoiner } from '../../src/join/window/joiner.ts';
import { keysOf } from './drive.ts';

/**
 * The first line sets the window. The others have the form `command -> what it decided`, and are played and checked.
 * `leader a b` feeds ids; `end`, `ignore` and `release` take a side or an id; `restart` restores from a snapshot.
 * A side is silent unless it is ignored. `a:0=2` pairs leader row 0 with follower row 2.
 */
function play(transcript) {
  const [head, ...lines] = transcript
    .trim()
    .split('\n')
    .map((line) => line.trim().replace(/ +/g, ' '));
  const [minMatchingWindow, maxMatchingWindow] = head.match(/\d+/g).map(Number);
  const options = { minMatchingWindow, maxMatchingWindow };
  const log = byRole(() => []);
  let joiner = new WindowJoiner(options);
  const catchUp = (role) => joiner.feed(role, keysOf(log[role].slice(joiner.nextRow(role)).map((id) => ({ id }))));

  function run(command) {
    const [verb, ...words] = command.split(' ');
    const supply = { leader: 'silent', follower: 'silent' };
    if (verb === 'end') joiner.end(words[0]);
    else if (verb === 'ignore') supply[words[0]] = 'ignored';
    else if (verb === 'release')
      joiner.release((hash) => hash === seededHash(Buffer.from(words[0]), 0, words[0].length, 0));
    else if (verb === 'restart') joiner = new WindowJoiner(options, joiner.snapshot());
    else log[verb].push(...words);
    ROLES.forEach(catchUp);
    joiner.advance(supply);

    const { pairs, leftovers, duplicates } = joiner.take();
    const named = (role, what, rows) => rows.map((row) => `${role} ${what} ${log[role][row]}:${row}`);
    const decided = [
      ...[...pairs.ids].map((id, at) => `${id.toString()}:${pairs.rows.leader[at]}=${pairs.rows.follower[at]}`),
      ...ROLES.flatMap((role) => named(role, 'gives up', leftovers[role].rows)),
      ...ROLES.flatMap((role) => named(role, 'repeats', duplicates[role])),
      ...(joiner.done ? ['done'] : []),
    ];
    return decided.length > 0 ? `${command} -> ${decided.join(', ')}` : command;
  }

  expect(lines.map((line) => run(line.split(' ->')[0]))).toEqual(lines);
}

describe('the window', () => {
  test('pairs in any order, and gives up the rest when both sides have ended', () =>
    play(`
      window 4 to 4
      leader a b c
      follower c x a  -> c:2=0, a:0=2
      end leader
      end follower    -> leader gives up b:1, follower gives up x:1, done`));

  test('frees the slot of a match at once', () =>
    play(`
      window 2 to 2
      leader late a b c
      follower a b c     -> a:1=0, b:2=1, c:3=2
      follower late      -> late:0=3`));

  test('lets a record go once four windows of rows have followed it, however few are held', () =>
    play(`
      window 2 to 2
      leader x a b c
      follower a b c d  -> a:1=0, b:2=1, c:3=2
      leader a b        -> leader repeats a:4, leader repeats b:5
      leader c a        -> leader repeats c:6, leader repeats a:7
      leader b
      ignore follower   -> leader gives up x:0, leader repeats b:8`));

  test('does not take ids with the same hash for each other', () =>
    play(`
      window 4 to 4
      leader costarring
      follower liquid
      leader liquid        -> liquid:1=0
      follower costarring  -> costarring:0=1`));
});

describe('a side with nothing to read', () => {
  test('costs the other nothing while it is silent', () =>
    play(`
      window 1 to 2
      leader a b c d e
      follower a b c d e  -> a:0=0, b:1=1, c:2=2, d:3=3, e:4=4`));

  test('still lets a full window take a row that matches', () =>
    play(`
      window 2 to 2
      follower c
      leader a b c d  -> c:2=0`));

  test('pushes the other through the window once it is ignored', () =>
    play(`
      window 1 to 2
      leader a b c d
      ignore follower  -> leader gives up a:0, leader gives up b:1
      follower d       -> d:3=0`));

  test('lets the rest of the other flow through once it has ended', () =>
    play(`
      window 1 to 2
      follower z
      end follower
      leader a b c z  -> z:3=0, leader gives up a:0
      end leader      -> leader gives up b:1, leader gives up c:2, done`));
});

describe('the first of an id wins', () => {
  test('while it is held, and after it has matched', () =>
    play(`
      window 4 to 4
      leader a a    -> leader repeats a:1
      follower a    -> a:0=0
      follower a    -> follower repeats a:1
      leader a      -> leader repeats a:2`));

  test('after it has been released, so that reconciliation pairs the first and not the repeat', () =>
    play(`
      window 4 to 4
      leader a b
      release a   -> leader gives up a:0
      release q
      leader a    -> leader repeats a:2
      follower a
      release a   -> follower gives up a:0`));
});

test('a restart keeps what was held, and decides nothing twice', () =>
  play(`
    window 4 to 4
    leader a b c
    follower b d   -> b:1=0
    release c      -> leader gives up c:2
    restart
    restart
    follower a b c -> a:0=2, follower repeats b:3
    leader d       -> d:3=1
    end leader
    end follower   -> follower gives up c:4, done`));

import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { admit } from '../../src/records/admit.ts';
import { readJoinColumns } from '../../src/records/join-columns.ts';
import { blockOf, recordsOf, take } from '../support/records.ts';

const digest = (hash, text, form?): any => createHash(hash).update(text).digest(form);
const records = (...ids) => [
  recordsOf(
    ids.map((id) => ({ id })),
    1,
  ),
];

describe('an id that stands for no one', () => {
  it.each([
    [digest('sha256', '', 'hex'), 'the SHA256 of ""'],
    [digest('md5', '', 'hex').toUpperCase(), 'the MD5 of ""'],
    [digest('sha1', 'null', 'base64'), 'the SHA1 of "null"'],
    [digest('sha512', 'nan', 'base64url'), 'the SHA512 of "nan"'],
    [digest('sha256', ''), 'the SHA256 of ""'],
    ['00000000-0000-0000-0000-000000000000', 'an empty id'],
    ['NULL', 'an empty id'],
    ['\\N', 'an empty id'],
    ['  ', 'is empty'],
    ['1.23457E+15', 'rounded'],
    ['1,23457E+11', 'rounded'],
    ['4E+15', 'rounded'],
    ['1.2345678901234568E17', 'rounded'],
    ['9007199254740992.0', 'rounded'],
    [2 ** 60, 'rounded'],
  ])('is a reject: %j', (id, reason) => {
    const { ids, rejects } = take(records('a', id));
    expect([ids, rejects]).toEqual([['a'], [expect.stringContaining(reason)]]);
  });

  it('is not confused with one that only looks like it', () => {
    const ids = ['NA', 'Nan', 'Null', '0', '1e45', '12e4567', '1e+05', '1.5E7', '12.0', digest('sha256', 'a', 'hex')];
    expect(take(records(...ids)).ids).toEqual(ids);
  });

  it('is found before and after normalising, and in a part of an id', () => {
    const ids = [` ${digest('md5', '', 'hex')}`, digest('md5', '', 'base64'), '9007199254740992.0', 'A'];
    expect(take(records(...ids), { normalizeIds: ['trim', 'lowercase', 'integer'] }).ids).toEqual(['a']);
    const parts = recordsOf(
      [
        { a: 'x', b: 'None' },
        { a: 'x', b: 'y' },
      ],
      1,
    );
    expect(take([parts], { id: ['a', 'b'] }).ids).toEqual(['x|y']);
  });

  it('is a missing value in a column that the join matches on', () => {
    const rows = recordsOf([{ id: 'a', email: digest('sha256', '', 'hex') }], 1);
    const { schema } = take([rows]);
    const { cells } = readJoinColumns(schema, { cells: ['email'], keys: ['email'] }, rows, admit(schema, rows));
    expect([...cells!.at(0)]).toEqual([0, 0]);
  });

  it('stays an id in a job of the first edition', () => {
    const { edition: _, ...schema } = take(records('a')).schema;
    expect(blockOf(schema, records('NULL', '1.23457E+15')).ids).toEqual(['NULL', '1.23457E+15']);
  });
});

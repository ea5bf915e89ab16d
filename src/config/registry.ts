import * as z from 'zod';
import { pemOf, ssl } from './cluster.ts';
import { text } from './values.ts';

/* The keys of the section `registry`. */

const isPlainUrl = (url: string): boolean => /^https?:\/\/[^/@]+(\/|$)/i.test(url) && URL.canParse(url);

export const registry = z
  .strictObject({
    url: text.refine(isPlainUrl, 'must be an https or http URL with no password in it'),
    username: text.optional(),
    password: text.optional(),
    passwordFile: text.optional(),
    ssl: ssl.optional(),
  })
  .refine(
    ({ username, password, passwordFile }) => [password, passwordFile].filter(Boolean).length === (username ? 1 : 0),
    'must have a username with either password or passwordFile, or none of them',
  )
  .refine(({ url, ssl }) => !ssl || /^https/i.test(url), 'has ssl, so its url must start with https');

/** With its files read. */
export type RegistrySettings = Omit<z.output<typeof registry>, 'passwordFile'>;

export function registryWithSecrets(
  { passwordFile, ssl, ...keys }: z.output<typeof registry>,
  read: (key: string, path: string) => string,
): RegistrySettings {
  const password = passwordFile ? read('registry.passwordFile', passwordFile).replace(/\r?\n$/, '') : keys.password;
  return { ...keys, password, ssl: ssl && pemOf('registry', ssl, read) };
}

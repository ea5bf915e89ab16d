import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes'];

export interface Identity {
  readonly cert: string;
  readonly key: string;
}

export interface Authority {
  readonly ca: string;
  /** A certificate for this common name, which is good for `localhost` too. */
  readonly issue: (name: string) => Identity;
}

/** A throwaway certificate authority, made with `openssl` in `directory`. */
export function createAuthority(directory: string, authority: string): Authority {
  const openssl = (...args: string[]) => execFileSync('openssl', args, { cwd: directory, stdio: 'pipe' }).toString();
  const read = (file: string) => readFileSync(join(directory, file), 'utf8');
  const [caCert, caKey] = [`${authority}.crt`, `${authority}.key`];

  openssl('req', '-x509', ...NEW_KEY, '-subj', `/CN=${authority}`, '-days', '2', '-keyout', caKey, '-out', caCert);
  writeFileSync(join(directory, 'extensions'), 'subjectAltName=DNS:localhost\n');

  return {
    ca: read(caCert),
    issue(name) {
      openssl('req', '-new', ...NEW_KEY, '-subj', `/CN=${name}`, '-keyout', 'issued.key', '-out', 'request');
      const signer = ['-CA', caCert, '-CAkey', caKey, '-CAcreateserial'];
      const cert = openssl('x509', '-req', '-in', 'request', ...signer, '-days', '2', '-extfile', 'extensions');
      return { cert, key: read('issued.key') };
    },
  };
}

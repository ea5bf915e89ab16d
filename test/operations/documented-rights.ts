import { readFileSync } from 'node:fs';
import type { Right } from '../support/kafka-secured.ts';

const RESOURCES = { Topic: 'TOPIC', Group: 'GROUP', TransactionalId: 'TRANSACTIONAL_ID' };

/** The exchange topics that a private join adds, by the topics whose rights they take. */
const PRIVATE_TWINS = { '.ids': '.evaluated', '.metas': '.blinded' };

export function withPrivateTopics(rights: readonly Right[]): Right[] {
  return rights.flatMap((right) => {
    const twins = Object.entries(PRIVATE_TWINS).filter(([suffix]) => right.name.endsWith(suffix));
    return [right, ...twins.map(([suffix, twin]) => ({ ...right, name: right.name.replace(suffix, twin) }))];
  });
}

/** The least ACLs that the operations page gives a party on one cluster, for a job's prefix. */
export function documentedRights(job, role, cluster: 'own' | 'exchange', purpose: 'run' | 'delete'): Right[] {
  return readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8')
    .split('\n')
    .filter((line) => line.startsWith(`| ${role} | ${cluster} |`))
    .map((line) => {
      const [resource, name, run, more] = line.split('|').slice(3);
      return {
        on: RESOURCES[resource.trim()],
        name: name.trim().replaceAll('`', '').replace('JOB', job),
        allow: (purpose === 'run' ? run : more).toUpperCase().match(/\w+/g) ?? [],
      };
    });
}

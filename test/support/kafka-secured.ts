import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import kafkajs from 'kafkajs';
import { vi } from 'vitest';
import type { BrokerOptions } from '../../scripts/kafka/broker.ts';
import { freePort } from '../../scripts/kafka/ports.ts';
import type { KafkaSettings, SaslSettings } from '../../src/storage/log/kafka/settings.ts';
import { startBroker } from './kafka.ts';
import { createAuthority } from './kafka-certificates.ts';

const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;

export interface Right {
  readonly on: 'TOPIC' | 'GROUP' | 'TRANSACTIONAL_ID';
  /** Ending in `*`, it is a prefix. */
  readonly name: string;
  readonly allow: readonly ('READ' | 'WRITE' | 'CREATE' | 'DELETE' | 'DESCRIBE')[];
}

export type SecuredBroker = Awaited<ReturnType<typeof startSecuredBroker>>;

export const passwordOf = (user: string): string => `secret-of-${user}`;

/**
 * A broker with TLS, mutual TLS and SASL listeners, on which nobody may do anything until `grant` allows it. Only
 * clients with no identity, as on `admin` and `tls`, are superusers.
 */
export async function startSecuredBroker(
  users: readonly string[],
  properties: BrokerOptions['properties'] = {},
  listeners: BrokerOptions['listeners'] = [],
) {
  const directory = mkdtempSync(join(tmpdir(), 'blockjoin-tls-'));
  const file = (name: string, text: string) => {
    writeFileSync(join(directory, name), text);
    return join(directory, name);
  };
  const { ca, issue } = createAuthority(directory, 'authority');
  const server = issue('broker');
  const ports = { tls: await freePort(), mutual: await freePort(), sasl: await freePort() };
  const plainUsers = users.map((user) => `user_${user}="${passwordOf(user)}"`).join(' ');
  const scram = 'org.apache.kafka.common.security.scram.ScramLoginModule required;';

  const broker = await startBroker({
    listeners: [
      { name: 'TLS', protocol: 'SSL', port: ports.tls },
      { name: 'MUTUAL', protocol: 'SSL', port: ports.mutual },
      { name: 'SASL', protocol: 'SASL_SSL', port: ports.sasl },
      ...listeners,
    ],
    formatArguments: users.flatMap((user) =>
      [256, 512].flatMap((bits) => ['--add-scram', `SCRAM-SHA-${bits}=[name=${user},password=${passwordOf(user)}]`]),
    ),
    properties: {
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS',
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': file('keystore.pem', server.key + server.cert),
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': file('truststore.pem', ca),
      'ssl.principal.mapping.rules': 'RULE:^CN=(.*)$/$1/,DEFAULT',
      'listener.name.mutual.ssl.client.auth': 'required',
      'listener.name.sasl.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512',
      'listener.name.sasl.plain.sasl.jaas.config': `org.apache.kafka.common.security.plain.PlainLoginModule required ${plainUsers};`,
      'listener.name.sasl.scram-sha-256.sasl.jaas.config': scram,
      'listener.name.sasl.scram-sha-512.sasl.jaas.config': scram,
      ...properties,
    },
  });

  return {
    broker,
    /** A folder that `close` removes, for a test's own certificate files. */
    directory,
    admin: { brokers: broker.brokers } satisfies KafkaSettings,
    tls: { brokers: [`localhost:${ports.tls}`], ssl: { ca } } satisfies KafkaSettings,
    mutualTls: (user: string) => ({ brokers: [`localhost:${ports.mutual}`], ssl: { ca, ...issue(user) } }),
    sasl: (username: string, mechanism: SaslSettings['mechanism'] = 'plain') => ({
      brokers: [`localhost:${ports.sasl}`],
      ssl: { ca },
      sasl: { mechanism, username, password: passwordOf(username) },
    }),
    grant: (user: string, rights: readonly Right[]) => grant(broker.brokers, user, rights),
    async close() {
      await broker.close();
      rmSync(directory, { recursive: true });
    },
  };
}

/** Resolves once the broker enforces them, which is a moment after it has accepted them. */
async function grant(brokers: string[], user: string, rights: readonly Right[]): Promise<void> {
  const acl = rights.flatMap(({ on, name, allow }) =>
    allow.map((operation) => ({
      principal: `User:${user}`,
      host: '*',
      permissionType: AclPermissionTypes.ALLOW,
      operation: AclOperationTypes[operation],
      resourceType: AclResourceTypes[on],
      resourceName: name.replace(/\*$/, ''),
      resourcePatternType: name.endsWith('*') ? ResourcePatternTypes.PREFIXED : ResourcePatternTypes.LITERAL,
    })),
  );
  const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).admin();
  await admin.connect();
  try {
    await admin.createAcls({ acl });
    const isEnforced = async (entry: (typeof acl)[number]) => (await admin.describeAcls(entry)).resources.length > 0;
    for (const entry of acl) await vi.waitUntil(() => isEnforced(entry), { timeout: 30_000, interval: 10 });
  } finally {
    await admin.disconnect();
  }
}

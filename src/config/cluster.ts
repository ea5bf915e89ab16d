import * as z from 'zod';
import { BROKER_PATTERN, COMPRESSIONS, type KafkaSettings, type SaslSettings } from '../storage/log/kafka/settings.ts';
import { list, oneOf, onOff, text, whole } from './values.ts';

/* The keys of the sections `kafka` and `exchange`. */

/** Every part of a message has its key, which may be a file's path. */
const MIN_MESSAGE_BYTES = 8192;

const BROKERS_RULE = 'must list one or more brokers as host:port';
const brokers = list(z.string(), BROKERS_RULE)
  .transform((entries) => entries.flatMap((entry) => entry.split(',')).map((entry) => entry.trim()))
  .refine((all) => all.length > 0 && all.every((each) => BROKER_PATTERN.test(each)), BROKERS_RULE);

export const ssl = z.strictObject({
  ca: text.optional(),
  cert: text.optional(),
  key: text.optional(),
  passphrase: text.optional(),
  servername: text.optional(),
});

const PASSWORD_KEYS = { needs: ['username'], secret: 'password', takes: [] } as const;
/** For each mechanism: the keys that it needs, its secret, which may be in a file, and the keys that it may have. */
const LOGIN_KEYS = {
  plain: PASSWORD_KEYS,
  'scram-sha-256': PASSWORD_KEYS,
  'scram-sha-512': PASSWORD_KEYS,
  oauthbearer: { needs: ['tokenUrl', 'clientId'], secret: 'clientSecret', takes: ['scope', 'extensions'] },
  'aws-msk-iam': { needs: ['region'], secret: undefined, takes: [] },
} as const;

const isTokenUrl = (url: string): boolean => /^https?:\/\/[^/@]+(\/|$)/i.test(url) && URL.canParse(url);
// RFC 7628, section 3.1.
const isExtension = ([name, value]: [string, string]): boolean =>
  /^[a-z]+$/i.test(name) && name !== 'auth' && /^[ -~]+$/.test(value);

const sasl = z
  .strictObject({
    mechanism: z
      .string()
      .toLowerCase()
      .pipe(oneOf(['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer', 'aws-msk-iam'])),
    username: text.optional(),
    password: text.optional(),
    passwordFile: text.optional(),
    tokenUrl: text.refine(isTokenUrl, 'must be an https or http URL with no password in it').optional(),
    clientId: text.optional(),
    clientSecret: text.optional(),
    clientSecretFile: text.optional(),
    scope: text.optional(),
    extensions: z
      .record(z.string(), text)
      .refine((all) => Object.entries(all).every(isExtension), 'must have names of letters, and values in ASCII')
      .optional(),
    region: text.optional(),
  })
  .superRefine(({ mechanism, ...keys }, context) => {
    const { needs, secret, takes } = LOGIN_KEYS[mechanism];
    const fault = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', message, path });
    const known: string[] = [...needs, ...takes, ...(secret ? [secret, `${secret}File`] : [])];
    for (const [key, value] of Object.entries<unknown>(keys)) {
      if (value !== undefined && !known.includes(key))
        fault(`is not for ${mechanism}, which takes ${known.join(', ')}`, key);
    }
    for (const key of needs) if (!keys[key]) fault('is missing', key);
    if (secret && !keys[secret] === !keys[`${secret}File`]) fault(`must have either ${secret} or ${secret}File`);
  });

const topicConfig = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()], 'must be one value').transform(String))
  .refine(
    (all) => Object.keys(all).every((name) => /^[a-z][\w.-]*$/.test(name)),
    'must name settings as Kafka does, such as segment.ms',
  )
  .refine((all) => !('cleanup.policy' in all), 'cannot set cleanup.policy, since each topic needs its own');

const cluster = z.strictObject({
  brokers,
  ssl: z
    .union([ssl, onOff], 'must be true, false, or a section of ca, cert, key, passphrase and servername')
    .optional(),
  sasl: sasl.optional(),
  replicationFactor: whole(1, 32).optional(),
  topicConfig: topicConfig.optional(),
  maxMessageBytes: whole(MIN_MESSAGE_BYTES, 2 ** 31 - 1).optional(),
  compression: z.string().toLowerCase().pipe(oneOf(COMPRESSIONS)).optional(),
});
type ClusterSpec = z.output<typeof cluster>;

/** `none` states on purpose what leaving the key out only implies. */
export const clusterOrNone = z.union(
  [cluster, z.literal('none').transform(() => null)],
  'must be a section with brokers, or none',
);

export function withSecrets(
  section: string,
  { ssl, sasl, ...cluster }: ClusterSpec,
  read: (key: string, path: string) => string,
): KafkaSettings {
  return {
    ...cluster,
    ssl: ssl instanceof Object ? pemOf(section, ssl, read) : ssl,
    sasl: sasl && loginOf(sasl, (key, path) => read(`${section}.sasl.${key}`, path).replace(/\r?\n$/, '')),
  };
}

/** The keys have been checked, so those that the mechanism needs are there. */
function loginOf(keys: z.output<typeof sasl>, read: (key: string, path: string) => string): SaslSettings {
  const { mechanism, username = '', tokenUrl = '', clientId = '', region = '', scope, extensions } = keys;
  const secret = (key: 'password' | 'clientSecret') => keys[key] ?? read(`${key}File`, keys[`${key}File`] ?? '');
  if (mechanism === 'aws-msk-iam') return { mechanism, region };
  if (mechanism !== 'oauthbearer') return { mechanism, username, password: secret('password') };
  return { mechanism, tokenUrl, clientId, clientSecret: secret('clientSecret'), scope, extensions };
}

/** Reads those of the keys that are paths. */
export function pemOf(
  section: string,
  keys: z.output<typeof ssl>,
  read: (key: string, path: string) => string,
): z.output<typeof ssl> {
  const pem = (key: 'ca' | 'cert' | 'key', value = keys[key]): string | undefined =>
    value === undefined || value.includes('-----BEGIN') ? value : read(`${section}.ssl.${key}`, value);
  return { ...keys, ca: pem('ca'), cert: pem('cert'), key: pem('key') };
}

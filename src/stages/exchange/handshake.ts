import type { Observable } from 'rxjs';
import { BlockjoinError, printable } from '../../base/errors.ts';
import { describeDifferences, type Terms } from '../../config/terms.ts';
import type { ExchangeLink } from '../../job/exchange-link.ts';
import type { Meeting } from '../../job/ledger.ts';
import { acknowledge } from '../../operators/acknowledge.ts';
import { paced } from '../../operators/paced.ts';
import type { Hello, Status } from '../../protocol/messages.ts';
import { lackedByPartner, offeredFeatures, PROTOCOLS } from '../../protocol/versions.ts';

export interface HandshakePorts {
  readonly link: ExchangeLink;
  /** The settings that the parties must have alike. */
  readonly terms: Terms;
}

export type HandshakeStep = 'said hello' | 'hello is missing' | 'agreed';

/**
 * Introduces this party, and then keeps watch on what the other says about the job as a whole.
 * Emits `said hello` once the exchange has answered, and `agreed` once data may cross. `hello is missing` means that
 * the parties have met, and the exchange has since lost what the other one said.
 * @throws `SETTINGS_DIFFER` or `JOB_FAILED`, either of which ends the job.
 */
export function handshake(ports: HandshakePorts): Observable<HandshakeStep> {
  return paced((signal) => converse(ports, signal), 1).pipe(acknowledge());
}

async function* converse(ports: HandshakePorts, signal: AbortSignal): AsyncGenerator<HandshakeStep> {
  const { link } = ports;
  const hadMet = link.met !== undefined;
  await sayHello(ports);
  yield 'said hello';

  let heard: Meeting | undefined;
  let last: HandshakeStep = 'said hello';
  for await (const status of link.listen(0, signal)) {
    if (status !== 'caught up') {
      heard = checkPeer(ports, status, heard?.peerInstance) ?? heard;
    } else if (heard && last !== 'agreed') {
      await link.meet(heard);
      // Now with the peer's instance in it, before anything is received: a peer made anew will find it and stop.
      await sayHello(ports);
      yield (last = 'agreed');
    } else if (hadMet && last === 'said hello') {
      yield (last = 'hello is missing');
    }
  }
}

export function sayHello({ link, terms }: HandshakePorts): Promise<void> {
  const { needs, created } = link.ledger.facts;
  const severalLeaders = created?.leaders !== undefined;
  return link.say(0, 'hello', {
    hello: { protocols: [...PROTOCOLS], settings: terms, features: offeredFeatures(needs), severalLeaders },
  });
}

/**
 * Holds one status of the other party against this side of the job.
 * @param heard The instance of an earlier hello, where no handshake has been recorded.
 * @returns What to record of the meeting, if the status is a hello.
 */
export function checkPeer(ports: HandshakePorts, status: Status, heard?: string): Meeting | undefined {
  const { ledger, met, titles } = ports.link;
  const [{ own, peer }, { created }] = [titles, ledger.facts];
  if (status.instance !== (met?.peerInstance ?? heard ?? status.instance)) throw madeAnew(peer, own);
  if (status.peerInstance && status.peerInstance !== created?.instance) throw madeAnew(own, peer);
  if (status.failure) throw new BlockjoinError('JOB_FAILED', `The ${peer} says: ${printable(status.failure)}`);
  return status.hello ? { peerInstance: status.instance, ...agree(ports, status.hello) } : undefined;
}

function agree(
  { link, terms }: HandshakePorts,
  { protocols, settings, features = [], severalLeaders }: Hello,
): Omit<Meeting, 'peerInstance'> {
  const [{ own, peer }, { ledger }] = [link.titles, link];
  const common = PROTOCOLS.filter((version) => protocols.includes(version));
  if (common.length === 0) {
    const spoken = `The ${own} speaks protocol ${PROTOCOLS.join(', ')} and the ${peer} ${protocols.slice(0, 9).join(', ')}`;
    throw new BlockjoinError('SETTINGS_DIFFER', `${spoken}. The party with the older release has to upgrade.`);
  }
  const lacking = lackedByPartner(ledger.facts.needs ?? [], features);
  if (lacking.length > 0) {
    const found = `The ${own}'s job needs ${lacking.join(', ')}, which the ${peer}'s release does not have.`;
    throw new BlockjoinError('SETTINGS_DIFFER', `${found} Have the ${peer} upgrade, and start another job with --job.`);
  }
  const differences = describeDifferences(terms, `for the ${own}`, settings, `for the ${peer}`);
  if (differences) {
    const advice = 'Make the pipeline files agree, and start another job with --job.';
    throw new BlockjoinError('SETTINGS_DIFFER', `The parties disagree: ${differences}. ${advice}`);
  }
  return {
    protocol: Math.max(...common),
    features: offeredFeatures(ledger.facts.needs).filter((name) => features.includes(name)),
    ...(severalLeaders && { severalLeaders }),
  };
}

function madeAnew(anew: string, old: string): BlockjoinError {
  return new BlockjoinError(
    'SETTINGS_DIFFER',
    `The ${anew}'s side of this job was created anew, against the ${old}'s old state (their instance fields differ). ` +
      'Start another job with --job, or delete this one on both sides first.',
  );
}

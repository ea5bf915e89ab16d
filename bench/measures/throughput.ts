import { kafkaStreams } from '../contenders/kafka-streams.ts';
import { packedInput, singleInput, threeParties } from '../contenders/workers.ts';
import type { Rig } from '../rig/rig.ts';
import { Workload } from '../rig/workload.ts';
import { judge, type Verdict } from './verdict.ts';

/* The measures that compare whole runs. */

export async function packed(rig: Rig): Promise<Verdict[]> {
  const [{ join, rawMb }, peer] = [await packedInput(rig), await kafkaStreams(rig)];
  return [
    judge(
      'Packed input: records per CPU-second, against Kafka Streams',
      peer.cpuSeconds / join.cpuSeconds,
      'at least',
      2,
    ),
    judge('Packed input: bytes read, against the size of the raw topics', join.readMb / rawMb, 'at most', 1.3),
    judge(
      "Packed input: the broker's CPU, against Kafka Streams",
      join.brokerCpuSeconds / peer.brokerCpuSeconds,
      'at most',
      1,
    ),
  ];
}

export async function floor(rig: Rig): Promise<Verdict[]> {
  const results = await packedInput(rig);
  return [
    judge('Packed input: CPU, against the floor', results.join.cpuSeconds / results.floor.cpuSeconds, 'at most', 3),
  ];
}

export async function single(rig: Rig): Promise<Verdict[]> {
  const [ours, peer] = [await singleInput(rig), await kafkaStreams(rig)];
  const ratio = peer.cpuSeconds / ours.cpuSeconds;
  return [judge('One record a message: records per CPU-second, against Kafka Streams', ratio, 'at least', 1.5)];
}

export async function memory(rig: Rig): Promise<Verdict[]> {
  const peakMb = Math.max((await packedInput(rig)).join.peakMb, (await singleInput(rig)).peakMb);
  const peer = await kafkaStreams(rig);
  return [judge('Peak memory of a worker, against Kafka Streams', peakMb / peer.peakMb, 'at most', 0.5)];
}

export async function three(rig: Rig): Promise<Verdict[]> {
  const [{ join: two }, all] = [await packedInput(rig), await threeParties(rig)];
  const ratio = all.cpuSeconds / all.records / (two.cpuSeconds / two.records);
  return [judge('Three parties: CPU for a record, against two', ratio, 'at most', 1.3)];
}

export async function scale(rig: Rig): Promise<Verdict[]> {
  const { join: whole } = await packedInput(rig);
  const { join: tenth } = await packedInput(rig, new Workload(rig.size.records / 10), ', a tenth');
  return [
    judge('Ten times the input: time', whole.seconds / tenth.seconds, 'at most', 11),
    judge('Ten times the input: memory', whole.peakMb / tenth.peakMb, 'at most', 1.2),
  ];
}

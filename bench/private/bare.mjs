// The group operations that one pair of ids needs, and nothing else: two hashes to the group and four multiplications.
// Prints the CPU-seconds of the loop alone.
import { randomBytes } from 'node:crypto';
import sodium from 'libsodium-wrappers-sumo';

await sodium.ready;
const scalar = sodium.crypto_core_ristretto255_scalar_random();
const uniform = randomBytes(64);
const multiply = (element) => sodium.crypto_scalarmult_ristretto255(scalar, element);

const before = process.cpuUsage();
for (let pair = 0; pair < Number(process.argv[2]); pair++) {
  multiply(sodium.crypto_core_ristretto255_from_hash(uniform));
  multiply(multiply(multiply(sodium.crypto_core_ristretto255_from_hash(uniform))));
}
const { user, system } = process.cpuUsage(before);
console.log((user + system) / 1e6);

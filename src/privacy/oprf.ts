import { createHash } from 'node:crypto';
import sodium from 'libsodium-wrappers-sumo';

/* RFC 9497 in its base mode, with the suite ristretto255-SHA512. Functions and sections are named as they are there. */

await sodium.ready;

const CONTEXT = Buffer.from('OPRFV1-\0-ristretto255-SHA512');
const tag = (purpose: string): Buffer =>
  Buffer.concat([Buffer.from(purpose), CONTEXT, Buffer.of(purpose.length + CONTEXT.length)]);
const HASH_TO_GROUP = tag('HashToGroup-');
const DERIVE_KEY_PAIR = tag('DeriveKeyPair');
const FINALIZE = Buffer.from('Finalize');
const ZERO_BLOCK = Buffer.alloc(128);

/** The input is not the encoding of a group element, or is that of the identity. */
export class InvalidElement extends Error {}

/** Section 3.2.1. */
export function deriveKey(seed: Uint8Array, info: Uint8Array): Uint8Array {
  for (let counter = 0; ; counter++) {
    const key = toScalar(expand([seed, lengthOf(info), info, Buffer.of(counter)], DERIVE_KEY_PAIR));
    if (!sodium.is_zero(key)) return key;
  }
}

/** Reduces 64 uniform bytes to a uniform scalar. */
export function toScalar(uniform: Uint8Array): Uint8Array {
  return sodium.crypto_core_ristretto255_scalar_reduce(uniform);
}

/** Section 3.3.1, with the blind chosen by the caller. */
export function blind(input: Uint8Array, scalar: Uint8Array): Uint8Array {
  return multiply(scalar, sodium.crypto_core_ristretto255_from_hash(expand([input], HASH_TO_GROUP)));
}

export function blindEvaluate(key: Uint8Array, blinded: Uint8Array): Uint8Array {
  return multiply(key, blinded);
}

/** It takes the inverse of the blind, because inverting many at once is far cheaper: see {@link invertAll}. */
export function finalize(input: Uint8Array, inverse: Uint8Array, evaluated: Uint8Array): Buffer {
  return outputOf(input, multiply(inverse, evaluated));
}

/** What `finalize` gives, for the holder of the key. */
export function evaluate(key: Uint8Array, input: Uint8Array): Buffer {
  return outputOf(input, blind(input, key));
}

/** Montgomery's trick: one inversion, and three multiplications for each scalar. */
export function invertAll(scalars: readonly Uint8Array[]): Uint8Array[] {
  if (scalars.length === 0) return [];
  const times = (a: Uint8Array, b: Uint8Array): Uint8Array => sodium.crypto_core_ristretto255_scalar_mul(a, b);
  const products = [scalars[0]];
  for (let at = 1; at < scalars.length; at++) products.push(times(products[at - 1], scalars[at]));

  const inverses: Uint8Array[] = [];
  let rest: Uint8Array = sodium.crypto_core_ristretto255_scalar_invert(products[scalars.length - 1]);
  for (let at = scalars.length - 1; at > 0; at--) {
    inverses.push(times(rest, products[at - 1]));
    rest = times(rest, scalars[at]);
  }
  return [rest, ...inverses.reverse()];
}

/** libsodium refuses an encoding that is not canonical, and a product that is the identity. */
function multiply(scalar: Uint8Array, element: Uint8Array): Uint8Array {
  try {
    return sodium.crypto_scalarmult_ristretto255(scalar, element);
  } catch (cause) {
    throw new InvalidElement('It is not a valid element of ristretto255.', { cause });
  }
}

function outputOf(input: Uint8Array, element: Uint8Array): Buffer {
  return sha512([lengthOf(input), input, lengthOf(element), element, FINALIZE]);
}

/** `expand_message_xmd` of RFC 9380, for 64 bytes: one block of SHA-512. */
function expand(message: readonly Uint8Array[], taggedDomain: Buffer): Buffer {
  const first = sha512([ZERO_BLOCK, ...message, Buffer.of(0, 64, 0), taggedDomain]);
  return sha512([first, Buffer.of(1), taggedDomain]);
}

function sha512(parts: readonly Uint8Array[]): Buffer {
  return createHash('sha512').update(Buffer.concat(parts)).digest();
}

function lengthOf({ length }: Uint8Array): Buffer {
  return Buffer.of(length >> 8, length & 0xff);
}

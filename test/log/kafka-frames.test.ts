import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BufferPool } from '../../src/base/buffers.ts';
import { framesTo } from '../../src/storage/log/kafka/connection/frames.ts';

/** Plays the socket: each read fills as much of the buffer that it is offered as the next size allows. */
function receive(stream, sizes) {
  const [frames, faults] = [[], []];
  const reading = framesTo(
    new BufferPool(0),
    (frame) => frames.push(frame),
    (fault) => faults.push(fault.firstByte),
  );
  for (let at = 0, read = 0, goesOn = true; goesOn && at < stream.length; read++) {
    const room = reading.buffer();
    const count = stream.copy(room, 0, at, at + sizes[read % sizes.length]);
    at += count;
    goesOn = reading.callback(count, room);
  }
  return { frames, faults };
}

function framed(body) {
  const frame = Buffer.concat([Buffer.alloc(4), body]);
  frame.writeUInt32BE(body.length);
  return frame;
}

test('replies come out whole, however the network cuts them', () => {
  const bodies = fc.array(fc.uint8Array({ minLength: 4, maxLength: 300 }));
  fc.assert(
    fc.property(bodies, fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 1 }), (bodies, sizes) => {
      const frames = bodies.map(framed);
      expect(receive(Buffer.concat(frames), sizes)).toEqual({ frames, faults: [] });
    }),
    { seed: 1 },
  );
});

test.each([
  ['no room for a correlation id', '00000003'],
  ['a TLS alert', '15030300'],
])('a length that is %s ends the reading', (_, hex) => {
  const length = Buffer.from(hex, 'hex');
  expect(receive(Buffer.concat([length, framed(Buffer.alloc(4))]), [3])).toEqual({ frames: [], faults: [length[0]] });
});

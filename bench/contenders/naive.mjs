// What one would write without blockjoin: load both TFRecord files into Maps, and write the pairs to two files.
// It checks no checksum, syncs nothing, and decodes no more of a record than it takes to find the id.
import { openSync, readFileSync, writeFileSync } from 'node:fs';

const [leaderFile, followerFile, ...outputs] = process.argv.slice(2);
const ID_NAME = Buffer.from('example_id');

function load(path) {
  const bytes = readFileSync(path);
  const frames = new Map();
  for (let at = 0; at < bytes.length; ) {
    const end = at + 12 + bytes.readUInt32LE(at) + 4;
    // After the feature's name come three tags, each with a length. The last is the id's.
    const idAt = bytes.indexOf(ID_NAME, at + 12) + ID_NAME.length + 6;
    frames.set(bytes.toString('latin1', idAt, idAt + bytes[idAt - 1]), bytes.subarray(at, end));
    at = end;
  }
  return frames;
}

const [leader, follower] = [leaderFile, followerFile].map(load);
const halves = [[], []];
for (const [id, frame] of leader) {
  const partner = follower.get(id);
  if (!partner) continue;
  halves[0].push(frame);
  halves[1].push(partner);
}
halves.forEach((frames, at) => writeFileSync(openSync(outputs[at], 'w'), Buffer.concat(frames)));

import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { bothParties } from '../support/pipelines.ts';
import { range } from '../support/samples.ts';
import { startDashboard } from './start.ts';

/** Unlike `fetch`, this sends the path and the Host header as they are given. */
function ask(url, options) {
  return new Promise((resolve, reject) => {
    const answered = async (reply) => resolve({ status: reply.statusCode, body: await text(reply) });
    request(url, options, answered).on('error', reject).end();
  });
}

test('the server is read-only, on loopback, and shows only what it was asked to', async () => {
  const both = await bothParties();
  await Promise.all([both.add('leader', range(0, 3)), both.add('follower', range(0, 3))]);
  const { url, stop } = await startDashboard(both, '--role', 'leader', '--allow-host', 'Jobs.example');
  const statusOf = async (options) => (await ask(url, options)).status;
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);

  const policy = (await fetch(url)).headers.get('content-security-policy');
  expect(policy).toContain("default-src 'none'; script-src 'self'");
  expect(policy).not.toMatch(/unsafe|\*|https?:/);

  for (const method of ['POST', 'PUT', 'DELETE']) expect(await statusOf({ method, path: '/api/jobs' })).toBe(405);
  for (const path of ['/../package.json', '/ui/page/../dashboard.js', '/ui/dashboard.js', '/api/jobs/%']) {
    expect(await statusOf({ path }), path).toBe(404);
  }
  const job = `/api/jobs/blockjoin/${both.spec.name}/main`;
  expect([await statusOf({ path: `${job}/leader` }), await statusOf({ path: `${job}/follower` })]).toEqual([200, 404]);

  for (const host of ['localhost:1', '[::1]:8265', 'jobs.example']) {
    expect(await statusOf({ path: '/api/jobs', headers: { host } }), host).toBe(200);
  }
  for (const host of ['rebound.example', '127.0.0.1.rebound.example:80', 'localhost.example']) {
    expect(await ask(url, { path: '/api/jobs', headers: { host } })).toEqual({
      status: 403,
      body: expect.stringContaining('--allow-host'),
    });
  }
  expect((await stop()).code).toBe(0);
});

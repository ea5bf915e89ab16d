import { rmSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { freePort } from '../../scripts/kafka/ports.ts';
import { removeJob } from '../../src/api/remove.ts';
import { openParty } from '../../src/index.ts';
import { statusOf } from '../../src/reports/status/status.ts';
import { workspace } from '../support/cli.ts';
import { canStartBroker } from '../support/kafka.ts';
import { startSecuredBroker } from '../support/kafka-secured.ts';
import { bothParties, eventually } from '../support/pipelines.ts';
import { range, recordOf } from '../support/samples.ts';
import { coloursIn, faintTexts, hasBrowser, overflowing, shows, useBrowser } from './browser.ts';
import { startProxy } from './proxy.ts';
import { startDashboard } from './start.ts';

const MARKUP = '<img src=x onerror=alert(1)>';
const OLD = /These figures are old: they are from \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC/;

const pageOf = (url, { spec }, role) => `${url}#/blockjoin/${spec.name}/main/${role}`;

describe.skipIf(!hasBrowser)('the dashboard in a browser', () => {
  const open = useBrowser();

  test('it follows a job from nothing to its end, and never disagrees with itself', async () => {
    const both = await bothParties({ partitions: 2, blocks: { size: 100 } });
    const { page, faults, card } = await open((await startDashboard(both, '--role', 'follower')).url);
    await shows(page.locator('main'), 'No jobs yet');

    await both.add('leader', range(0, 400));
    await both.add('follower', range(100, 500));
    await both.follower.produce([{ ...recordOf('follower', 1), example_id: '' }]);
    await shows(page.locator('tbody tr'), /Init\s+No worker has run\s+0\s+–\s/);
    await page.getByRole('link', { name: both.spec.name }).click();
    await shows(page.locator('.tiles'), /1 rejected, 1 not counted yet\s+Join rate\s+–/);
    await shows(page.locator('.heading'), /Id\s+example_id\s+Time\s+event_time/);
    await shows(card('Throughput'), 'Nothing yet');

    await both.finish();
    await both.work();
    await shows(page.locator('.heading'), 'Finished');
    const text = await page.locator('main').innerText();
    expect(text).toMatch(/401\s+1 rejected\s+Join rate\s+74\.8%/);
    expect(text).toMatch(/Joined\s+300\s+74\.8%[^]*Unmatched\s+100[^]*Rejected\s+1\s/);
    expect(text).toContain("300 of the follower's 401 records joined (74.8%)");
    expect(await page.locator('.notice').count()).toBe(0);
    await shows(card('Partitions'), /0\s+Synced\s+Joined[^]*1\s+Synced\s+Joined/);
    await shows(card('Workers'), 'Completed');
    await shows(card('Blocks'), `${both.spec.name}.partition_0001.00000000`);
    await shows(card('Join rate'), /Joined\s*74\.8%/);
    const [, at] = /At\s*(.*) UTC/.exec(await card('Join rate').innerText());
    expect(Math.abs(Date.parse(`${at}Z`) - Date.now())).toBeLessThan(600_000);
    expect(await page.locator('canvas').count()).toBe(5);

    const bars = card('How far apart matches arrive');
    await eventually(async () => expect(await coloursIn(bars)).toContain('8,115,88'));
    await page.emulateMedia({ colorScheme: 'dark' });
    await eventually(async () => expect(await coloursIn(bars)).toContain('53,199,158'));
    expect(await faintTexts(page)).toEqual([]);

    await page.setViewportSize({ width: 390, height: 800 });
    await eventually(async () => expect(await overflowing(page)).toEqual([]));
    expect(faults).toEqual([]);
  });

  test('on a phone, the list says which job needs a person, and keeps the place of whoever reads it', async () => {
    const both = await bothParties({ name: 'n'.repeat(64) });
    await Promise.all([both.add('leader', range(0, 5)), both.add('follower', range(5, 10))]);
    await both.finish();
    await both.work();
    const later = await openParty(both.pipeline, { role: 'leader', job: 'w'.repeat(64) });
    await later.produce([recordOf('leader', 1)]);
    await later.close();
    both.start('run', '--role', 'leader', '--job', 'w'.repeat(64));

    const { page, faults } = await open((await startDashboard(both)).url, { width: 390, height: 400 });
    const rows = page.locator('tbody tr');
    await shows(rows.nth(0), /follower in blockjoin\s+Finished\s+No pairs/);
    await shows(rows.nth(2), /leader in blockjoin\s+Init\s+Waiting for the follower/);
    expect(await both.run('list')).toMatch(/Finished.* No pairs\n.*\n.*Init .* Waiting for the follower\n/);
    expect([await overflowing(page), await faintTexts(page)]).toEqual([[], []]);

    const link = rows.nth(1).getByRole('link');
    await link.focus();
    await link.locator('strong').selectText();
    const before = await rows.nth(1).innerText();
    await eventually(async () => expect(await rows.nth(1).innerText()).not.toBe(before));
    expect(await link.evaluate((each) => [each === document.activeElement, String(getSelection())])).toEqual([
      true,
      both.spec.name,
    ]);

    await page.evaluate('scrollTo(0, 260)');
    await page.keyboard.press('Enter');
    const advice = `None of the leader's 5 records has joined. Its ids come from "example_id".`;
    await shows(page.locator('.notice'), advice);
    expect(await both.run('get', '--role', 'leader')).toContain(advice);
    expect([await page.evaluate('scrollY'), await overflowing(page)]).toEqual([0, []]);
    await page.goBack();
    await shows(page.locator('h1'), 'Jobs');
    expect(await page.evaluate('scrollY')).toBe(260);
    expect(faults).toEqual([]);
  });

  test("the follower's page shows each of several leaders, and says which one a figure is about", async () => {
    const space = workspace();
    const csv = (name, from, to) => space.write(name, ['id', ...range(from, to)].join('\n'));
    await space.run('join', csv('a.csv', 1, 81), csv('b.csv', 41, 111), csv('c.csv', 1, 101), '--out', 'o');
    const { url } = await startDashboard(space, '-f', 'o/pipeline.yaml');
    const { page, faults, card } = await open(`${url}#/blockjoin/joined/main/follower`, { width: 390 });
    await shows(card('Leaders'), /leader\s+80\s+80\s+80%\s+leader2\s+70\s+60\s+60%/);
    await shows(card('How far apart matches arrive'), /Matches with leader2,[^]*Found\s*60\b/);
    await shows(card('Findings'), /leader2 holds the join rate down[^]*With each leader: The window/);
    expect(await card('Findings').innerText()).not.toMatch(/With leader2?: The window/);
    expect([await overflowing(page), faults]).toEqual([[], []]);
  });

  test('rejects are counted by cause, and each can be read whole', async () => {
    const both = await bothParties({ leader: { columns: { price: 'int64' }, maxRejectShare: 1 } });
    const long = { id: 'long', price: 'x', note: `${'😀'.repeat(3000)}  ${MARKUP}` };
    await both.leader.produce([{ id: 'good', price: 1, note: '' }]);
    await both.leader.produce([
      long,
      ...range(0, 24).map((each) => ({ id: `id${each}`, price: `  ${each}   €`, note: MARKUP })),
      ...range(0, 3).map(() => ({ id: '', price: 1 })),
    ]);
    const { page, faults, card } = await open(pageOf((await startDashboard(both)).url, both, 'leader'));
    const [rejects, click] = [card('Rejects'), (name) => page.getByRole('button', { name }).click()];
    await shows(rejects, /28\s+All causes\s+25\s+"price" is int64 and cannot hold ….*\s+3\s+its id in "id" is empty/);

    await click('cannot hold');
    await shows(rejects, /1–10 of 25[^]*cannot hold " {2}23 {3}€"/);
    expect(await rejects.locator('pre').first().innerText()).toBe(
      `{"id":"id23","price":"  23   €","note":"${MARKUP}"}`,
    );
    await click('Older');
    await shows(rejects, '11–20 of 25');
    await both.leader.produce([{ id: 'late', price: 'y' }]);
    await shows(rejects, /12–21 of 26\s+Newer\s+Older\s+.*" {2}13 {3}€"/);
    await click('Older');
    await shows(rejects.locator('pre').last(), /😀…$/);

    const [whole] = await Promise.all([page.waitForEvent('popup'), page.getByText('Open the whole record').click()]);
    expect(await whole.locator('body').innerText()).toBe(JSON.stringify(long));
    expect([await page.locator('main img').count(), faults]).toEqual([0, []]);
  });

  test('errors stay text, and it says when its figures are old and no more of the cause than it knows', async () => {
    const both = await bothParties({ blocks: { interval: '100ms' }, leader: { partyId: MARKUP } });
    await Promise.all([both.add('leader', range(0, 3)), both.add('follower', range(0, 3))]);
    const working = both.work().catch(() => {});
    const { url, stop, child } = await startDashboard(both);
    const { page, card, banner, pulse } = await open(pageOf(url, both, 'leader'), { hasClock: true });
    await shows(page.locator('.heading'), `leader (${MARKUP})`);
    await shows(card('Partitions'), /Syncing\s+Joining/);

    await both.leader.abort(`${MARKUP}\u202e`);
    await working;
    await shows(page.locator('.notice'), `Aborted by the leader: ${MARKUP}\\u202e`);
    expect(await card('Partitions').innerText()).toMatch(/Stopped\s+Stopped/);
    expect(await page.locator('main img').count()).toBe(0);

    // By the page's own clock, which stands still but for these ten seconds.
    await page.clock.pauseAt(Date.now() + 5000);
    await Promise.all([page.waitForResponse(/api\/jobs/).then((each) => each.finished()), page.clock.runFor(2100)]);
    child.kill('SIGSTOP');
    await page.clock.runFor(9900);
    await shows(banner, OLD);
    expect(await banner.innerText()).toContain('Either the network is down, or blockjoin ui has stopped');
    await page.clock.resume();
    await page.evaluate('scrollTo(0, 600)');
    expect((await banner.boundingBox()).y).toBeGreaterThan(0);
    expect([await pulse.innerText(), await faintTexts(page)]).toEqual(['Not current', []]);
    child.kill('SIGCONT');
    await shows(pulse, 'Live');

    await page.context().setOffline(true);
    await shows(banner, 'This browser is offline');
    await page.context().setOffline(false);
    await removeJob(both.jobs.leader, { files: true });
    await shows(page.locator('main'), /^No such job/);
    expect([await banner.innerText(), await pulse.innerText()]).toEqual(['', '']);
    await stop();
    await shows(banner, 'No answer from the dashboard');
  });

  test("it shows the new job once the embedded log's folder has been removed", async () => {
    const space = workspace();
    space.write('pipeline.yaml', { name: 'ads', leader: {}, follower: {} });
    await space.run('produce', '--role', 'leader', '--job', 'old', space.write('in.csv', 'id\n1\n'));
    const { page } = await open((await startDashboard(space)).url);
    await shows(page.locator('main'), 'ads / old');
    rmSync(space.path('.blockjoin'), { recursive: true });
    await space.run('produce', '--role', 'leader', '--job', 'new', 'in.csv');
    await shows(page.locator('tbody'), /^ads \/ new/);
    expect(await page.locator('tbody tr').count()).toBe(1);
  });

  describe.skipIf(!canStartBroker)('on Kafka', () => {
    let [secured, proxied]: any[] = [];
    beforeAll(async () => {
      proxied = { name: 'PROXIED', protocol: 'PLAINTEXT', port: await freePort(), advertisedPort: await freePort() };
      secured = await startSecuredBroker(['ann'], {}, [proxied]);
    });
    afterAll(() => secured?.close());

    test('it tells a broker that hangs or is down from its own absence, and recovers', async () => {
      const both = await bothParties({ kafka: secured.admin });
      await both.add('leader', range(0, 3));
      const proxy = await startProxy(proxied);
      const { url } = await startDashboard(both, '--brokers', `localhost:${proxied.advertisedPort}`);
      const { page, banner, pulse } = await open(pageOf(url, both, 'leader'));
      await shows(pulse, 'Live');

      proxy.hang();
      await shows(banner, 'The log is slow to answer');
      expect(await banner.innerText()).toMatch(OLD);
      proxy.down();
      await shows(banner, new RegExp(`The log does not answer[^]*localhost:${proxied.advertisedPort}`));
      expect(await page.locator('h1').innerText()).toContain(both.spec.name);
      await proxy.up();
      await shows(pulse, 'Live');
      expect(await banner.innerText()).toBe('');
    });

    test('it names the right that is missing, and not an empty log', async () => {
      const both = await bothParties({ kafka: secured.admin });
      await both.add('leader', range(0, 3));
      const { brokers, ssl, sasl } = secured.sasl('ann');
      both.write('ann.yaml', { ...both.spec, kafka: { brokers, sasl, ssl: { ca: both.write('ca.pem', ssl.ca) } } });
      const { url } = await startDashboard(both, '-f', 'ann.yaml', '--role', 'leader');
      const { page, banner } = await open(url);
      await shows(banner, new RegExp(`Access denied[^]*topic blockjoin.${both.spec.name}.main.leader`));
      expect(await page.locator('body').innerText()).not.toMatch(/No jobs yet|secret-of/);

      const name = `blockjoin.${both.spec.name}.main.leader.*`;
      await secured.grant('ann', [{ on: 'TOPIC', name, allow: ['READ'] }]);
      await shows(page.locator('tbody'), /It cannot be read[^]*group/);
      await secured.grant('ann', [{ on: 'GROUP', name, allow: ['DESCRIBE'] }]);
      await shows(page.locator('tbody'), 'No worker has run');
    });

    test('a killed worker shows as lost soon after workerTimeout, and as silent to its partner', async () => {
      const both = await bothParties({ kafka: secured.admin, workerTimeout: '4s', blocks: { interval: '100ms' } });
      await Promise.all([both.add('leader', range(0, 20)), both.add('follower', range(0, 20))]);
      void both.work('leader');
      const doomed = both.start('run', '--role', 'follower');
      const { url } = await startDashboard(both);
      const { page, card } = await open(pageOf(url, both, 'follower'));
      await shows(page.locator('.tiles'), /Pairs\s+20\s/);
      // No record moves now, and the heartbeats alone have to show the partner alive.
      const quietMs = (await both.jobs.leader.checkpoint(0)).committedMs + 3000;
      await eventually(async () => {
        const [{ heardAt, isSilent }] = (await statusOf(both.jobs.leader)).partners;
        await page.waitForTimeout(500);
        expect([Date.parse(heardAt) > quietMs, isSilent]).toEqual([true, false]);
      });

      doomed.child.kill('SIGKILL');
      const killedMs = Date.now();
      await both.add('follower', range(20, 30));
      await shows(card('Workers'), 'Lost');
      // The timeout, a refresh, and room for a busy machine. Kafka's own default would take 45 s.
      expect(Date.now() - killedMs).toBeLessThan(20_000);
      await shows(page.locator('.notice'), /No worker is running[^]*was lost/);
      const [, lag] = /([1-9]\d*) offsets? unscanned/.exec(await page.locator('.tiles').innerText());
      expect(await card('Lag').innerText()).toMatch(new RegExp(`Raw\\s*${lag}\\b`));
      expect(await card('Partitions').innerText()).toMatch(/Paused\s+Paused/);

      await page.goto(pageOf(url, both, 'leader'));
      await shows(page.locator('.notice'), 'The follower is silent');
      expect(await both.run('explain', '--role', 'leader')).toContain('Nothing has come from the follower since');
      const [, since] = /from the follower since (.*) UTC/.exec(await page.locator('.notice').innerText());
      expect(Math.abs(Date.parse(`${since}Z`) - killedMs)).toBeLessThan(15_000);
      const { history } = await (await fetch(pageOf(url, both, 'follower').replace('#', 'api/jobs'))).json();
      expect(history.lag.slice(-3)).toEqual([null, null, Number(lag)]);

      void both.work('follower');
      await page.locator('.notice').waitFor({ state: 'detached', timeout: 60_000 });
    });
  });
});

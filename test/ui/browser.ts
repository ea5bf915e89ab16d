import { existsSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { eventually } from '../support/pipelines.ts';

const executablePath = [process.env.CHROMIUM, '/usr/bin/chromium', '/usr/bin/google-chrome'].find(
  (path) => path && existsSync(path),
);
export const hasBrowser = executablePath !== undefined;
if (!hasBrowser) {
  const missing = 'There is no Chromium. Install it, or name its program in CHROMIUM.';
  if (process.env.CI === 'true') throw new Error(missing);
  console.warn(`Skipping the dashboard's browser tests. ${missing}`);
}

/** Starts one browser for the tests of a `describe`, and returns what opens a page in it. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser.close());

  return async (url, { width = 1440, height = 900, hasClock = false } = {}) => {
    // Far from UTC, so that a local time shows.
    const page = await browser.newPage({ viewport: { width, height }, timezoneId: 'Asia/Tokyo' });
    onTestFinished(() => page.close());
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
    if (hasClock) await page.clock.install();
    await page.goto(url);
    return {
      page,
      faults,
      card: (name) => page.getByRole('region', { name }),
      banner: page.getByRole('alert'),
      pulse: page.locator('#pulse'),
    };
  };
}

export async function shows(locator, text) {
  await eventually(async () => {
    const found = await locator.innerText();
    // Asking a browser costs more than most checks do.
    if (!(typeof text === 'string' ? found.includes(text) : text.test(found))) await locator.page().waitForTimeout(200);
    expect(found).toMatch(text);
  });
}

/** The colours of a chart's solid pixels. */
export const coloursIn = (card) =>
  card.locator('canvas').evaluate((canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const solid = new Set(new Uint32Array(data.buffer).filter((pixel) => pixel >>> 24 === 255));
    return [...solid].map((pixel) => [0, 8, 16].map((shift) => (pixel >> shift) & 255).join());
  });

/** The texts whose contrast is below the 4.5:1 of WCAG AA, in either theme. */
export async function faintTexts(page) {
  const inTheme = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate(() => {
      const paint = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
      const luminanceAfter = (colours, opacity = 1) => {
        paint.globalAlpha = opacity;
        for (const fillStyle of colours) Object.assign(paint, { fillStyle }).fillRect(0, 0, 1, 1);
        const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((byte) =>
          byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
        );
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
      };
      const hasText = (element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
      return [...document.body.querySelectorAll('*')].filter(hasText).flatMap((element) => {
        const styles = [];
        for (let each = element; each; each = each.parentElement) styles.unshift(getComputedStyle(each));
        const behind = luminanceAfter(styles.map(({ backgroundColor }) => backgroundColor));
        const ink = luminanceAfter(
          [styles.at(-1).color],
          styles.reduce((all, { opacity }) => all * opacity, 1),
        );
        const ratio = Math.max(ink / behind, behind / ink);
        return ratio < 4.5 ? `${element.textContent}: ${ratio.toFixed(1)}` : [];
      });
    });
  };
  return [...(await inTheme('dark')), ...(await inTheme('light'))];
}

/** What has to be scrolled sideways. */
export const overflowing = (page) =>
  page.$$eval('html, .scroll, .card, pre', (all) =>
    all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent.slice(0, 80)),
  );

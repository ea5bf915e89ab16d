import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { moment } from '../../reports/words.ts';
import { Empty, type Tone } from './parts.tsx';

export interface Line {
  readonly label: string;
  readonly tone: Tone;
  readonly values: readonly (number | null)[];
}

/** Lines against times, or bars against labels. */
export type Plotted = { readonly lines: readonly Line[] } & (
  | { readonly timesMs: readonly number[] }
  | { readonly labels: readonly string[] }
);

const HEIGHT = 160;
const FONT = '11px system-ui, sans-serif';
const darkScheme = matchMedia('(prefers-color-scheme: dark)');

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const asCount = (value: number): string => compact.format(value);

/** A canvas knows nothing of style sheets, so it is given the theme's colours each time it draws. */
function colour(name: string, alpha = ''): () => string {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`) + alpha;
}

interface Scale {
  readonly format?: (value: number) => string;
  /** The top of the axis, where the values have a limit. */
  readonly top?: number;
}

/** @param plotted Or why there is nothing to plot. */
export function Chart({ plotted, ...scale }: Scale & { readonly plotted: Plotted | string }): VNode {
  if (typeof plotted === 'string') return <Empty text={plotted} />;
  // Other labels take a new plot.
  const shape = JSON.stringify(['labels' in plotted && plotted.labels, plotted.lines.map(({ label }) => label)]);
  return <Plot key={shape} plotted={plotted} {...scale} />;
}

/** One uPlot chart, which follows its data, its width and the theme. */
function Plot({ plotted, ...scale }: Scale & { readonly plotted: Plotted }): VNode {
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<uPlot | null>(null)];
  const xs = 'labels' in plotted ? plotted.labels.map((_, at) => at) : plotted.timesMs;
  const data: uPlot.AlignedData = [[...xs], ...plotted.lines.map(({ values }) => [...values])];

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const size = () => ({ width: element.clientWidth, height: HEIGHT });
    const made = (plot.current = new uPlot({ ...size(), ...optionsOf(plotted, scale) }, data, element));
    const [resizing, redraw] = [new ResizeObserver(() => made.setSize(size())), () => made.redraw(false)];
    resizing.observe(element);
    darkScheme.addEventListener('change', redraw);
    return () => {
      darkScheme.removeEventListener('change', redraw);
      resizing.disconnect();
      made.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(data), [plotted]);
  return <div class="chart" ref={box} />;
}

function optionsOf(plotted: Plotted, { format = asCount, top }: Scale): Omit<uPlot.Options, 'width' | 'height'> {
  const { lines } = plotted;
  const labels = 'labels' in plotted ? plotted.labels : undefined;
  const axis = { font: FONT, stroke: colour('muted'), ticks: { show: false }, gap: 4 };
  const x = labels ? labelledX(labels) : timedX();

  /** The legend gives the value under the pointer, and otherwise the last of a line or the sum of the bars. */
  const value: uPlot.Series.Value = (plot, pointed: number | null, series, index) => {
    const values = [...plot.data[series]];
    const atRest = labels ? values.reduce<number>((sum, each) => sum + (each ?? 0), 0) : values.at(-1);
    const shown = index === null ? atRest : pointed;
    return typeof shown === 'number' ? format(shown) : '–';
  };
  const line = ({ label, tone }: Line): uPlot.Series => {
    // A dot marks the present, which after a gap has no line to it.
    const points = { show: false, filter: (plot: uPlot) => [plot.data[0].length - 1], size: 6, fill: colour(tone) };
    return { label, value, points, stroke: colour(tone), fill: colour(tone, '1c'), width: 1.75 };
  };
  const bars = ({ label, tone }: Line, at: number): uPlot.Series => {
    // Two series stand side by side, one on each side of their label.
    const paths = uPlot.paths.bars?.({
      size: [0.8 / lines.length, 36],
      align: lines.length === 1 ? 0 : at === 0 ? -1 : 1,
    });
    return { label, value, paths, fill: colour(tone), width: 0, points: { show: false } };
  };

  return {
    ms: 1,
    tzDate: (ms) => uPlot.tzDate(new Date(ms), 'Etc/UTC'),
    padding: [8, 10, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: !labels }, sync: labels ? undefined : { key: 'time' } },
    legend: { markers: { width: 0, fill: (_, index) => (index > 0 ? `var(--${lines[index - 1].tone})` : 'none') } },
    scales: { x: x.scale, y: { range: (_, __, max) => [0, top ?? Math.max(1, max * 1.1)] } },
    axes: [
      { ...axis, ...x.axis, size: 26, gap: 7, grid: { show: false } },
      { ...axis, size: 42, grid: { stroke: colour('line'), width: 1 }, values: (_, ys) => ys.map(format) },
    ],
    series: [x.series, ...lines.map(labels ? bars : line)],
  };
}

interface AxisX {
  readonly scale: uPlot.Scale;
  readonly axis: uPlot.Axis;
  readonly series: uPlot.Series;
}

const DAY_MS = 86_400_000;

function timedX(): AxisX {
  const tick = (ms: number, stepMs: number): string =>
    stepMs >= DAY_MS ? moment(ms).slice(5, 10) : moment(ms).slice(11, stepMs < 60_000 ? 19 : 16);
  return {
    scale: { time: true },
    axis: {
      // Where ticks would be a minute or more apart, the labels lose their seconds and need less room.
      space: (_, __, fromMs, toMs, width) => ((width * 30_000) / (toMs - fromMs) < 40 ? 40 : 72),
      filter: (_, ticks) => ticks.map((ms) => (ms % 1000 === 0 ? ms : null)),
      values: (_, ticks: (number | null)[], __, ___, stepMs) => ticks.map((ms) => ms && tick(ms, stepMs)),
    },
    series: { label: 'At', value: (plot, ms, _, index) => moment(index === null ? (plot.scales.x.max ?? 0) : ms) },
  };
}

function labelledX(labels: readonly string[]): AxisX {
  return {
    scale: { time: false, range: [-0.5, labels.length - 0.5] },
    axis: { space: 36, incrs: [1, 2, 4, 8], values: (_, ticks) => ticks.map((at) => labels[at]) },
    series: { label: 'Up to', value: (_, at, __, index) => (index === null ? 'any distance' : labels[at]) },
  };
}

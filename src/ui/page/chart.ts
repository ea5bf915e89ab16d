import { element, empty, fill, type Tone } from './elements.ts';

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

/** One uPlot chart, which follows its data, its width and the theme. */
export class Chart {
  readonly element = element('div', 'chart');
  #plot: uPlot | undefined;
  /** The labels that the plot was made with. Others take a new plot. */
  #shape = '';

  /**
   * @param signal Frees the chart.
   * @param top The top of the axis, where the values have a limit.
   */
  constructor(
    signal: AbortSignal,
    private readonly format = asCount,
    private readonly top?: number,
  ) {
    const resizing = new ResizeObserver(() => this.#plot?.setSize(this.#size));
    resizing.observe(this.element);
    darkScheme.addEventListener('change', () => this.#plot?.redraw(false), { signal });
    signal.addEventListener('abort', () => {
      resizing.disconnect();
      this.#clear();
    });
  }

  /** @param plotted Or why there is nothing to plot. */
  show(plotted: Plotted | string): void {
    if (typeof plotted === 'string') {
      this.#clear();
      fill(this.element, empty(plotted));
      return;
    }
    const labels = 'labels' in plotted ? plotted.labels : undefined;
    const xs = 'labels' in plotted ? plotted.labels.map((_, at) => at) : plotted.timesMs;
    const data: uPlot.AlignedData = [[...xs], ...plotted.lines.map(({ values }) => [...values])];
    const shape = JSON.stringify([labels, plotted.lines.map(({ label }) => label)]);
    if (this.#plot && shape === this.#shape) {
      this.#plot.setData(data);
      return;
    }
    this.#clear();
    this.element.replaceChildren();
    this.#plot = new uPlot(this.#options(plotted.lines, labels), data, this.element);
    this.#shape = shape;
  }

  get #size(): { width: number; height: number } {
    return { width: this.element.clientWidth, height: HEIGHT };
  }

  #clear(): void {
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  #options(lines: readonly Line[], labels: readonly string[] | undefined): uPlot.Options {
    const axis = { font: FONT, stroke: colour('muted'), ticks: { show: false }, gap: 4 };
    const x = labels ? labelledX(labels) : timedX();
    return {
      ...this.#size,
      ms: 1,
      padding: [8, 10, 0, 0],
      cursor: { y: false, drag: { x: false }, points: { show: !labels }, sync: labels ? undefined : { key: 'time' } },
      legend: { markers: { width: 0, fill: (_, index) => (index > 0 ? `var(--${lines[index - 1].tone})` : 'none') } },
      scales: { x: x.scale, y: { range: (_, __, max) => [0, this.top ?? Math.max(1, max * 1.1)] } },
      axes: [
        { ...axis, ...x.axis, size: 26, gap: 7, grid: { show: false } },
        { ...axis, size: 42, grid: { stroke: colour('line'), width: 1 }, values: (_, ys) => ys.map(this.format) },
      ],
      series: [x.series, ...lines.map((line, at) => (labels ? this.#bars(line, at, lines.length) : this.#line(line)))],
    };
  }

  #line({ label, tone }: Line): uPlot.Series {
    const value = this.#legend((values) => values.at(-1) ?? null);
    return { label, value, stroke: colour(tone), fill: colour(tone, '1c'), width: 1.75, points: { show: false } };
  }

  #bars({ label, tone }: Line, at: number, count: number): uPlot.Series {
    const value = this.#legend((values) => values.reduce<number>((sum, each) => sum + (each ?? 0), 0));
    // Two series stand side by side, one on each side of their label.
    const paths = uPlot.paths.bars?.({ size: [0.8 / count, 36], align: count === 1 ? 0 : at === 0 ? -1 : 1 });
    return { label, value, paths, fill: colour(tone), width: 0, points: { show: false } };
  }

  /** The legend gives the value under the pointer, and `atRest` while the pointer is elsewhere. */
  #legend(atRest: (values: (number | null | undefined)[]) => number | null): uPlot.Series.Value {
    return (plot, pointed: number | null, series, index) => {
      const value = index === null ? atRest([...plot.data[series]]) : pointed;
      return value === null ? '–' : this.format(value);
    };
  }
}

interface AxisX {
  readonly scale: uPlot.Scale;
  readonly axis: uPlot.Axis;
  readonly series: uPlot.Series;
}

const DAY_MS = 86_400_000;

function timedX(): AxisX {
  const tick = (ms: number, stepMs: number): string =>
    stepMs >= DAY_MS
      ? new Date(ms).toLocaleDateString('en', { month: 'short', day: 'numeric' })
      : new Date(ms).toTimeString().slice(0, stepMs < 60_000 ? 8 : 5);
  const moment = (ms: number): string =>
    new Date(ms).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' });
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

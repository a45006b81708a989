import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';

export const HAILER = 'Hailer';

/** Less is better for every figure. */
export interface Figure {
  readonly name: string;
  readonly unit: string;
  /** Hailer's upper limit: a number, or the contender that it must not exceed. */
  target?: number | string;
  /** Drawn in the chart. */
  readonly headline?: boolean;
  readonly values: Record<string, number>;
  /** Each trial, where the value sums up several. */
  readonly samples: Record<string, readonly number[]>;
}

export interface PartResult {
  readonly part: string;
  readonly date: string;
  readonly machine: string;
  readonly quick: boolean;
  readonly figures: Figure[];
  readonly errors: string[];
  seconds: number;
}

export type FigureKey = Pick<Figure, 'name' | 'unit' | 'target' | 'headline'>;

export function newResult(part: string, quick: boolean): PartResult {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Linux ${release()}, Node ${process.version}`;
  return { part, date: new Date().toISOString(), machine, quick, figures: [], errors: [], seconds: 0 };
}

export function record(
  result: PartResult,
  who: string,
  key: FigureKey,
  value: number,
  samples?: readonly number[],
): void {
  let figure = result.figures.find(({ name }) => name === key.name);
  if (!figure) {
    figure = { ...key, values: {}, samples: {} };
    result.figures.push(figure);
  }
  figure.values[who] = value;
  if (samples) figure.samples[who] = samples.map(round);
  console.error(`  ${who}: ${key.name}: ${quantity(value, key.unit)}`);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

function round(value: number): number {
  return Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

export function quantity(value: number, unit: string): string {
  return `${round(value).toLocaleString('en')} ${unit}`.trim();
}

export function limitOf({ target, values }: Figure): number | undefined {
  return typeof target === 'string' ? values[target] : target;
}

export function isMissed(figure: Figure): boolean {
  const [limit, value] = [limitOf(figure), figure.values[HAILER]];
  return limit !== undefined && value !== undefined && !(value <= limit);
}

/** A Markdown table. A peer's figure is followed by its ratio to Hailer's. */
export function table({ part, figures, errors, seconds }: PartResult): string {
  const contenders = [...new Set([HAILER, ...figures.flatMap(({ values }) => Object.keys(values))])];
  const cell = ({ values, unit }: Figure, who: string): string => {
    const [value, ours] = [values[who], values[HAILER]];
    if (value === undefined) return '';
    return quantity(value, unit) + (who !== HAILER && ours && value > 0 ? ` (${round(value / ours)}x)` : '');
  };
  const verdict = (figure: Figure): string => {
    const limit = limitOf(figure);
    if (limit === undefined || figure.values[HAILER] === undefined) return '';
    return `${quantity(limit, figure.unit)}: ${isMissed(figure) ? 'MISSED' : 'met'}`;
  };
  const rows = [
    [`${part} (${Math.round(seconds)} s)`, ...contenders, 'Target'],
    ['-', ...contenders.map(() => '-'), '-'],
    ...figures.map((figure) => [figure.name, ...contenders.map((who) => cell(figure, who)), verdict(figure)]),
  ];
  const pad = (text: string, column: number): string =>
    text.padEnd(Math.max(...rows.map((row) => row[column]?.length ?? 0)), text === '-' ? '-' : ' ');
  return [
    ...rows.map((row) => `| ${row.map(pad).join(' | ')} |`),
    ...errors.map((error) => `FAILED: ${error}`),
  ].join('\n');
}

/** Replaces these parts in a JSON file, keeps its other parts, and returns them all. */
export function save(file: string, results: readonly PartResult[]): PartResult[] {
  const earlier: PartResult[] = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];
  const merged = [...new Map([...earlier, ...results].map((result) => [result.part, result])).values()];
  writeFileSync(file, `${JSON.stringify(merged, undefined, 1)}\n`);
  return merged;
}

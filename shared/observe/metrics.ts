import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

export type Sample<Label extends string> = readonly [labels: Readonly<Record<Label, string>>, value: number];

export interface MetricSpec<Label extends string> {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly Label[];
}

/** Reads the series at each scrape, so that they cost nothing in between and vanish with their objects. */
export type Collect<Label extends string> = () => Iterable<Sample<Label>> | Promise<Iterable<Sample<Label>>>;

export type Observe<Label extends string> = (labels: Readonly<Record<Label, string>>, value: number) => void;

/** The only user of prom-client. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #collected: (Gauge | Counter)[] = [];
  #scrape: Promise<string> | undefined;

  get contentType(): string {
    return this.#registry.contentType;
  }

  gauge<Label extends string = never>(spec: MetricSpec<Label>, collect: Collect<Label>): void {
    this.#register(Gauge, spec, collect);
  }

  /** `collect` yields running totals. */
  counter<Label extends string = never>(spec: MetricSpec<Label>, collect: Collect<Label>): void {
    this.#register(Counter, spec, collect);
  }

  histogram<Label extends string = never>(spec: MetricSpec<Label>, buckets: number[]): Observe<Label> {
    const histogram = new Histogram<string>({ ...spec, buckets, registers: [this.#registry] });
    return (labels, value) => histogram.observe(labels, value);
  }

  /** CPU, memory, descriptors and the event loop. */
  includeProcess(): void {
    // The default of 10 ms would wake an idle daemon a hundred times a second.
    collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 250 });
  }

  /** Scrapes that overlap share one result, since they would otherwise fill the same series twice. */
  render(): Promise<string> {
    this.#scrape ??= this.#registry.metrics().finally(() => {
      for (const metric of this.#collected) metric.reset();
      this.#scrape = undefined;
    });
    return this.#scrape;
  }

  #register<Label extends string>(
    Type: typeof Gauge | typeof Counter,
    spec: MetricSpec<Label>,
    collect: Collect<Label>,
  ): void {
    const fill = async (): Promise<void> => {
      for (const [labels, value] of await collect()) metric.inc(labels, value);
    };
    const metric: Gauge | Counter = new Type<string>({ ...spec, registers: [this.#registry], collect: fill });
    this.#collected.push(metric);
  }
}

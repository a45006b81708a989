import { Lab, type LabOptions } from '../lab/harness/lab.ts';
import { type Balancer, hailer, metallb } from './balancers.ts';
import { type FigureKey, median, newResult, type PartResult, record } from './results.ts';

export interface RunOptions {
  readonly quick?: boolean;
  /** The folder of MetalLB's `controller` and `speaker`. */
  readonly metallb?: string;
}

export type Part = (run: Run) => Promise<void>;

/** What one part of the benchmark works with. */
export class Run {
  readonly quick: boolean;
  /** Hailer comes first. */
  readonly balancers: readonly ((lab: Lab) => Balancer)[];
  readonly #result: PartResult;

  private constructor(name: string, { quick = false, metallb: folder }: RunOptions) {
    this.quick = quick;
    this.balancers = folder ? [hailer, (lab) => metallb(lab, folder)] : [hailer];
    this.#result = newResult(name, quick);
  }

  static async part(name: string, part: Part, options: RunOptions): Promise<PartResult> {
    console.error(`${name}:`);
    const run = new Run(name, options);
    const startedMs = performance.now();
    await part(run);
    run.#result.seconds = Math.round((performance.now() - startedMs) / 1000);
    return run.#result;
  }

  record(who: { readonly name: string }, key: FigureKey, value: number): void {
    record(this.#result, who.name, key, value);
  }

  recordMedian(who: { readonly name: string }, key: FigureKey, samples: readonly number[]): void {
    record(this.#result, who.name, key, median(samples), samples);
  }

  /** Measures in a fresh lab where no load balancer runs yet. A failure is noted, and the benchmark goes on. */
  async inLab(options: LabOptions, measure: (lab: Lab) => Promise<void>): Promise<void> {
    const lab = new Lab({ hailer: false, ...options });
    await this.attempt(lab, async () => {
      await lab.start();
      await measure(lab);
    });
    await lab.stop();
  }

  async attempt(lab: Lab, measure: () => Promise<void>): Promise<void> {
    try {
      await measure();
    } catch (error) {
      console.error(lab.logs(20), '\n', error);
      this.#result.errors.push(error instanceof Error ? error.message : String(error));
    }
  }
}

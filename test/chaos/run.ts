// Plays rounds of faults and edits. After each, the cluster must settle, and the observer judges it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { persist } from './faults/fault.ts';
import type { Violation } from './observer/cluster.ts';
import { type Outage, summarize } from './observer/delivery.ts';
import { Observer } from './observer/observer.ts';
import { leaks, type Trend } from './observer/usage.ts';
import { type RoundPlan, type ScheduleOptions, schedule } from './schedule.ts';
import { Site } from './site.ts';

export interface ChaosOptions extends ScheduleOptions {
  /** No round starts after this long, or after this many. */
  readonly durationMs?: number;
  readonly rounds?: number;
  /** Nor once this is aborted. */
  readonly signal?: AbortSignal;
  /** Default: true. */
  readonly hostRules?: boolean;
  /** The folder for a file about each round with a violation. Without one, the first is printed and ends the run. */
  readonly evidence?: string;
  readonly print: (line: string) => void;
}

export interface Outcome {
  readonly rounds: number;
  readonly minutes: number;
  /** How many faults and edits there were, by kind. */
  readonly counts: ReadonlyMap<string, number>;
  readonly totals: Observer['totals'] & { readonly versions: number };
  readonly slowestSettlingMs: number;
  readonly trends: readonly Trend[];
  readonly outages: readonly Outage[];
  readonly violations: readonly (Violation & { readonly round: number })[];
}

const MOST_LOG_LINES = 300;
/** One may be a race in the harness, and the next round then judges both. */
const MOST_LAB_ERRORS = 3;

const PROMISES = [
  'no address has two unrelated holders',
  "a Service's address changes only when it is made invalid",
  'on a connected segment, one node answers for an address',
  'an address moves only when it must',
  'losing the API server changes nothing on the wire, and failover still works',
  'only nodes with a usable pod announce',
  'nothing fails silently',
  'a bad object disables only itself',
  'announced means delivered',
  'with host rules, a planned move breaks no connection',
];

export function describeViolation({ promise, message }: Violation): string {
  return `${typeof promise === 'number' ? `Promise ${promise} (${PROMISES[promise - 1]})` : promise}: ${message}`;
}

export async function runChaos(options: ChaosOptions): Promise<Outcome> {
  const site = new Site({ hostRules: options.hostRules ?? true, plain: options.brief ?? false });
  let observer: Observer | undefined;
  try {
    await site.start();
    const lookouts = [await site.lab.addHost('lookout')];
    if (site.second) lookouts.push(await site.lab.addHost('lookout2', site.second.segment));
    observer = new Observer(site, lookouts);
    await observer.begin();
    return await new Run(site, observer, options).play();
  } catch (error) {
    options.print(site.lab.logs());
    throw error;
  } finally {
    observer?.close();
    await site.lab.stop();
  }
}

class Run {
  readonly #site: Site;
  readonly #observer: Observer;
  readonly #options: ChaosOptions;
  readonly #counts = new Map<string, number>();
  /** What was printed, by round. */
  readonly #journal: string[][] = [];
  readonly #violations: Outcome['violations'][number][] = [];
  #slowestSettlingMs = 0;
  #roundStartMs = 0;

  constructor(site: Site, observer: Observer, options: ChaosOptions) {
    this.#site = site;
    this.#observer = observer;
    this.#options = options;
  }

  async play(): Promise<Outcome> {
    const { evidence, signal, durationMs = Infinity, rounds = Infinity } = this.#options;
    const { violations, outages, totals, store } = this.#observer;
    const startMs = Date.now();
    for (const plan of schedule(this.#options)) {
      this.#report();
      if (signal?.aborted || (!evidence && this.#violations.length > 0)) break;
      if (this.#violations.filter(({ promise }) => promise === 'the lab works').length >= MOST_LAB_ERRORS)
        break;
      if (this.#journal.length >= rounds || Date.now() - startMs >= durationMs) break;
      await this.#playRound(plan).catch((error) =>
        violations.push({ promise: 'the lab works', message: error.stack }),
      );
    }
    const trends = this.#observer.trends();
    return {
      rounds: this.#journal.length,
      minutes: (Date.now() - startMs) / 60_000,
      counts: this.#counts,
      totals: { ...totals, versions: store.revision },
      slowestSettlingMs: this.#slowestSettlingMs,
      trends,
      outages,
      violations: [
        ...this.#violations,
        ...leaks(trends).map((leak) => ({ ...leak, round: this.#journal.length })),
      ],
    };
  }

  async #playRound({ faults, edits }: RoundPlan): Promise<void> {
    this.#roundStartMs = Date.now();
    this.#journal.push([]);
    this.#say(`Round ${this.#journal.length}`);
    const inject = async (fault: RoundPlan['faults'][number]): Promise<void> => {
      await sleep(fault.atMs);
      this.#say(`  FAULT ${fault.kind}: ${fault.description}`, fault.kind);
      await fault.run(this.#site, this.#observer.logFor(fault.kind, fault.segment));
      this.#say(`  over: ${fault.kind}`);
    };
    const edit = async (): Promise<void> => {
      for (const { kind, description, pauseMs, run } of edits) {
        await sleep(pauseMs);
        await persist(() => run(this.#site.lab));
        this.#say(`  ${description}`, kind);
      }
    };
    const played = [...faults.map(inject), edit()];
    await Promise.allSettled(played);
    await Promise.all(played);
    const healedMs = Date.now();
    const known = this.#observer.outages.length;
    const awaited = await this.#observer.endRound();
    const tookMs = Date.now() - healedMs;
    this.#slowestSettlingMs = Math.max(this.#slowestSettlingMs, tookMs);
    this.#say(
      `  judged after ${(tookMs / 1000).toFixed(1)} s${awaited ? `; last to settle: ${awaited}` : ''}`,
    );
    for (const { longest } of summarize(this.#observer.outages.slice(known)))
      this.#say(`  ${longest.cause}: ${longest.description}`);
  }

  #say(text: string, kind?: string): void {
    if (kind) this.#counts.set(kind, (this.#counts.get(kind) ?? 0) + 1);
    const line = `${new Date().toISOString().slice(11, 23)} ${text}`;
    this.#journal.at(-1)?.push(line);
    this.#options.print(line);
  }

  #report(): void {
    const { seed, brief, focus = [], evidence, print } = this.#options;
    const round = this.#journal.length;
    const fresh = this.#observer.violations.splice(0);
    if (fresh.length === 0) return;
    this.#violations.push(...fresh.map((violation) => ({ ...violation, round })));
    const flags = [
      `--seed ${seed} --rounds ${round}`,
      ...(brief ? ['--brief'] : []),
      ...focus.map((kind) => `--focus "${kind}"`),
      ...(this.#site.hostRules ? [] : ['--no-host-rules']),
    ];
    const verdicts = fresh.map((violation) => `VIOLATION ${describeViolation(violation)}`).join('\n');
    const logs = this.#site.logsSince(this.#roundStartMs);
    const story = [
      `The daemons' logs:\n${(evidence ? logs : logs.slice(-MOST_LOG_LINES)).join('\n')}`,
      `The last rounds:\n${this.#journal.slice(-2).flat().join('\n')}`,
      verdicts,
      `To play the same faults again: npm run chaos -- ${flags.join(' ')}\n`,
    ].join('\n\n');
    if (evidence) {
      const file = join(evidence, `seed-${seed}-round-${round}.txt`);
      mkdirSync(evidence, { recursive: true });
      writeFileSync(file, story);
      print(`${verdicts}\nThe evidence is in ${file}`);
    } else print(story);
  }
}

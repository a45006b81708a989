import { ANNOUNCED_CONDITION } from '../../shared/api/names.ts';
import type { ServiceView } from '../../shared/api/service.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import type { Allocation } from '../../shared/plan/allocation/decision.ts';
import { judgeAnnouncement, PENDING } from '../../shared/plan/announcement.ts';
import type { Planner } from '../../shared/plan/planner.ts';
import type { Context } from '../context.ts';
import { Debounce } from '../debounce.ts';
import { nextStep } from './conditions.ts';
import type { Reconciler } from './reconciler.ts';
import { allocationEvents, recordEvents } from './service-events.ts';
import { conditionOf, type StatusChange, statusPatch, statusTarget } from './status.ts';

export interface ConditionSources {
  readonly reconciler: Reconciler;
  planner(): Planner;
  /** True while addresses are being written, or decisions are about to change. */
  mustWait(): boolean;
}

const RATE = { perSecond: 100, burst: 100, concurrency: 4 };
const TICK_MS = 50;
/** Bounds the time for which a change that concerns every Service holds the event loop. */
const MAX_QUEUED = 500;
const RETRY_MS = 2000;

/** Writes what moves no address: the two conditions and the pool's annotation. It runs behind the addresses. */
export class ConditionWriter {
  readonly #context: Context;
  readonly #sources: ConditionSources;
  readonly #queue = new WorkQueue(RATE, (key: string) => this.#update(key));
  readonly #tick = new Debounce(TICK_MS, () => this.#release());
  readonly #dueAtMs = new Map<string, number>();
  readonly #differsSinceMs = new Map<string, number>();
  #confirmedAtMs = Number.NEGATIVE_INFINITY;

  constructor(context: Context, sources: ConditionSources) {
    this.#context = context;
    this.#sources = sources;
  }

  add(key: string, dueAtMs = 0): void {
    this.#dueAtMs.set(key, Math.min(dueAtMs, this.#dueAtMs.get(key) ?? dueAtMs));
    this.#tick.request();
  }

  /** The Service is gone or has other addresses, so what was seen of it no longer counts. */
  forget(key: string): void {
    this.#differsSinceMs.delete(key);
  }

  noteConfirmation(): void {
    this.#confirmedAtMs = performance.now();
  }

  stop(): void {
    this.#tick.stop();
    this.#queue.stop();
  }

  #mustWait(): boolean {
    return this.#sources.mustWait() || !this.#context.mayWrite();
  }

  #release(): void {
    const nowMs = performance.now();
    for (const [key, dueAtMs] of this.#mustWait() ? [] : this.#dueAtMs) {
      if (this.#queue.size >= MAX_QUEUED) break;
      if (dueAtMs <= nowMs && this.#dueAtMs.delete(key)) this.#queue.add(key);
    }
    if (this.#dueAtMs.size > 0) this.#tick.request();
  }

  async #update(key: string): Promise<Outcome> {
    if (this.#mustWait()) {
      this.add(key);
      return 'idle';
    }
    const { reconciler, planner } = this.#sources;
    const nowMs = performance.now();
    const service = this.#context.store.services.get(key);
    const allocation = reconciler.verdict(key, nowMs);
    const sinceMs = this.#differsSinceMs.get(key) ?? nowMs;
    this.#differsSinceMs.delete(key);
    if (!service || !allocation) return 'idle';

    const step = nextStep(service, allocation, judgeAnnouncement(planner(), service), {
      differedMs: nowMs - sinceMs,
      sinceConfirmationMs: nowMs - this.#confirmedAtMs,
    });
    if (step.kind === 'none') return 'idle';
    if (step.kind === 'write') return this.#write(service, allocation, step.change, sinceMs);
    this.#differsSinceMs.set(key, sinceMs);
    this.add(key, nowMs + step.ms);
    return 'idle';
  }

  async #write(
    service: ServiceView,
    allocation: Allocation,
    change: StatusChange,
    sinceMs: number,
  ): Promise<Outcome> {
    const { client, failed } = this.#context;
    const result = await client.strategicPatch(
      statusTarget(service),
      statusPatch(service, change, Date.now()),
    );
    if (!result.ok) {
      const { status } = result.error;
      if (status === 404) return 'done';
      this.#differsSinceMs.set(service.key, sinceMs);
      this.add(service.key, performance.now() + RETRY_MS);
      if (status !== 409) failed(`the conditions of Service ${service.key}`, result.error);
      return 'done';
    }

    const events = change.allocated ? allocationEvents(service, allocation) : [];
    const { announced } = change;
    const isFault =
      announced?.status === 'False' && service.addresses.length > 0 && announced.reason !== PENDING;
    if (isFault && announced.reason !== conditionOf(service, ANNOUNCED_CONDITION)?.reason) {
      events.push({ type: 'Warning', reason: announced.reason, message: announced.message });
    }
    recordEvents(this.#context, service, events);
    return 'done';
  }
}

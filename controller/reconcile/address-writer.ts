import type { ApiError, KubeClient } from '../../shared/kube/client.ts';
import type { AddressWrite, Reconciler, WriteOutcome } from './reconciler.ts';
import { addressChange, statusPatch, statusTarget } from './status.ts';

export interface AddressWriterOptions {
  readonly client: Pick<KubeClient, 'strategicPatch'>;
  readonly reconciler: Reconciler;
  /** Puts the reconciler's intents on the Lease. False when the Lease is lost. */
  record(): Promise<boolean>;
  /** True while the reconciler's inputs are about to change. */
  isPaused(): boolean;
  onFailure(write: AddressWrite, error: ApiError): void;
}

const BATCH = 128;
const IN_FLIGHT = 12;

function outcomeOf({ status }: ApiError): WriteOutcome {
  if (status === 409 || status === 404) return 'spent';
  // After a timeout or a 5xx, the API server may still be at work on it.
  return status >= 400 && status < 500 && status !== 408 ? 'refused' : 'unknown';
}

/** Records each batch of address writes on the Lease, then sends it. One batch is recorded while the last is sent. */
export class AddressWriter {
  readonly #options: AddressWriterOptions;
  readonly #recorded: AddressWrite[] = [];
  #recording = false;
  #inFlight = 0;
  #soon: NodeJS.Immediate | undefined;
  #later: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(options: AddressWriterOptions) {
    this.#options = options;
  }

  /** Whether so many addresses are waiting that other writes should stand back. */
  get busy(): boolean {
    return this.#recorded.length > 0;
  }

  /** To be called after anything was told to the reconciler. */
  wake(): void {
    if (!this.#stopped) this.#soon ??= setImmediate(() => this.#plan());
  }

  stop(): void {
    this.#stopped = true;
    clearImmediate(this.#soon);
    clearTimeout(this.#later);
  }

  #plan(): void {
    const { reconciler, isPaused } = this.#options;
    this.#soon = undefined;
    clearTimeout(this.#later);
    if (this.#recording || this.#recorded.length > BATCH / 2 || isPaused()) return;

    const writes = reconciler.plan(BATCH, performance.now());
    if (writes.length > 0) void this.#record(writes);
    else if (reconciler.hasWork) this.wake();
    else if (Number.isFinite(reconciler.wakeAtMs)) {
      this.#later = setTimeout(
        () => this.wake(),
        Math.max(0, Math.ceil(reconciler.wakeAtMs - performance.now())),
      );
    }
  }

  async #record(writes: readonly AddressWrite[]): Promise<void> {
    this.#recording = true;
    if (!(await this.#options.record())) return;
    this.#recording = false;
    this.#recorded.push(...writes);
    this.#send();
  }

  #send(): void {
    while (!this.#stopped && this.#inFlight < IN_FLIGHT) {
      const write = this.#recorded.shift();
      if (!write) break;
      if (this.#options.reconciler.isCurrent(write)) void this.#write(write);
    }
    this.wake();
  }

  async #write(write: AddressWrite): Promise<void> {
    const { client, reconciler, onFailure } = this.#options;
    const { service, allocation, supersedes } = write;
    const patch = statusPatch(service, addressChange(service, allocation), Date.now(), supersedes);
    this.#inFlight++;
    const result = await client.strategicPatch(statusTarget(service), patch);
    this.#inFlight--;

    let outcome = result.ok ? 'spent' : outcomeOf(result.error);
    // A patch that changed nothing leaves the version in place, and with it the write that it was to supersede.
    if (result.ok && result.value.metadata.resourceVersion === service.resourceVersion) outcome = 'unknown';
    reconciler.finished(write, outcome, performance.now());
    if (!result.ok && outcome !== 'spent') onFailure(write, result.error);
    this.#send();
  }
}

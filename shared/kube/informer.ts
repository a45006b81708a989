import { once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { type KubeObject, keyOf } from '../api/objects.ts';
import { backoffMs } from '../runtime/backoff.ts';
import { sleep } from '../runtime/sleep.ts';
import type { ApiErrorLog } from './api-errors.ts';
import type { ApiResult, KubeClient, Target } from './client.ts';
import { HighWaterMark, isOlder } from './restores.ts';

/** What to read, how little of it to keep, and where. */
export interface Source<Raw extends KubeObject = KubeObject, View = unknown> {
  readonly target: Target;
  /** Keyed by `namespace/name`. */
  readonly items: Map<string, View>;
  /** Undefined leaves the object out. */
  view(raw: Raw): View | undefined;
  /** Called after `items` has changed, and only when the view differs. */
  onChange(key: string, view: View | undefined, previous: View | undefined): void;
}

export function putInSource<Raw extends KubeObject, View>(
  source: Source<Raw, View>,
  key: string,
  raw?: Raw,
): void {
  putView(source, key, raw && source.view(raw));
}

function putView<Raw extends KubeObject, View>(
  source: Source<Raw, View>,
  key: string,
  view: View | undefined,
): void {
  const previous = source.items.get(key);
  if (isDeepStrictEqual(view, previous)) return;
  if (view === undefined) source.items.delete(key);
  else source.items.set(key, view);
  source.onChange(key, view, previous);
}

const BACKOFF = { firstMs: 200, maxMs: 5000 };
/** One for the process: watches that fail together return together, and old Services seldom meet new pods. */
const JITTER = Math.random();
/** A watch that ends sooner than this counts as a failure, so that a server that keeps closing it is spared. */
const MIN_WATCH_MS = 1000;
const DEFAULT_WATCH_MS = 30_000;

/** Keeps a source's items current by list and watch, through any fault, until it is stopped. */
export class Informer<Raw extends KubeObject = KubeObject, View = unknown> {
  readonly #client: KubeClient;
  readonly #source: Source<Raw, View>;
  readonly #apiErrors: ApiErrorLog;
  readonly #watchMs: number;
  #attempt = new AbortController();
  #awaitingList: (() => void)[] = [];
  #resourceVersion: string | undefined;
  #watchSelector: string | undefined;
  #newest = new HighWaterMark();
  #unsubscribe: (() => void) | undefined;
  #state: 'new' | 'running' | 'paused' | 'stopped' = 'new';
  #connected = false;
  #heardAtMs = Number.NEGATIVE_INFINITY;

  constructor(
    client: KubeClient,
    source: Source<Raw, View>,
    apiErrors: ApiErrorLog,
    watchMs = DEFAULT_WATCH_MS,
  ) {
    this.#client = client;
    this.#source = source;
    this.#apiErrors = apiErrors;
    this.#watchMs = watchMs;
  }

  /** Whether the last attempt to list or watch succeeded. */
  get connected(): boolean {
    return this.#connected;
  }

  /** The revision that the items reflect. Undefined unless a watch is following it, or has been paused there. */
  get revision(): string | undefined {
    return this.#connected && this.#awaitingList.length === 0 ? this.#resourceVersion : undefined;
  }

  get paused(): boolean {
    return this.#state === 'paused';
  }

  /** How long ago the watch last delivered anything. A dead connection looks like a quiet one. */
  get quietMs(): number {
    return performance.now() - this.#heardAtMs;
  }

  /** Resolves once the items reflect a consistent list begun after this call. The first call starts the informer. */
  relist(): Promise<void> {
    const listed = new Promise<void>((resolve) => this.#awaitingList.push(resolve));
    this.#attempt.abort();
    if (this.paused) this.#state = 'running';
    if (this.#state === 'new') {
      this.#state = 'running';
      this.#unsubscribe = this.#client.restores.subscribe(() => {
        this.#newest = new HighWaterMark();
        void this.relist();
      });
      void this.#run();
    }
    return listed;
  }

  /**
   * Watches only the objects that also have these labels; lists stay whole. Deletions are then missed, since an object
   * that loses a label looks deleted. So undefined, which watches all again, must be followed by a list.
   */
  narrowWatch(labelSelector: string | undefined): void {
    this.#watchSelector = labelSelector;
    this.#attempt.abort();
  }

  /** Ends the watch until `resume` or `relist`, for a caller who knows that the items are the same at that revision. */
  pauseAt(revision: string): void {
    if (this.revision === undefined || this.#state === 'stopped') return;
    if (isOlder(this.#resourceVersion, Number(revision))) this.#resourceVersion = revision;
    this.#newest.raise(revision);
    if (!this.paused) this.#attempt.abort();
    this.#state = 'paused';
  }

  resume(): void {
    if (!this.paused) return;
    this.#state = 'running';
    this.#attempt.abort();
    // The revision may be one of before a restore.
    void this.checkRevision();
  }

  /** A watch from a revision that etcd has lost is accepted and stays silent, so only asking can tell. Returns whether all is well. */
  async checkRevision(): Promise<boolean> {
    const newest = this.#newest;
    const { revision } = newest;
    const current = await this.#client.revision(this.#source.target);
    if (!current.ok || newest !== this.#newest) return false;
    const isRestored = isOlder(current.value, revision);
    if (isRestored) this.#client.restores.notice();
    else newest.raise(current.value);
    return !isRestored;
  }

  stop(): void {
    this.#unsubscribe?.();
    this.#state = 'stopped';
    this.#attempt.abort();
  }

  async #run(): Promise<void> {
    let failures = 0;
    let expiries = 0;
    while (this.#state !== 'stopped') {
      this.#attempt = new AbortController();
      const { signal } = this.#attempt;
      const from = this.#awaitingList.length > 0 ? undefined : this.#resourceVersion;
      if (this.paused) {
        await once(signal, 'abort');
        continue;
      }
      const startedMs = performance.now();
      const result = await (from === undefined ? this.#list(signal) : this.#watch(from, signal));
      if (signal.aborted || (result.ok && from === undefined)) continue;

      const lasted = this.#connected && performance.now() - startedMs >= MIN_WATCH_MS;
      failures = lasted ? 0 : failures + 1;
      if (lasted) expiries = 0;
      let retryAfterMs = 0;
      if (!result.ok) {
        const { status, message } = result.error;
        retryAfterMs = result.error.retryAfterMs ?? 0;
        // History was compacted away, or etcd was restored to a state older than ours.
        const outdated = status === 410 || /too large resource version/i.test(message);
        if (outdated) {
          this.#resourceVersion = undefined;
          // A server that has restarted says this first, so the failures before it are over.
          failures = Math.min(failures, ++expiries);
        } else if (!lasted) this.#apiErrors.failed(this, this.#source.target.resource, result.error);
        // etcd may be restored during an outage, and be past our revision again by the time we are back.
        if (!this.#connected && (status === 0 || status >= 500)) this.#resourceVersion = undefined;
        this.#connected = false;
      }
      if (failures > 0) await sleep(Math.max(retryAfterMs, backoffMs(BACKOFF, failures, JITTER)), signal);
    }
  }

  async #list(signal: AbortSignal): ApiResult<unknown> {
    this.#resourceVersion = undefined;
    const unseen = new Set(this.#source.items.keys());
    // Applied at once: between pages, a new Service could be given an address that a later page shows to be held.
    const changed = new Map<string, View | undefined>();
    const known = this.#newest.revision;
    let undone = false;
    let last: Raw | undefined;
    const onItem = (raw: Raw): void => {
      undone ||= this.#newest.isUndoneBy(raw);
      if (!isOlder(raw.metadata.resourceVersion, Number(last?.metadata.resourceVersion))) last = raw;
      const key = keyOf(raw.metadata);
      unseen.delete(key);
      const view = this.#source.view(raw);
      if (!isDeepStrictEqual(view, this.#source.items.get(key))) changed.set(key, view);
    };
    const result = await this.#client.list(this.#source.target, onItem, { signal });
    if (!result.ok || signal.aborted) return result;
    for (const key of unseen) putInSource(this.#source, key);
    for (const [key, view] of changed) putView(this.#source, key, view);
    if (undone || isOlder(result.value, known)) {
      this.#client.restores.notice();
      return result;
    }
    if (last) this.#newest.raiseTo(last);
    this.#newest.raise(result.value);
    this.#resourceVersion = result.value;
    for (const resolve of this.#awaitingList.splice(0)) resolve();
    return result;
  }

  #watch(resourceVersion: string, signal: AbortSignal): ApiResult<unknown> {
    const { target } = this.#source;
    const narrowed = this.#watchSelector;
    const labelSelector = [target.labelSelector, narrowed].filter(Boolean).join();
    return this.#client.watch<Raw>(
      { ...target, labelSelector },
      {
        resourceVersion,
        durationMs: this.#watchMs * (1 + Math.random() / 2),
        signal,
        onOpen: () => {
          this.#connected = true;
          this.#apiErrors.recovered(this);
        },
        onEvent: ({ type, object }) => {
          this.#resourceVersion = object.metadata.resourceVersion;
          this.#heardAtMs = performance.now();
          if (type === 'BOOKMARK') return this.#newest.raise(object.metadata.resourceVersion);
          this.#newest.raiseTo(object);
          if (type === 'DELETED' && narrowed) return;
          putInSource(this.#source, keyOf(object.metadata), type === 'DELETED' ? undefined : object);
        },
      },
    );
  }
}

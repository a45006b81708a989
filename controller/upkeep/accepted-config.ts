import { isDeepStrictEqual } from 'node:util';
import { ACCEPTED_CONFIG_MAP } from '../../shared/api/names.ts';
import { CONFIG_MAPS } from '../../shared/api/resources.ts';
import type { Labels } from '../../shared/api/selector.ts';
import { MANAGED_BY_HAILER } from '../../shared/api/service-status.ts';
import { readAccepted, writeAccepted } from '../../shared/config/accepted.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import type { Context } from '../context.ts';
import { GRACE_MS } from '../reconcile/grace-period.ts';
import { isTakeover, refusedIn } from './takeover.ts';

/** A ConfigMap that cannot be written must not stop allocation. */
const LONGEST_WAIT_MS = 2000;

/** Keeps the last accepted spec of each configuration object in the cluster, where it outlives a broken edit. */
export class AcceptedConfig {
  readonly #context: Context;
  readonly #onWaitOver: () => void;
  readonly #queue = new WorkQueue({ perSecond: 10, burst: 20, concurrency: 1 }, () => this.#write());
  #unsaved: Labels | undefined;
  #stale = true;
  #waitTimer: NodeJS.Timeout | undefined;
  #waitedEnough = false;
  #refused: ReadonlySet<string> = new Set();
  #graceTimer: NodeJS.Timeout | undefined;

  constructor(context: Context, onWaitOver: () => void) {
    this.#context = context;
    this.#onWaitOver = onWaitOver;
    this.changed();
  }

  /** No address is given from a spec until it is saved, or a broken edit could fall back to one before it. */
  get saving(): boolean {
    return (this.#pending() !== undefined && !this.#waitedEnough) || this.#graceTimer !== undefined;
  }

  changed(): void {
    this.#stale = true;
    this.#queue.add('');
  }

  stop(): void {
    this.#queue.stop();
    clearTimeout(this.#waitTimer);
    clearTimeout(this.#graceTimer);
  }

  /**
   * A refused object that takes the place of a deleted pool is not saved at once. It may be the next to be
   * deleted, or the pool may be made again, and must then find its place free.
   */
  #inGrace(stored: Labels | undefined): boolean {
    const { store } = this.#context;
    const now = { accepted: store.accepted, refused: refusedIn(store.config) };
    if (
      this.#refused.size > 0 &&
      isTakeover({ accepted: readAccepted(stored), refused: this.#refused }, now)
    ) {
      this.#graceTimer ??= setTimeout(() => {
        this.#refused = new Set();
        this.changed();
      }, GRACE_MS);
      return true;
    }
    clearTimeout(this.#graceTimer);
    this.#graceTimer = undefined;
    this.#refused = now.refused;
    return false;
  }

  #pending(): Labels | undefined {
    if (!this.#stale) return this.#unsaved;
    this.#stale = false;
    const { store } = this.#context;
    const stored = store.configMap(ACCEPTED_CONFIG_MAP);
    const wanted = writeAccepted(store.accepted);
    this.#unsaved = this.#inGrace(stored) || isDeepStrictEqual(wanted, stored) ? undefined : wanted;
    if (this.#unsaved) {
      this.#waitTimer ??= setTimeout(() => {
        this.#waitedEnough = true;
        this.#onWaitOver();
      }, LONGEST_WAIT_MS);
    } else {
      clearTimeout(this.#waitTimer);
      this.#waitTimer = undefined;
      this.#waitedEnough = false;
    }
    return this.#unsaved;
  }

  /** Compare-and-swap, so that a deposed leader's late write cannot bring old specs back. */
  async #write(): Promise<Outcome> {
    const { client, store, namespace, mayWrite, failed } = this.#context;
    const data = this.#pending();
    if (!data) return 'idle';
    if (!mayWrite()) return 'retry';
    const name = ACCEPTED_CONFIG_MAP;
    const target = { resource: CONFIG_MAPS, namespace, name };
    const metadata = store.configMapMetadata(name);
    const result = metadata
      ? await client.replace(target, { metadata, data })
      : await client.create(target, { metadata: { name, labels: MANAGED_BY_HAILER }, data });
    // If the cache is behind, its catching up is the next change.
    if (result.ok || result.error.status === 409) return 'done';
    return failed(`ConfigMap ${name}`, result.error);
  }
}

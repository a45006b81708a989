import {
  DIGEST_RENEWAL_MS,
  LEASE_DIGEST_CONFIG_MAP,
  MIN_SPEAKERS_FOR_DIGEST,
} from '../../shared/api/lease-digest.ts';
import { writeCheckpoint } from '../../shared/api/node-checkpoint.ts';
import { CONFIG_MAPS } from '../../shared/api/resources.ts';
import { MANAGED_BY_HAILER } from '../../shared/api/service-status.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import type { Context } from '../context.ts';

const CHECK_MS = 1000;

/** Tells the speakers who is alive and how the Nodes stand, so that they need not watch renewals and status posts. */
export class LeaseDigest {
  readonly #context: Context;
  readonly #queue = new WorkQueue({ perSecond: 1, burst: 2, concurrency: 1 }, () => this.#publish());
  readonly #timer = setInterval(() => this.changed(), CHECK_MS);
  #published = { digests: '', atMs: 0 };

  constructor(context: Context) {
    this.#context = context;
  }

  changed(): void {
    this.#queue.add('');
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#queue.stop();
  }

  async #publish(): Promise<Outcome> {
    const { client, store, namespace, mayWrite, failed } = this.#context;
    if (store.speakers.size < MIN_SPEAKERS_FOR_DIGEST || !mayWrite()) return 'idle';
    const digest = store.witnessedLeaseDigest();
    const atMs = performance.now();
    const checkpoint = store.nodeCheckpoint();
    const digests = [digest, checkpoint?.digest].join();
    const current = digests === this.#published.digests && atMs - this.#published.atMs < DIGEST_RENEWAL_MS;
    if (digest === undefined || current) return 'idle';

    const target = { resource: CONFIG_MAPS, namespace, name: LEASE_DIGEST_CONFIG_MAP };
    const time = new Date().toISOString();
    const data = { digest, time, ...(checkpoint && writeCheckpoint(checkpoint, time)) };
    const result = store.configMap(target.name)
      ? await client.mergePatch(target, { data })
      : await client.create(target, { metadata: { name: target.name, labels: MANAGED_BY_HAILER }, data });
    if (!result.ok) return failed(`ConfigMap ${target.name}`, result.error);
    this.#published = { digests, atMs };
    return 'done';
  }
}

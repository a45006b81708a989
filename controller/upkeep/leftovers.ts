import { labelValue } from '../../shared/api/label-value.ts';
import { SPEAKER_LEASE_LABEL, SPEAKER_LEASE_PREFIX } from '../../shared/api/names.ts';
import type { KubeObject } from '../../shared/api/objects.ts';
import {
  BGP_STATUSES,
  CONFIGURATION_STATES,
  L2_STATUSES,
  LEASES,
  type Resource,
} from '../../shared/api/resources.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import type { Context } from '../context.ts';

interface Leftover {
  readonly resource: Resource;
  readonly name: string;
  readonly node: string;
}

/** Objects whose name is a prefix and their node's name. */
const NAMED_AFTER_NODES = [
  { resource: LEASES, labelSelector: SPEAKER_LEASE_LABEL, prefix: SPEAKER_LEASE_PREFIX },
  { resource: CONFIGURATION_STATES, labelSelector: 'metallb.io/component-type=speaker', prefix: 'speaker-' },
];
const SWEEP_EVERY_MS = 10 * 60_000;

/** Deletes what the speakers of deleted nodes left behind. */
export class Leftovers {
  readonly #context: Context;
  readonly #sweeps = new WorkQueue({ perSecond: 0.5, burst: 2, concurrency: 1 }, () => this.#sweep());
  readonly #deletions = new WorkQueue({ perSecond: 20, burst: 20, concurrency: 1 }, (id: string) =>
    this.#delete(id),
  );
  readonly #timer = setInterval(() => this.sweep(), SWEEP_EVERY_MS);
  #found = new Map<string, Leftover>();

  constructor(context: Context) {
    this.#context = context;
    this.sweep();
  }

  sweep(): void {
    this.#sweeps.add('');
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#sweeps.stop();
    this.#deletions.stop();
  }

  /** A speaker that still runs would only write its objects again, and its Node may be about to register. */
  #isGone(node: string): boolean {
    const { nodes, speakers } = this.#context.store;
    if (node === '' || nodes.has(node) || speakers.get(node)?.alive) return false;
    // A status object that is only half written names its node by a label, which shortens long names.
    return ![...nodes.keys()].some((name) => labelValue(name) === node);
  }

  async #sweep(): Promise<Outcome> {
    const { client, store, namespace } = this.#context;
    const found = new Map<string, Leftover>();
    const consider = (resource: Resource, name: string, node: string): void => {
      if (this.#isGone(node)) found.set(`${resource.kind} ${name}`, { resource, name, node });
    };
    for (const { resource, labelSelector, prefix } of NAMED_AFTER_NODES) {
      const listed = await client.list<KubeObject>(
        { resource, namespace, labelSelector },
        ({ metadata: { name } }) => {
          if (name.startsWith(prefix)) consider(resource, name, name.slice(prefix.length));
        },
      );
      if (!listed.ok) return 'retry';
    }
    for (const { name, node } of store.statuses.layer2.values()) consider(L2_STATUSES, name, node);
    for (const { name, node } of store.statuses.bgp.values()) consider(BGP_STATUSES, name, node);
    this.#found = found;
    for (const id of found.keys()) this.#deletions.add(id);
    return 'done';
  }

  async #delete(id: string): Promise<Outcome> {
    const { client, namespace, log, mayWrite, failed } = this.#context;
    const leftover = this.#found.get(id);
    if (!leftover || !this.#isGone(leftover.node)) return 'idle';
    if (!mayWrite()) return 'retry';
    const { resource, name, node } = leftover;
    const result = await client.delete({ resource, namespace, name });
    if (!result.ok) return failed(id, result.error);
    this.#found.delete(id);
    log.debug({ node }, `Deleted ${id}, whose node is gone`);
    return 'done';
  }
}

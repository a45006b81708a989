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
import type { StatusView } from '../../shared/api/service-status.ts';
import { type Outcome, WorkQueue } from '../../shared/kube/work-queue.ts';
import type { Protocol } from '../../shared/plan/cluster.ts';
import type { Context } from '../context.ts';

/** Objects whose name is a prefix and their node's name. */
const NAMED_AFTER_NODES = [
  { resource: LEASES, labelSelector: SPEAKER_LEASE_LABEL, prefix: SPEAKER_LEASE_PREFIX },
  { resource: CONFIGURATION_STATES, labelSelector: 'metallb.io/component-type=speaker', prefix: 'speaker-' },
];
const STATUSES = [
  ['layer2', L2_STATUSES],
  ['bgp', BGP_STATUSES],
] as const;
const SWEEP_EVERY_MS = 10 * 60_000;

/** Deletes what speakers cannot: all that a deleted node left, and the status objects that a dead one has wrong. */
export class Leftovers {
  readonly #context: Context;
  readonly #sweeps = new WorkQueue({ perSecond: 0.5, burst: 2, concurrency: 1 }, () => this.#sweep());
  readonly #services = new WorkQueue({ perSecond: 20, burst: 20, concurrency: 1 }, (key: string) =>
    this.#deleteStatuses(key),
  );
  readonly #timer = setInterval(() => this.sweep(), SWEEP_EVERY_MS);

  constructor(context: Context) {
    this.#context = context;
    this.sweep();
  }

  sweep(): void {
    this.#sweeps.add('');
  }

  /** The Service or one of its status objects has changed. */
  revisit(serviceKey: string): void {
    if (this.#obsoleteStatuses(serviceKey).length > 0) this.#services.add(serviceKey);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#sweeps.stop();
    this.#services.stop();
  }

  /** A speaker that still runs would only write its objects again, and its Node may be about to register. */
  #isGone(node: string): boolean {
    const { nodes, speakers } = this.#context.store;
    if (node === '' || nodes.has(node) || speakers.get(node)?.alive) return false;
    // A status object that is only half written names its node by a label, which shortens long names.
    return ![...nodes.keys()].some((name) => labelValue(name) === node);
  }

  #isObsolete(protocol: Protocol, { node, serviceKey, ours }: StatusView): boolean {
    const { nodes, speakers, services } = this.#context.store;
    if (this.#isGone(node)) return true;
    if (!ours || !nodes.has(node) || speakers.get(node)?.alive) return false;
    // A node without a speaker sends no routes, but may still draw a layer 2 address's traffic.
    return protocol === 'bgp' || !services.get(serviceKey)?.addresses.length;
  }

  #obsoleteStatuses(serviceKey: string): { resource: Resource; name: string }[] {
    return STATUSES.flatMap(([protocol, resource]) =>
      this.#context.store
        .statusesOf(protocol, serviceKey)
        .filter((status) => this.#isObsolete(protocol, status))
        .map(({ name }) => ({ resource, name })),
    );
  }

  async #sweep(): Promise<Outcome> {
    const { client, store, namespace } = this.#context;
    const statuses = STATUSES.flatMap(([protocol]) => [...store.statuses[protocol].values()]);
    for (const key of new Set(statuses.map(({ serviceKey }) => serviceKey))) this.revisit(key);

    for (const { resource, labelSelector, prefix } of NAMED_AFTER_NODES) {
      const names: string[] = [];
      const listed = await client.list<KubeObject>({ resource, namespace, labelSelector }, ({ metadata }) =>
        names.push(metadata.name),
      );
      if (!listed.ok) return 'retry';
      for (const name of names) {
        const gone = name.startsWith(prefix) && this.#isGone(name.slice(prefix.length));
        if (gone && (await this.#delete(resource, name)) === 'retry') return 'retry';
      }
    }
    return 'done';
  }

  async #deleteStatuses(serviceKey: string): Promise<Outcome> {
    const obsolete = this.#obsoleteStatuses(serviceKey);
    for (const { resource, name } of obsolete) {
      if ((await this.#delete(resource, name)) === 'retry') return 'retry';
    }
    return obsolete.length > 0 ? 'done' : 'idle';
  }

  async #delete(resource: Resource, name: string): Promise<Outcome> {
    const { client, namespace, log, mayWrite, failed } = this.#context;
    if (!mayWrite()) return 'retry';
    const result = await client.delete({ resource, namespace, name });
    if (!result.ok) return failed(`${resource.kind} ${name}`, result.error);
    log.debug(`Deleted ${resource.kind} ${name}, whose speaker is gone`);
    return 'done';
  }
}

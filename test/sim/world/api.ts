import type { Ip } from '../../../shared/net/ip.ts';
import type { Link } from '../../../shared/net/link.ts';
import type { Candidate } from '../../../shared/plan/rank.ts';
import type { L2Address, L2Peer } from '../../../speaker/engines.ts';
import type { Node } from './node.ts';
import type { World } from './world.ts';

const POLL_MS = 100;
export const LEASE_MS = 15_000;

export interface ApiView {
  readonly peers: readonly L2Peer[];
  readonly addresses: ReadonlyMap<Ip, L2Address>;
}

export interface Service {
  readonly address: Ip;
  readonly rankAddress: Ip;
  /** The nodes that have a pod, under the Local policy. */
  only?: readonly Node[];
  moveTo?: string;
}

interface Lease {
  readonly link: Link;
  readonly status: Node['status'];
  readonly alive: boolean;
}

/** The API server, and the reconcilers that turn it into each speaker's input. */
export class Api {
  up = true;
  readonly services = new Map<Ip, Service>();
  readonly recordedOwners = new Map<Ip, string>();
  readonly #world: World;
  readonly #leases = new Map<Node, Lease>();
  #view: ApiView = { peers: [], addresses: new Map() };
  #dirty = false;

  constructor(world: World) {
    this.#world = world;
    world.clock.after(0, () => this.#poll());
  }

  put(service: Service) {
    this.services.set(service.address, service);
    this.#dirty = true;
  }

  edit(address: Ip, changes: Partial<Service>) {
    this.put({ ...(this.services.get(address) as Service), ...changes });
  }

  delete(address: Ip) {
    this.services.delete(address);
    this.recordedOwners.delete(address);
    this.#dirty = true;
  }

  candidatesOf(address: Ip) {
    return this.#view.addresses.get(address)?.candidates ?? [];
  }

  #poll() {
    const { clock, random, nodes } = this.#world;
    clock.after(POLL_MS, () => this.#poll());
    if (!this.up) {
      for (const node of nodes) node.renewedMs += POLL_MS;
      return;
    }
    for (const node of nodes) this.#renew(node);
    if (this.#dirty) this.#rebuild();
    const view = this.#view;
    for (const node of nodes) {
      if (node.reachesApi && !node.watchesStall)
        clock.after(random.between(0, POLL_MS / 2), () => node.see(view));
    }
  }

  #renew(node: Node) {
    const { nowMs } = this.#world.clock;
    const before = this.#leases.get(node);
    const writes = node.machine !== undefined && !node.frozen && node.reachesApi;
    if (before === undefined && !writes) return;
    if (writes) {
      node.renewedMs = nowMs;
      node.status.restarting = false;
    }
    const link = writes ? node.link : (before as Lease).link;
    const lease = { link, status: { ...node.status }, alive: nowMs - node.renewedMs < LEASE_MS };
    const sameStatus = Object.entries(lease.status).every(([key, value]) => before?.status[key] === value);
    if (sameStatus && before?.link === link && before.alive === lease.alive) return;
    this.#leases.set(node, lease);
    this.#dirty = true;
  }

  #rebuild() {
    this.#dirty = false;
    const leases = [...this.#leases];
    const everyone: Candidate[] = leases
      .filter(([, { link }]) => link.up)
      .map(([{ name }, { alive, status }]) => ({
        node: name,
        score: status.score,
        links: ['eth0'],
        probeLink: 'eth0',
        running: alive,
        canForward: status.canForward,
        lastResort: status.draining,
      }));
    const texts = new Map<readonly Candidate[], string>();
    const textOf = (candidates: readonly Candidate[]) =>
      texts.get(candidates) ?? texts.set(candidates, JSON.stringify(candidates)).get(candidates);
    const addresses = new Map<Ip, L2Address>();
    for (const { address, rankAddress, only, moveTo } of this.services.values()) {
      const candidates = only
        ? everyone.filter(({ node }) => only.some(({ name }) => name === node))
        : everyone;
      const before = this.#view.addresses.get(address);
      const same =
        before !== undefined && before.moveTo === moveTo && textOf(before.candidates) === textOf(candidates);
      if (candidates.length > 0)
        addresses.set(address, same ? before : { address, rankAddress, candidates, moveTo });
    }
    const peers = leases.map(([{ name }, { link, alive, status }]) => ({
      node: name,
      links: [link],
      leaseAlive: alive,
      restarting: status.restarting,
      nodeReady: status.ready,
      bootId: String(status.bootId),
    }));
    this.#view = { peers, addresses };
  }
}

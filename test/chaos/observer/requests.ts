// Clients that keep making requests, each on a new connection, to every address that is said to be announced.
import type { Socket } from 'node:net';
import type { Host } from '../../lab/harness/host.ts';
import { API_ECHO_PORT } from '../parts/api-member.ts';
import { isOnSecond, isRouted, NODES, type Site } from '../site.ts';
import { API_SERVER, type Failure, type Target } from './causes.ts';
import { type Cluster, familyOf } from './cluster.ts';
import { REQUEST } from './delivery.ts';

/** Each tick serves a share of the targets. A request's time is counted in ticks, so none passes in a pause. */
const TICK_MS = 50;
/**
 * Taken in turn. The kernel would soon choose one again, and meet what a fault has left of the earlier connection
 * in some node's conntrack.
 */
const SOURCE_PORTS = { first: 10_000, count: 22_000 };

interface Pending {
  readonly target: Target;
  readonly atMs: number;
  readonly lastTick: number;
}

export class Requests {
  readonly #site: Site;
  readonly #cluster: Cluster;
  readonly #pending = new Map<Socket, Pending>();
  /** For each address, all that decides who serves it, and since when that has been so. */
  #versions = new Map<string, { readonly text: string; readonly sinceMs: number }>();
  /** By address. */
  readonly #turns = new Map<string, number>();
  #targets: (Target & { readonly client: Host; readonly port: number })[] = [];
  #failures: Failure[] = [];
  #sent = 0;
  #ticks = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(site: Site, cluster: Cluster) {
    this.#site = site;
    this.#cluster = cluster;
  }

  start(): void {
    this.#timer = setInterval(() => this.#tick(), TICK_MS);
  }

  /** Call it when a Service or its pods have changed. */
  update(): void {
    const cluster = this.#cluster;
    this.#versions = new Map(cluster.addresses.map((address) => [address, this.#versionOf(address)]));
    const services = cluster.balanced
      .filter(({ announced }) => announced?.status === 'True')
      .flatMap((service) =>
        service.addresses.map((address) => ({
          service: service.name,
          address,
          port: service.ports[0],
          candidates: [...new Set(cluster.candidateSets(address).flat())].filter((node) =>
            NODES.includes(node),
          ),
          pods: cluster.nodesBehind(service, address),
          editedMs: this.#versions.get(address)?.sinceMs ?? 0,
        })),
      );
    const apiServer = { service: API_SERVER, port: API_ECHO_PORT, candidates: NODES, pods: [], editedMs: 0 };
    this.#targets = [
      ...services,
      ...this.#site.apiAddresses.map((address) => ({ ...apiServer, address })),
    ].flatMap((target) =>
      this.#clientsOf(target.address).map(([way, client]) => ({ ...target, way, client })),
    );
  }

  /** Since the last `take`. */
  get failures(): readonly Failure[] {
    return this.#failures;
  }

  /** What has happened since the last call. */
  take(): { sent: number; failures: Failure[] } {
    const taken = { sent: this.#sent, failures: this.#failures };
    this.#sent = 0;
    this.#failures = [];
    return taken;
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #versionOf(address: string): { text: string; sinceMs: number } {
    const cluster = this.#cluster;
    const text = JSON.stringify(
      cluster
        .holdersOf(address)
        .map((each) => [each.uid, each.local, cluster.podNodes(each, familyOf(address))]),
    );
    const before = this.#versions.get(address);
    return before?.text === text ? before : { text, sinceMs: Date.now() };
  }

  #clientsOf(address: string): [Target['way'], Host][] {
    const { lab, hostRules, plain } = this.#site;
    if (isRouted(address)) return [['by BGP', lab.remote]];
    const onLink: [Target['way'], Host] = ['on the link', this.#site.clientFor(address)];
    // Only host rules send a routed client's replies back by the second link.
    return plain || (isOnSecond(address) && !hostRules) ? [onLink] : [onLink, ['by the gateway', lab.remote]];
  }

  #tick(): void {
    const tick = ++this.#ticks;
    for (const [socket, { lastTick }] of this.#pending) if (tick > lastTick) this.#end(socket, 'no answer');
    for (const [at, target] of this.#targets.entries()) {
      if ((at + tick) % (REQUEST.intervalMs / TICK_MS) !== 0) continue;
      const turn = (this.#turns.get(target.address) ?? 0) + 1;
      this.#turns.set(target.address, turn);
      const sourcePort = SOURCE_PORTS.first + (turn % SOURCE_PORTS.count);
      const socket = target.client.tcpSocket(target.address, target.port, sourcePort);
      this.#pending.set(socket, { target, atMs: Date.now(), lastTick: tick + REQUEST.timeoutMs / TICK_MS });
      socket.on('error', ({ code }: NodeJS.ErrnoException) => this.#end(socket, code));
      socket.on('end', () => this.#end(socket, 'closed')).on('data', () => this.#end(socket, undefined));
      socket.write('request\n');
      this.#sent++;
    }
  }

  #end(socket: Socket, error: string | undefined): void {
    const pending = this.#pending.get(socket);
    if (!pending) return;
    this.#pending.delete(socket);
    // A reset leaves nothing in the kernels, which would otherwise fill with closed connections.
    if (socket.connecting || socket.destroyed) socket.destroy();
    else socket.resetAndDestroy();
    if (error === undefined) return;
    const { target, atMs } = pending;
    // An edit also counts for the requests that were under way.
    const editedMs =
      target.service === API_SERVER ? 0 : (this.#versions.get(target.address)?.sinceMs ?? Date.now());
    this.#failures.push({ ...target, editedMs, atMs, endedMs: Date.now(), error });
  }
}

// What an operator should know about this node's links and neighbors.
import type { Notice } from '../../shared/api/report.ts';
import type { Candidate } from '../../shared/plan/rank.ts';
import { listInWords } from '../../shared/runtime/words.ts';
import type { Directory } from './directory.ts';
import type { Neighbor } from './neighbor.ts';
import { isInUse } from './segment.ts';
import type { Station } from './station.ts';

/** Nothing is reported that a slow start would explain. */
const PATIENCE_MS = 5000;
/** One audit draws three answers, which a move in progress could explain. */
const KERNEL_ANSWERS = 4;
const KERNEL_ANSWERS_EXPIRE_MS = 15_000;

export class Notices {
  readonly #station: Station;
  readonly #directory: Directory;
  readonly #awaited = new Map<string, { readonly candidate: Candidate; readonly sinceMs: number }>();
  readonly #kernelAnswers = new Map<string, { readonly count: number; readonly lastMs: number }>();
  readonly #sinceMs = new WeakMap<Neighbor, Map<string, number>>();

  constructor(station: Station, directory: Directory) {
    this.#station = station;
    this.#directory = directory;
  }

  /** An address waits for a candidate that has never been heard. */
  noteAwaited(candidate: Candidate): void {
    if (!this.#awaited.has(candidate.node))
      this.#awaited.set(candidate.node, { candidate, sinceMs: this.#station.nowMs });
  }

  /** A node has answered for an address that its speaker does not hold. */
  noteKernelAnswer({ node }: Neighbor): void {
    const count = (this.#kernelAnswers.get(node)?.count ?? 0) + 1;
    this.#kernelAnswers.set(node, { count, lastMs: this.#station.nowMs });
  }

  list(): Notice[] {
    const notice = (reason: string, names: readonly string[], words: (names: string) => string): Notice[] =>
      names.length === 0 ? [] : [{ reason, message: words(listInWords([...new Set(names)].sort())) }];
    const inUse = [...this.#directory.segments.values()].filter(isInUse);
    return [
      ...notice(
        'WifiLink',
        inUse.filter(({ link }) => link.medium === 'wifi').map(({ name }) => name),
        (links) =>
          `Addresses are announced over Wi-Fi (${links}), where some drivers pass ARP for them only in ` +
          'promiscuous mode. If they stop answering, run "ip link set LINK promisc on", or use a cable.',
      ),
      ...notice(
        'KernelAnswersArp',
        this.#answeringKernels(),
        (nodes) =>
          `The kernel of ${nodes} answers ARP for Service addresses that it does not own, so clients may reach ` +
          'the wrong node. With kube-proxy in IPVS mode, set ipvs.strictARP: true in its configuration ' +
          '(net.ipv4.conf.all.arp_ignore=1). Otherwise look for another load balancer there.',
      ),
      ...notice(
        'PeerNeverHeard',
        this.#neverHeard(),
        (peers) =>
          `This node has never heard ${peers}, so it leaves addresses to them until their Leases expire. Put ` +
          "the nodes on one segment, or narrow the L2Advertisement's nodeSelectors or interfaces.",
      ),
      ...notice(
        'EchoBlocked',
        this.#lasting('echo', ({ healthy, detector }) => healthy && !detector.echoes),
        (nodes) =>
          `No ICMP echo is answered by ${nodes}, so failover from there takes over a second. Allow echo ` +
          'requests between nodes in the host firewall.',
      ),
      ...notice(
        'HeartbeatsBlocked',
        this.#lasting('beats', ({ healthy, speaks, entries }) => healthy && !speaks && entries.size > 0),
        (nodes) =>
          `No heartbeat arrives from ${nodes}, so ownership is settled by ARP and NDP alone, which is slower. ` +
          'Let EtherType 0x88b5 pass between nodes.',
      ),
    ];
  }

  #answeringKernels(): string[] {
    for (const [node, { lastMs }] of this.#kernelAnswers) {
      if (this.#station.nowMs - lastMs > KERNEL_ANSWERS_EXPIRE_MS) this.#kernelAnswers.delete(node);
    }
    return [...this.#kernelAnswers].filter(([, { count }]) => count >= KERNEL_ANSWERS).map(([node]) => node);
  }

  #neverHeard(): string[] {
    for (const [node, { candidate }] of this.#awaited) {
      const neighbor = this.#directory.neighborOf(candidate);
      if (neighbor === undefined || neighbor.heard || !neighbor.leaseAlive) this.#awaited.delete(node);
    }
    return [...this.#awaited.values()]
      .filter(({ sinceMs }) => this.#station.nowMs - sinceMs >= PATIENCE_MS)
      .map(({ candidate }) => `${candidate.node} (on its ${candidate.probeLink})`);
  }

  /** The nodes of which something has been true for a while. */
  #lasting(what: string, holds: (neighbor: Neighbor) => boolean): string[] {
    const { nowMs } = this.#station;
    const nodes: string[] = [];
    for (const neighbor of this.#directory.neighbors) {
      if (!isInUse(neighbor.via) || !holds(neighbor)) {
        this.#sinceMs.get(neighbor)?.delete(what);
        continue;
      }
      const since = this.#sinceMs.get(neighbor) ?? new Map<string, number>();
      const sinceMs = since.get(what) ?? nowMs;
      this.#sinceMs.set(neighbor, since.set(what, sinceMs));
      if (nowMs - sinceMs >= PATIENCE_MS) nodes.push(neighbor.node);
    }
    return nodes;
  }
}

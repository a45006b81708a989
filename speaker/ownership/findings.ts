// What an operator should know about this node's links, peers and addresses.
import { notice } from '../../shared/api/notice.ts';
import type { Notice } from '../../shared/api/report.ts';
import { counted, listInWords } from '../../shared/runtime/words.ts';
import type { L2Findings } from '../engines.ts';
import { candidateOf, favoriteOf } from './address/address.ts';
import { isServedElsewhere } from './address/vacancy.ts';
import { isGone, isHealthy } from './liveness/peer.ts';
import type { Parts } from './parts.ts';
import { NEVER, NOTICE, TICK } from './timing.ts';
import { hasLiveLease, isInUse, type PeerLink } from './topology/links.ts';

/** They all go on a Lease. */
const MAX_CONFLICTS = 100;
const MAX_WAITS = 20;
/** One audit draws three answers, which a move in progress could explain. */
const KERNEL_ANSWERS = 4;

const NOTICES = {
  WifiLink: (links: string) => [
    `Addresses are announced over Wi-Fi (${links}), where some drivers pass ARP for them only in promiscuous mode.`,
    'If they stop answering, run "ip link set LINK promisc on", or use a cable.',
  ],
  KernelAnswersArp: (nodes: string) => [
    `The kernel of ${nodes} answers ARP for Service addresses that it does not own, so clients may reach the wrong node.`,
    'With kube-proxy in IPVS mode, set ipvs.strictARP: true in its configuration (net.ipv4.conf.all.arp_ignore=1). Otherwise look for another load balancer there.',
  ],
  PeerNeverHeard: (peers: string) => [
    `This node has never heard ${peers}, though their Leases are alive. It leaves addresses to such a node, unless other nodes have been heard there in the same subnet.`,
    "Put the nodes on one segment, or narrow the L2Advertisement's nodeSelectors or interfaces.",
  ],
  GatewayUnreachable: (gateways: string) => [
    `This node gets no answer from its gateway ${gateways}, so routed clients cannot reach the addresses that it owns. They move if another node reaches the gateway.`,
    "Check the router, and the VLAN and the filters of this node's switch port.",
  ],
  EchoBlocked: (nodes: string) => [
    `No ICMP echo is answered by ${nodes}, so failover from there takes over a second.`,
    'Allow echo requests between nodes in the host firewall, and give the link an IPv6 link-local address if it has no other.',
  ],
  HeartbeatsBlocked: (nodes: string) => [
    `No heartbeat arrives from ${nodes}, so ownership is decided by ARP and NDP alone, which is slower.`,
    'Let EtherType 0x88b5 pass between nodes.',
  ],
} satisfies Record<string, (names: string) => [cause: string, fix: string]>;

export class Findings {
  readonly #parts: Parts;
  readonly #kernelAnswers = new Map<string, { readonly count: number; readonly lastMs: number }>();
  /** Since when each thing has been so, of those that were at the last look. */
  readonly #sinceMs = new Map<string, ReadonlyMap<string, number>>();
  /** Kept when those nodes have left: it is a fact about the network. */
  readonly #heardOn = new Set<string>();
  #last = { text: '', version: -1, atMs: NEVER };

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** A node has answered for an address that its speaker does not own. */
  noteKernelAnswer({ node }: PeerLink): void {
    const count = (this.#kernelAnswers.get(node)?.count ?? 0) + 1;
    this.#kernelAnswers.set(node, { count, lastMs: this.#parts.context.nowMs });
  }

  /** Undefined unless they differ from the last time. */
  take(): L2Findings | undefined {
    const { context, conflicts, topology } = this.#parts;
    const last = this.#last;
    const routineMs = Math.max(TICK.findingsMs, 2 * topology.peers.size * TICK.censusPerPeerMs);
    const gapMs = conflicts.version === last.version ? routineMs : TICK.slowMs / 2;
    if (context.nowMs - last.atMs < gapMs) return undefined;
    const findings = this.#gather();
    this.#last = { text: JSON.stringify(findings), version: conflicts.version, atMs: context.nowMs };
    return this.#last.text === last.text ? undefined : findings;
  }

  #gather(): L2Findings {
    const { conflicts, addresses, topology } = this.#parts;
    for (const { heard, via } of topology.peers) if (heard && via) this.#heardOn.add(via.name);
    const recordedOn: string[] = [];
    const foreign = conflicts.conflicts().filter((conflict) => {
      const address = addresses.get(conflict.address);
      const node = address && isServedElsewhere(address, this.#parts.view) && favoriteOf(address);
      if (node) recordedOn.push(node);
      return !node;
    });
    const migration = notice(
      'OtherSpeakerAnswers',
      `A speaker that is not Hailer's still answers for ${counted(recordedOn.length, 'address', 'addresses')} ` +
        `recorded on ${inWords(recordedOn)}. Hailer takes over when it stops.`,
    );
    return {
      conflicts: foreign.slice(0, MAX_CONFLICTS),
      survey: conflicts.survey(),
      notices: [...this.#notices(), ...(recordedOn.length > 0 ? [migration] : [])],
      waits: this.#waits(),
      heardOn: [...this.#heardOn],
    };
  }

  #notices(): Notice[] {
    const { topology, peers, monitor, gateways, addresses } = this.#parts;
    const inUse = [...topology.links.values()].filter(isInUse);
    const healthy = [...topology.peers].filter((peer) => isInUse(peer.via) && isHealthy(peers.of(peer)));
    const lastingNodes = (topic: string, holds: (peer: PeerLink) => boolean): string[] =>
      this.#lasting(
        topic,
        healthy.filter(holds).map(({ node }) => node),
      );
    const names: Record<keyof typeof NOTICES, readonly string[]> = {
      WifiLink: inUse.filter(({ info }) => info.medium === 'wifi').map(({ name }) => name),
      KernelAnswersArp: this.#answeringKernels(),
      PeerNeverHeard: this.#lasting('unheard', this.#neverHeard()),
      GatewayUnreachable: inUse.flatMap((link) =>
        gateways.lostOn(link).map((address) => `${address} (on ${link.name})`),
      ),
      EchoBlocked: lastingNodes('echo', (peer) => !monitor.probesOf(peer).echoes),
      HeartbeatsBlocked: lastingNodes(
        'beats',
        (peer) => !peers.of(peer).beats && addresses.ownedBy(peer).size > 0,
      ),
    };
    return (Object.keys(NOTICES) as (keyof typeof NOTICES)[])
      .filter((reason) => names[reason].length > 0)
      .map((reason) => notice(reason, ...NOTICES[reason](inWords(names[reason]))));
  }

  /** Only those that last: every new address waits for a moment, and each change is a write of the Lease. */
  #waits(): L2Findings['waits'] {
    const waits = new Map<string, L2Findings['waits'][number]>();
    for (const [address, { wait }] of this.#parts.schedule.waiting) {
      if (waits.size === MAX_WAITS) break;
      // Every standby of a restarting speaker has this wait, and nothing is amiss.
      if (wait.reason !== 'grace') waits.set(address, { address, reason: wait.reason, node: wait.node });
    }
    return this.#lasting('waits', [...waits.keys()].sort(), NOTICE.waitMs).flatMap(
      (ip) => waits.get(ip) ?? [],
    );
  }

  #answeringKernels(): string[] {
    for (const [node, { lastMs }] of this.#kernelAnswers)
      if (this.#parts.context.nowMs - lastMs > NOTICE.kernelAnswersMs) this.#kernelAnswers.delete(node);
    return [...this.#kernelAnswers].filter(([, { count }]) => count >= KERNEL_ANSWERS).map(([node]) => node);
  }

  #neverHeard(): string[] {
    const { schedule, addresses, topology, peers } = this.#parts;
    const awaited = new Set([...topology.peers].filter((peer) => isGone(peers.of(peer))));
    for (const [ip, { wait }] of schedule.waiting) {
      const address = wait.reason === 'never-heard' ? addresses.get(ip) : undefined;
      const candidate = address && candidateOf(address, wait.node);
      const peer = candidate && topology.peerOf(candidate);
      if (peer) awaited.add(peer);
    }
    return [...awaited]
      .filter((peer) => !peer.heard && hasLiveLease(peer))
      .map(({ node, name }) => `${node} (on its ${name})`);
  }

  /** Those of the names that have been given under this topic for a while. */
  #lasting(topic: string, names: readonly string[], forMs = NOTICE.patienceMs): string[] {
    const { nowMs } = this.#parts.context;
    const before = this.#sinceMs.get(topic);
    const since = new Map(names.map((name) => [name, before?.get(name) ?? nowMs]));
    this.#sinceMs.set(topic, since);
    return [...since].filter(([, sinceMs]) => nowMs - sinceMs >= forMs).map(([name]) => name);
  }
}

function inWords(names: readonly string[]): string {
  return listInWords([...new Set(names)].sort());
}

import { type Family, familyOf, type Ip, isIpv6LinkLocal } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { prefixContains } from '../../shared/net/prefix.ts';
import type { Entry } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import { NEVER } from './station.ts';

export interface Gateway {
  readonly address: Ip;
  mac: Mac | undefined;
  askedMs: number;
}

/** In a large cluster, this many peers stand for a majority. */
const MAX_QUORUM = 3;

/** One of this node's links: what it holds there, and how well it is connected. */
export class Segment {
  readonly local = true;
  readonly node: string;
  readonly name: string;
  link: Link;
  /** Nothing is sent on a link until an address or a peer needs it. */
  active = false;
  /** From the first time until the second, the speaker only listens. */
  listeningMs = 0;
  settledMs = Number.POSITIVE_INFINITY;
  /** The neighbors whose `via` this is. */
  readonly neighbors = new Set<Neighbor>();
  gateways: readonly Gateway[] = [];

  readonly entries = new Set<Entry>();
  digest = 0;

  /** Answers from anyone to our probes. */
  witnessCount = 0;
  /** When a gateway or a client last proved that it hears us. */
  outsideMs = NEVER;
  /** Nobody has answered since a neighbor or the carrier was lost. */
  alone = false;

  constructor(node: string, link: Link) {
    this.node = node;
    this.name = link.name;
    this.link = link;
    this.setLink(link);
  }

  /** One of two may well be the survivor. Among more, a node that hears nobody is itself the fault. */
  get isolated(): boolean {
    return this.alone && this.#runningPeers().filter(({ heard }) => heard).length > 1;
  }

  setLink(link: Link): void {
    this.link = link;
    this.gateways = link.gateways
      .filter(
        (address, index) =>
          link.gateways.findIndex((other) => familyOf(other) === familyOf(address)) === index,
      )
      .map(
        (address) =>
          this.gateways.find((known) => known.address === address) ?? {
            address,
            mac: undefined,
            askedMs: NEVER,
          },
      );
  }

  noteWitness(): void {
    this.witnessCount++;
    this.alone = false;
  }

  noteOutside(nowMs: number): void {
    this.outsideMs = nowMs;
    this.noteWitness();
  }

  /** Whether, since then, this node has been shown to be on the side of any partition that matters. */
  anchoredSince(sinceMs: number): boolean {
    if (this.outsideMs >= sinceMs) return true;
    const peers = this.#runningPeers();
    const quorum = Math.min(MAX_QUORUM, Math.ceil(peers.length / 2));
    return peers.filter(({ detector }) => detector.answeredMs >= sinceMs).length >= quorum;
  }

  /** Whether every speaker that runs here has spoken since this one began to listen. */
  get hasHeardAll(): boolean {
    return this.#runningPeers().every(
      ({ speaks, speaker, speakerHeardMs }) =>
        speaks && speaker !== 'silent' && speakerHeardMs >= this.listeningMs,
    );
  }

  /** An address of ours from which `target` is on the link. */
  sourceFor(target: Ip): Ip | undefined {
    if (isIpv6LinkLocal(target)) return linkLocalOf(this.link);
    return this.link.addresses.find((prefix) => prefixContains(prefix, target))?.address;
  }

  #runningPeers(): Neighbor[] {
    return [...this.neighbors].filter(({ leaseAlive }) => leaseAlive);
  }
}

export function linkLocalOf(link: Link): Ip | undefined {
  return link.addresses.find(({ address }) => isIpv6LinkLocal(address))?.address;
}

export function addressesOf(link: Link, family: Family): Ip[] {
  return link.addresses.map(({ address }) => address).filter((address) => familyOf(address) === family);
}

export function isInUse(segment: Segment | undefined): segment is Segment & { readonly active: true } {
  return segment?.active === true && segment.link.up;
}

// This node's links, its peers' links, and which of them face each other.
import { isIpv6LinkLocal } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { prefixContains } from '../../shared/net/prefix.ts';
import type { Candidate } from '../../shared/plan/rank.ts';
import type { L2Peer } from '../engines.ts';
import { Neighbor } from './neighbor.ts';
import { Segment } from './segment.ts';
import type { Station } from './station.ts';

export class Directory {
  readonly segments = new Map<string, Segment>();
  readonly neighbors = new Set<Neighbor>();
  readonly #station: Station;
  readonly #byNode = new Map<string, Neighbor[]>();
  readonly #byMac = new Map<Mac, Neighbor[]>();
  #ownMacs = new Set<Mac>();

  constructor(station: Station) {
    this.#station = station;
  }

  setLinks(links: readonly Link[]): void {
    for (const name of this.segments.keys()) {
      if (!links.some((link) => link.name === name)) this.segments.delete(name);
    }
    for (const link of links) {
      const segment = this.segments.get(link.name);
      if (segment === undefined) this.segments.set(link.name, new Segment(this.#station.node, link));
      else segment.setLink(link);
    }
    this.#ownMacs = new Set(links.flatMap(macsOf));
    for (const neighbor of this.neighbors) {
      if (neighbor.via !== this.segments.get(neighbor.via?.name ?? '')) neighbor.heard = false;
      this.#guessVia(neighbor);
    }
  }

  /** Returns the neighbors whose standing with the API server has changed. */
  setPeers(peers: readonly L2Peer[]): Neighbor[] {
    const changed: Neighbor[] = [];
    const unlisted = new Set(this.neighbors);
    for (const peer of peers) {
      if (peer.node === this.#station.node) continue;
      for (const link of peer.links) {
        const known = this.find(peer.node, link.name);
        const neighbor = known ?? new Neighbor(peer, link, this.#station.nowMs);
        if (known === undefined || known.departed || !sameStanding(known.peer, peer)) changed.push(neighbor);
        unlisted.delete(neighbor);
        this.neighbors.add(neighbor);
        neighbor.peer = peer;
        neighbor.departed = false;
        // A link that is down has lost addresses, and may be back long before its Lease says so.
        if (link.up) neighbor.link = link;
        this.#guessVia(neighbor);
      }
    }
    for (const neighbor of unlisted) {
      if (!neighbor.departed) changed.push(neighbor);
      neighbor.departed = true;
      if (neighbor.entries.size > 0) continue;
      this.#setVia(neighbor, undefined);
      this.neighbors.delete(neighbor);
    }
    for (const neighbor of changed) neighbor.peerChangedMs = this.#station.nowMs;
    this.#index();
    return changed;
  }

  isOwn(mac: Mac): boolean {
    return this.#ownMacs.has(mac);
  }

  isNode(mac: Mac): boolean {
    return this.#ownMacs.has(mac) || this.#byMac.has(mac);
  }

  linksOf(node: string): readonly Neighbor[] {
    return this.#byNode.get(node) ?? [];
  }

  find(node: string, link: string): Neighbor | undefined {
    return this.linksOf(node).find((neighbor) => neighbor.link.name === link);
  }

  /** The link on which a candidate's liveness is judged. */
  neighborOf({ node, probeLink }: Candidate): Neighbor | undefined {
    return this.find(node, probeLink);
  }

  /** Who has `mac` on this segment. Messages name their link; for other frames the best fit is taken. */
  identify(segment: Segment, mac: Mac, link?: string): Neighbor | undefined {
    const sharing = this.#byMac.get(mac) ?? [];
    if (link !== undefined) return sharing.find((neighbor) => neighbor.link.name === link);
    if (sharing.length === 1) return sharing[0];
    // A NIC that is renamed or put into a bridge leaves its MAC to the new link.
    const facing = sharing.filter(({ via }) => via === segment);
    return facing.find(({ departed }) => !departed) ?? facing[0];
  }

  /** Returns whether that is the link on which the neighbor is judged. */
  noteHeard(neighbor: Neighbor, segment: Segment): boolean {
    const { via, link } = neighbor;
    if (via === segment && neighbor.heard) return true;
    // Two of our links may be on one segment, and then both hear it.
    const keep = via?.link.up && neighbor.heard && affinity(via.link, link) >= affinity(segment.link, link);
    if (keep) return false;
    this.#setVia(neighbor, segment);
    neighbor.heard = true;
    return true;
  }

  #guessVia(neighbor: Neighbor): void {
    if (neighbor.heard) return;
    let best: Segment | undefined;
    let bestAffinity = 0;
    for (const segment of this.segments.values()) {
      const score = affinity(segment.link, neighbor.link);
      if (score > bestAffinity) [best, bestAffinity] = [segment, score];
    }
    this.#setVia(neighbor, best);
  }

  #setVia(neighbor: Neighbor, via: Segment | undefined): void {
    if (neighbor.via === via) return;
    neighbor.via?.neighbors.delete(neighbor);
    neighbor.via = via;
    via?.neighbors.add(neighbor);
  }

  #index(): void {
    this.#byNode.clear();
    this.#byMac.clear();
    for (const neighbor of this.neighbors) {
      this.#byNode.set(neighbor.node, [...this.linksOf(neighbor.node), neighbor]);
      for (const mac of new Set(macsOf(neighbor.link))) {
        this.#byMac.set(mac, [...(this.#byMac.get(mac) ?? []), neighbor]);
      }
    }
  }
}

function macsOf(link: Link): Mac[] {
  return [link.mac, ...link.memberMacs];
}

function sameStanding(a: L2Peer, b: L2Peer): boolean {
  return (
    a.leaseAlive === b.leaseAlive &&
    a.restarting === b.restarting &&
    a.nodeReady === b.nodeReady &&
    a.bootId === b.bootId
  );
}

/** How likely two links are to be on one segment: a common subnet says more than a common name. */
function affinity(ours: Link, theirs: Link): number {
  const sharesSubnet = theirs.addresses.some(
    ({ address }) =>
      !isIpv6LinkLocal(address) && ours.addresses.some((prefix) => prefixContains(prefix, address)),
  );
  return (sharesSubnet ? 2 : 0) + (ours.name === theirs.name ? 1 : 0);
}

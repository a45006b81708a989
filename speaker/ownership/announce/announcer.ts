// Makes a change of owner known: to speakers by claims and releases, and to hosts by gratuitous ARP and
// unsolicited NA, in a burst and then as a slow refresh.
import { FAMILIES, type Family, familyOf, type Ip } from '../../../shared/net/ip.ts';
import type { Link } from '../../../shared/net/link.ts';
import type { Mac } from '../../../shared/net/mac.ts';
import { type Address, candidateOf } from '../address/address.ts';
import type { Announcement } from '../address/step.ts';
import type { Addresses } from '../address/table.ts';
import type { Context } from '../context.ts';
import { beatIntervalMs } from '../liveness/heartbeats.ts';
import { isGone, isHealthy } from '../liveness/peer.ts';
import type { Peers } from '../liveness/peers.ts';
import type { Witnesses } from '../liveness/witnesses.ts';
import { perLink } from '../per-link.ts';
import { type Progress, Stages } from '../stages.ts';
import { BURST_GAPS_MS, CLAIM_GAPS_MS, SYNC } from '../timing.ts';
import { isInUse, linkLocalOf, type OwnLink, type PeerLink } from '../topology/links.ts';
import type { Topology } from '../topology/topology.ts';
import { type Purpose, TokenBucket } from '../wire/budget.ts';
import { UNKNOWN_EPOCH } from '../wire/epoch.ts';
import type { Claim } from '../wire/packets.ts';

const CLAIMS_PER_TICK = 1000;
const LAST_STEP = BURST_GAPS_MS.length - 1;
/** A node that hears nobody sends only these, so that little is in flight should it come back. */
const EARLY_STEPS = 3;
/** Refreshes leave the rest of the allowance at rest to probes and audits. */
const REFRESH_SHARE = 4 / 7;

interface Parts {
  readonly context: Context;
  readonly topology: Topology;
  readonly addresses: Addresses;
  readonly witnesses: Witnesses;
  readonly peers: Peers;
}

/** The MAC with which the owner would answer on the segment of one of our links. */
export function standInMac(
  address: Address,
  owner: PeerLink,
  link: OwnLink,
  topology: Topology,
): Mac | undefined {
  if (owner.via === link) return owner.info.mac;
  if (owner.via && topology.defersTo(link, owner.via)) return undefined;
  const names = candidateOf(address, owner.node)?.links ?? [owner.name];
  return topology.linksOf(owner.node).find(({ via, name }) => via === link && names.includes(name))?.info.mac;
}

export class Announcer {
  readonly #parts: Parts;
  readonly #of = perLink((_: OwnLink) => ({ claims: new Stages<Ip>(CLAIM_GAPS_MS) }));
  /** Every address has its first packet before any has its second. */
  readonly #bursts: Readonly<Record<Family, Stages<Ip>>> = {
    4: new Stages(BURST_GAPS_MS),
    6: new Stages(BURST_GAPS_MS),
  };
  readonly #refreshes: Stages<Ip>;
  readonly #refreshAllowance: TokenBucket;

  constructor(parts: Parts) {
    const { refreshMs, restRate } = parts.context.settings;
    this.#parts = parts;
    this.#refreshes = new Stages([refreshMs]);
    this.#refreshAllowance = new TokenBucket(restRate * REFRESH_SHARE, 1);
  }

  hasDue(byMs: number): boolean {
    for (const link of this.#parts.topology.links.values())
      if (isInUse(link) && this.#of(link).claims.hasDue(byMs)) return true;
    return this.#bursts[4].hasDue(byMs) || this.#bursts[6].hasDue(byMs);
  }

  /** Tells all speakers whether the address is owned on this link, as it stands when the frame leaves. */
  tell(link: OwnLink, ip: Ip): void {
    this.#of(link).claims.add(ip, this.#parts.context.nowMs);
  }

  /** What was to be told before the link went down may be out of date. */
  onLinkUp(link: OwnLink): void {
    this.#of(link).claims = new Stages(CLAIM_GAPS_MS);
  }

  /**
   * A peer or a gateway is back in reach. If that ends a partition, hosts beyond it may have followed a speaker that
   * has since died, and whose claims nobody will contest. Live ones are given time to make theirs known first.
   */
  onReturn(link: OwnLink): void {
    this.#refreshes.hasten(this.#parts.context.nowMs + Math.max(SYNC.returnMs, 2 * beatIntervalMs(link)));
  }

  announce(ip: Ip, how: Announcement): void {
    const bursts = this.#bursts[familyOf(ip)];
    const step = bursts.stageOf(ip);
    // A burst that has only just begun is defence enough.
    if (how === 'defend' && step >= 0 && step < EARLY_STEPS) return;
    // A claimant that does not yield may know better, so one burst is all that it gets.
    if (how === 'stand-in' && step >= 0) return;
    this.#refreshes.delete(ip);
    if (how === 'stop') bursts.delete(ip);
    else bursts.add(ip, this.#parts.context.nowMs, how === 'once' ? LAST_STEP : 0);
  }

  /** Claims, and then the first packet of each burst. */
  tickUrgent(): void {
    for (const link of this.#parts.topology.links.values()) if (isInUse(link)) this.#sendClaims(link);
    for (const family of FAMILIES) this.#advance(family, 0);
  }

  tick(): void {
    const { nowMs } = this.#parts.context;
    for (const family of FAMILIES) for (let step = 1; step <= LAST_STEP; step++) this.#advance(family, step);
    let refreshed: Ip | undefined;
    this.#refreshes.advance(0, nowMs, (ip) => {
      if (!this.#refreshAllowance.has(1, nowMs)) return 'later';
      if (!this.#isIsolated(ip) && !this.#send(ip, 'request', 'background')) return 'later';
      this.#refreshAllowance.spend(Math.max(1, this.#linksOf(ip).length));
      refreshed = ip;
      return 'done';
    });
    if (refreshed !== undefined) this.#refreshes.add(refreshed, nowMs);
  }

  #sendClaims(link: OwnLink): void {
    const { context, addresses } = this.#parts;
    const { claims } = this.#of(link);
    if (!claims.hasDue(context.nowMs)) return;
    const owned: Claim[] = [];
    const released: Claim[] = [];
    for (const stage of CLAIM_GAPS_MS.keys()) {
      claims.advance(stage, context.nowMs, (ip) => {
        if (owned.length + released.length >= CLAIMS_PER_TICK) return 'later';
        const { state, epoch = UNKNOWN_EPOCH } = addresses.get(ip) ?? {};
        (state?.owner === link ? owned : released).push({ address: ip, epoch });
        return 'next';
      });
    }
    context.sayList(link.name, undefined, 'release', released);
    context.sayList(link.name, undefined, 'claim', owned);
  }

  #advance(family: Family, step: number): void {
    const { nowMs } = this.#parts.context;
    this.#bursts[family].advance(step, nowMs, (ip): Progress => {
      const isMuted = step >= EARLY_STEPS && this.#isIsolated(ip);
      const form = step % 2 === 0 ? 'request' : 'reply';
      if (!isMuted && !this.#send(ip, form, step === 0 ? 'urgent' : 'repeat')) return 'later';
      if (step === LAST_STEP && this.#parts.addresses.get(ip)?.state.owner?.own)
        this.#refreshes.add(ip, nowMs);
      return 'next';
    });
  }

  #send(address: Ip, form: 'request' | 'reply', purpose: Purpose): boolean {
    const { context } = this.#parts;
    const links = this.#linksOf(address);
    if (!context.spend(familyOf(address), purpose, links.length)) return false;
    for (const { name, mac } of links)
      context.send(name, undefined, { kind: 'announce', address, mac, form });
    return true;
  }

  #linksOf(ip: Ip): Link[] {
    const address = this.#parts.addresses.get(ip);
    return (address ? this.#announcingLinks(address) : []).filter(
      (link) => link.up && (familyOf(ip) === 4 || linkLocalOf(link) !== undefined),
    );
  }

  /** Each has the MAC to announce there, which for a stand-in is the owner's. */
  #announcingLinks(address: Address): Link[] {
    const { topology, peers } = this.#parts;
    const { owner } = address.state;
    if (owner === undefined) return [];
    if (!owner.own) {
      if (isHealthy(peers.of(owner)) || isGone(peers.of(owner))) return [];
      return [...topology.links.values()].flatMap((link) => {
        const mac = standInMac(address, owner, link, topology);
        return mac ? [{ ...link.info, mac }] : [];
      });
    }
    return address.links
      .flatMap((name) => topology.links.get(name) ?? [])
      .filter((link) => !topology.defersTo(link, owner))
      .map(({ info }) => info);
  }

  #isIsolated(ip: Ip): boolean {
    const owner = this.#parts.addresses.get(ip)?.state.owner;
    return owner?.own === true && this.#parts.witnesses.isIsolated(owner);
  }
}

// The fallback for a peer whose messages do not arrive. The latest announcement wins, and its speaker is asked
// for an address as a client would ask.
import type { Ip } from '../../../shared/net/ip.ts';
import { type Address, isOurs, rankAddressOf } from '../address/address.ts';
import type { Conflicts } from '../conflict/conflicts.ts';
import { isGone } from '../liveness/peer.ts';
import { SYNC } from '../timing.ts';
import { hasLiveLease, type OwnLink, type PeerLink } from '../topology/links.ts';
import { firmAfter, isFirm, prevails, UNKNOWN_EPOCH } from '../wire/epoch.ts';
import type { Sync, SyncParts } from './sync.ts';

export class ArpOnlySync implements Sync {
  readonly handsOver = false;
  readonly #parts: SyncParts;
  readonly #conflicts: Pick<Conflicts, 'ask'>;

  constructor(parts: SyncParts, conflicts: Pick<Conflicts, 'ask'>) {
    this.#parts = parts;
    this.#conflicts = conflicts;
  }

  onStatement(from: PeerLink, link: OwnLink, kind: 'announce' | 'answer', address: Address): void {
    const { addresses, heartbeats, hear, apply } = this.#parts;
    hear(from, link);
    if (kind === 'announce') this.#onAnnounce(from, address);
    else this.#onAnswer(from, address);
    const owned = addresses.ownedBy(from).get(address.ip);
    if (owned === undefined) return;
    apply(address.ip, { kind: 'seen', from, epoch: owned.epoch });
    heartbeats.heard(from, 'ready');
  }

  onChange(peer: PeerLink, changed: 'kernel' | 'speaker'): void {
    const state = this.#parts.peers.of(peer);
    if (peer.via === undefined) return;
    if (changed === 'kernel' && !isGone(state)) this.#onReturn(peer, peer.via);
    if (changed === 'speaker' && state.speaker.kind === 'live') this.#verifyRecords(peer, peer.via);
  }

  /** Another one after each miss: one address that it does not own after all must not cost it the rest. */
  addressToAsk(peer: PeerLink, unanswered: number): Ip | undefined {
    const owned = this.#parts.addresses.ownedBy(peer);
    let skip = unanswered % owned.size;
    for (const ip of owned.keys()) if (skip-- === 0) return ip;
    return undefined;
  }

  #onAnnounce(from: PeerLink, address: Address): void {
    const { context, apply } = this.#parts;
    const { ip, state, epoch } = address;
    if (state.owner?.node === from.node) return;
    const crossed = isOurs(state) && context.nowMs - state.claimedMs < SYNC.crossingMs;
    const keeps =
      crossed && prevails(rankAddressOf(address), { node: context.node, epoch }, { node: from.node, epoch });
    apply(ip, keeps ? { kind: 'challenged' } : { kind: 'seen', from, epoch: UNKNOWN_EPOCH });
  }

  #onAnswer(from: PeerLink, { ip, state, epoch, formerNode }: Address): void {
    const { context, peers, apply } = this.#parts;
    if (state.owner === undefined) {
      // Under IPVS a node's kernel answers too, with or without a speaker.
      if (hasLiveLease(from) && !from.api.restarting)
        apply(ip, { kind: 'seen', from, epoch: firmAfter(UNKNOWN_EPOCH) });
    } else if (state.owner.own) {
      const wasThereAllAlong = !isFirm(epoch) && formerNode === from.node;
      // Just back from a cut, this node leaves the first word to whoever took over.
      const { kernel } = peers.of(from);
      const isJustBack = kernel.kind === 'unreachable' || context.nowMs - kernel.sinceMs < SYNC.returnMs;
      if (wasThereAllAlong) apply(ip, { kind: 'seen', from, epoch: firmAfter(epoch) });
      else if (!isJustBack) apply(ip, { kind: 'challenged' });
    }
  }

  /** Neither side of a healed partition would otherwise learn of the other's claims. */
  #onReturn(peer: PeerLink, link: OwnLink): void {
    const owned = this.#parts.addresses.ownedBy(link);
    for (const { ip, epoch, formerNode } of owned.values()) {
      if (formerNode !== peer.node) continue;
      if (isFirm(epoch)) this.#parts.apply(ip, { kind: 'challenged' });
      else this.#conflicts.ask({ address: ip, link: link.name, wanted: () => owned.has(ip) });
    }
  }

  /** No inventory will correct what the records say of it, so it is asked. */
  #verifyRecords(peer: PeerLink, link: OwnLink): void {
    const { addresses, peers, apply } = this.#parts;
    const owned = addresses.ownedBy(peer);
    for (const address of owned.keys()) {
      const wanted = (): boolean => owned.get(address)?.state.kind === 'recorded' && !peers.of(peer).beats;
      const done = (): void => apply(address, { kind: 'not-owned', from: peer });
      if (wanted()) this.#conflicts.ask({ address, link: link.name, wanted, done });
    }
  }
}

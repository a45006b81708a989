// Calls a speaker whose beat is overdue, and says whether this node answers for it while it is away.
import { familyOf, type Ip } from '../../../shared/net/ip.ts';
import { perLink } from '../per-link.ts';
import { liesBetween } from '../round-robin.ts';
import { BEAT, NEVER } from '../timing.ts';
import { isInUse, type OwnLink, type PeerLink } from '../topology/links.ts';
import type { BeatState } from '../wire/packets.ts';
import { Census } from './census.ts';
import type { LivenessParts, Monitor } from './monitor.ts';
import { isHealthy, verdictOf } from './peer.ts';

const CALLS_PER_SWEEP = 16;

export function beatIntervalMs(link: OwnLink): number {
  return Math.max(BEAT.minMs, (link.peers.size + 1) * BEAT.perNodeMs);
}

interface Parts extends LivenessParts {
  readonly monitor: Monitor;
  /** The address to ask a speaker for, as a client would, if it cannot be hailed. */
  addressToAsk(peer: PeerLink, unanswered: number): Ip | undefined;
  onStandInChange(): void;
}

export class Heartbeats {
  readonly #parts: Parts;
  readonly #of = perLink((_: PeerLink) => ({ unanswered: 0, calledMs: NEVER, standsIn: false }));
  readonly #census: Census;
  /** Those that the next sweep must not leave to a census. */
  readonly #absent = new Set<PeerLink>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#census = new Census(parts);
  }

  heard(peer: PeerLink, state: BeatState): void {
    this.#of(peer).unanswered = 0;
    this.#parts.peers.apply(peer, { kind: 'beat', state, bootId: peer.api.bootId });
  }

  sweep(): void {
    const { topology, peers, ownsAny } = this.#parts;
    let calls = 0;
    const visited = this.#census.take() ? topology.peers : [...this.#absent];
    this.#absent.clear();
    for (const peer of visited) {
      if (!isInUse(peer.via)) continue;
      const isOverdue = this.#isOverdue(peer, peer.via);
      if (isOverdue && calls < CALLS_PER_SWEEP && this.#call(peer, peer.via)) calls++;
      this.reviewStandIn(peer, false);
      if (isOverdue && (peers.of(peer).speaker.kind !== 'silent' || ownsAny(peer))) this.#absent.add(peer);
    }
  }

  standsInFor(peer: PeerLink): boolean {
    return this.#of(peer).standsIn;
  }

  /** The next live speaker by name stands in, unless it is the owner's `rival`. */
  wouldStandIn(owner: PeerLink, rival?: PeerLink): boolean {
    const { context, peers } = this.#parts;
    const isAhead = (other: PeerLink): boolean =>
      other.node !== rival?.node &&
      liesBetween(other.node, owner.node, context.node) &&
      isHealthy(peers.of(other));
    return context.settings.standIn && ![...(owner.via?.peers ?? [])].some(isAhead);
  }

  /** Until the owner's own speaker is ready again. */
  reviewStandIn(peer: PeerLink, wasLive: boolean): void {
    const { peers, ownsAny } = this.#parts;
    const record = this.#of(peer);
    const state = peers.of(peer);
    const { kind } = state.speaker;
    const standsIn =
      (kind === 'silent' || (kind === 'starting' && (wasLive || record.standsIn))) &&
      ownsAny(peer) &&
      verdictOf(state) === 'alive' &&
      this.wouldStandIn(peer);
    if (standsIn !== record.standsIn) this.#parts.onStandInChange();
    record.standsIn = standsIn;
  }

  #isOverdue(peer: PeerLink, via: OwnLink): boolean {
    const { context, peers } = this.#parts;
    const { speaker, beats } = peers.of(peer);
    return context.nowMs - speaker.heardMs >= beatIntervalMs(via) + (beats ? BEAT.overdueMs : 0);
  }

  #call(peer: PeerLink, via: OwnLink): boolean {
    const { context, peers, monitor } = this.#parts;
    const { nowMs } = context;
    const { speaker, beats } = peers.of(peer);
    const record = this.#of(peer);
    const address = this.#parts.addressToAsk(peer, record.unanswered);
    const { gapMs, count } = address === undefined ? BEAT.hails : BEAT.asks;
    if (nowMs - record.calledMs < gapMs) return false;
    if (record.unanswered >= count) {
      if (speaker.kind !== 'silent') peers.apply(peer, { kind: 'calls-unanswered' });
      // Beats come by themselves when it is back. Answers do not.
      if (address === undefined) return false;
    }
    if (address !== undefined) {
      if (!context.spend(familyOf(address), 'probe')) return false;
      context.send(via.name, peer.info.mac, { kind: 'ask', address });
    }
    context.say(via.name, peer.info.mac, { kind: 'hail' });
    record.calledMs = nowMs;
    // What its silence means depends on its kernel, which is seldom probed if it owns nothing.
    if (record.unanswered++ === 0 && beats) monitor.examine(peer);
    return true;
  }
}

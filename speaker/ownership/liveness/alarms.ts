// Second opinions. A node that misses an owner raises an alarm, and a few others vouch for the owner or second it.
// All but those and the owner's successors stand aside, or one death would set every node probing and calling.
import type { Context } from '../context.ts';
import { liesBetween } from '../round-robin.ts';
import { TURN } from '../timing.ts';
import type { OwnLink, PeerLink } from '../topology/links.ts';
import { isHealthy } from './peer.ts';
import type { Peers } from './peers.ts';

const VOUCHERS = 3;
const ALARM_EVERY_MISSES = 3;

/** What an alarm about a suspect has made of this node. */
type Role = { readonly kind: 'voucher' | 'claimant' } | { readonly kind: 'aside'; readonly sinceMs: number };

export interface AlarmParts {
  readonly context: Context;
  readonly peers: Peers;
  ownsAny(peer: PeerLink): boolean;
  /** Whether this node would be the first to take one of its addresses. */
  isSuccessorOf(peer: PeerLink): boolean;
}

export class Alarms {
  readonly #parts: AlarmParts;
  readonly #roles = new Map<PeerLink, Role>();

  constructor(parts: AlarmParts) {
    this.#parts = parts;
  }

  standsAside(suspect: PeerLink): boolean {
    return this.#roles.get(suspect)?.kind === 'aside';
  }

  onAlarm(suspect: PeerLink, from: PeerLink): void {
    const { context, isSuccessorOf } = this.#parts;
    if (this.#isVoucher(suspect, from)) this.#roles.set(suspect, { kind: 'voucher' });
    else if (this.#roles.has(suspect)) return;
    else if (isSuccessorOf(suspect)) this.#roles.set(suspect, { kind: 'claimant' });
    else this.#roles.set(suspect, { kind: 'aside', sinceMs: context.nowMs });
  }

  onMiss(peer: PeerLink, via: OwnLink, misses: number): void {
    const seconds = misses === 1 && this.#roles.get(peer)?.kind === 'voucher';
    if (seconds || (misses % ALARM_EVERY_MISSES === 0 && this.#parts.ownsAny(peer)))
      this.#parts.context.say(via.name, undefined, { kind: 'alarm', suspect: peer.info.mac });
  }

  /** The vouch goes to all, since those that stand aside wait for it too. */
  onAnswer(peer: PeerLink): void {
    if (this.#roles.get(peer)?.kind !== 'voucher' || !peer.via) return;
    const { context, peers } = this.#parts;
    const speaking = peers.of(peer).speaker.kind === 'live';
    context.say(peer.via.name, undefined, { kind: 'vouch', suspect: peer.info.mac, speaking });
  }

  forget(peer: PeerLink): void {
    this.#roles.delete(peer);
  }

  /** Suspects whose successors may have died with them: a turn has passed without a vouch, or there are several. */
  takeOverdue(): PeerLink[] {
    const patienceMs = this.#roles.size > 1 ? 0 : TURN.failoverMs;
    const overdue: PeerLink[] = [];
    for (const [peer, role] of this.#roles)
      if (role.kind === 'aside' && this.#parts.context.nowMs - role.sinceMs >= patienceMs) overdue.push(peer);
    for (const peer of overdue) this.#roles.set(peer, { kind: 'claimant' });
    return overdue;
  }

  /** The few that follow the suspect by name. */
  #isVoucher(suspect: PeerLink, accuser: PeerLink): boolean {
    const { context, peers } = this.#parts;
    const closer = [...(suspect.via?.peers ?? [])].filter(
      (other) =>
        other !== accuser &&
        liesBetween(other.node, suspect.node, context.node) &&
        isHealthy(peers.of(other)),
    );
    return closer.length < VOUCHERS;
  }
}

import type { Link } from '../../shared/net/link.ts';
import type { L2Peer } from '../engines.ts';
import { Detector } from './detector.ts';
import type { Entry } from './ledger.ts';
import type { Segment } from './segment.ts';
import { NEVER } from './station.ts';

const MAX_HOLD_DOUBLINGS = 3;
/** Failures are forgotten after this many stable periods without one. */
const FORGIVEN_AFTER = 20;
/** Long enough that the beats of a peer that has just come back into reach would have arrived. */
const UNHEARD_MS = 2000;

/** One link of another node: what it holds there, and whether its kernel and its speaker are alive. */
export class Neighbor {
  readonly local = false;
  readonly node: string;
  peer: L2Peer;
  /** When its Lease or its Node last said something new. */
  peerChangedMs = 0;
  link: Link;
  /** No Lease lists it any more. It is remembered while it holds something. */
  departed = false;
  /** Our link towards it: a guess until it is `heard`. */
  via: Segment | undefined;
  heard = false;

  readonly entries = new Set<Entry>();
  digest = 0;
  /** The digest in its last beat, while ours differs from it. */
  awaitedDigest: number | undefined;
  pulledMs = NEVER;

  readonly detector = new Detector();
  /** Whether we had reason to think ourselves on the clients' side when it was found dead. */
  deathIsCertain = false;

  speaker: 'unknown' | 'starting' | 'live' | 'silent' = 'unknown';
  /** When the speaker last became live, or ceased to be. */
  speakerSinceMs: number;
  speakerHeardMs: number;
  /** Whether its messages arrive, or did until its speaker stopped. Some networks carry nothing but IP and ARP. */
  speaks = false;
  unansweredCalls = 0;
  calledMs = NEVER;
  saidRestarting = false;
  /** Of the boot in which its speaker was last live. */
  bootId: string;
  /** Whether this node answers for it. */
  covered = false;

  #failures = 0;
  #failedMs = NEVER;

  constructor(peer: L2Peer, link: Link, nowMs: number) {
    this.node = peer.node;
    this.peer = peer;
    this.link = link;
    this.bootId = peer.bootId;
    this.speakerSinceMs = nowMs;
    this.speakerHeardMs = nowMs;
  }

  get leaseAlive(): boolean {
    return this.peer.leaseAlive && !this.departed;
  }

  /** Both its kernel and its speaker answer. */
  get healthy(): boolean {
    return this.speaker === 'live' && !this.detector.gone;
  }

  /** Known not to be taking addresses. Without messages, only its Lease could say that of its speaker. */
  get absent(): boolean {
    return this.detector.gone || (this.speaks && this.speaker === 'silent');
  }

  /** Its messages have ceased, though its kernel has gone on answering. */
  get fellQuiet(): boolean {
    const quietMs = this.detector.answeredMs - Math.max(this.speakerSinceMs, this.speakerHeardMs);
    return this.speaks && this.speaker === 'silent' && !this.detector.gone && quietMs >= UNHEARD_MS;
  }

  noteFailure(stableMs: number, nowMs: number): void {
    this.#failures = nowMs - this.#failedMs > FORGIVEN_AFTER * stableMs ? 1 : this.#failures + 1;
    this.#failedMs = nowMs;
  }

  /** When it will have been healthy for long enough. Each failure soon after another doubles the wait. */
  stableAtMs(stableMs: number): number {
    const doublings = Math.min(MAX_HOLD_DOUBLINGS, Math.max(0, this.#failures - 1));
    return Math.max(this.speakerSinceMs, this.detector.verdictMs) + stableMs * 2 ** doublings;
  }
}

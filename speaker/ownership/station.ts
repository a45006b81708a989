import type { Mac } from '../../shared/net/mac.ts';
import { Budget } from './budget.ts';
import type { Message, Outgoing, Packet } from './packets.ts';

export interface Settings {
  /** How long a node may leave probes unanswered. */
  readonly timeoutMs: number;
  /** The same where a bond or Wi-Fi is at either end. */
  readonly bondTimeoutMs: number;
  /** How long a node whose kernel answers keeps its addresses without a speaker. */
  readonly graceMs: number;
  /** The same after the speaker said that it would be back. */
  readonly restartGraceMs: number;
  /** How long a preferred node must be healthy before it is given anything. */
  readonly stableMs: number;
  /** How long a speaker listens, after its start or its link's, before it claims. */
  readonly startWaitMs: number;
  readonly refreshMs: number;
  /** Packets a second while addresses move or are new. */
  readonly burstRate: number;
  /** Packets a second otherwise. */
  readonly restRate: number;
  readonly arpInspection: boolean;
  /** Whether to answer for an owner whose speaker is silent. */
  readonly standIn: boolean;
}

/** The pace of probes at rest. Half of it adds to the average outage, and a speaker's CPU at rest goes by it. */
export const PROBE_MS = 50;
/** How long such a probe is given before it counts as missed. */
export const ANSWER_MS = 20;
/** The pace of all work that is in a hurry. */
export const HURRY_MS = 10;
export const NEVER = Number.NEGATIVE_INFINITY;

/** What every part of the machine shares: who it is, its clock, and its way out. */
export class Station {
  readonly node: string;
  readonly settings: Settings;
  readonly budget: Budget;
  /** Counts only time in which the speaker ran, so that no deadline passes while it is paused. */
  nowMs = 0;
  /** Since when no more speakers are awaited. */
  gatheredMs = 0;
  /** The addresses that this node answers for, as their owner or a stand-in, are not what they were. */
  dutiesChanged = false;
  #outbox: Outgoing[] = [];

  constructor(node: string, settings: Settings) {
    this.node = node;
    this.settings = settings;
    this.budget = new Budget(settings);
  }

  send(link: string, to: Mac | undefined, packet: Packet): void {
    this.#outbox.push({ link, to, packet });
  }

  say(link: string, to: Mac | undefined, message: Message): void {
    this.send(link, to, { kind: 'message', from: link, message });
  }

  takeOutgoing(): Outgoing[] {
    const outgoing = this.#outbox;
    if (outgoing.length > 0) this.#outbox = [];
    return outgoing;
  }
}

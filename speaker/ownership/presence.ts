// Is a neighbor's speaker alive, and if not, who answers for it meanwhile?
import { familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Directory } from './directory.ts';
import type { Neighbor } from './neighbor.ts';
import type { SpeakerState } from './packets.ts';
import { liesBetween } from './rota.ts';
import { isInUse, type Segment } from './segment.ts';
import type { Station } from './station.ts';

const MIN_BEAT_MS = 400;
/** All speakers on a link together send at most 200 beats a second. */
const BEAT_MS_PER_NODE = 5;
const OVERDUE_MS = 200;
const HAILS = { gapMs: 90, count: 5 };
/** Where messages do not get through, a speaker is asked for one of its addresses, as a client would. */
const ASKS = { gapMs: 400, count: 3 };
const CALLS_PER_SWEEP = 16;

export function beatIntervalMs(segment: Segment): number {
  return Math.max(MIN_BEAT_MS, (segment.neighbors.size + 1) * BEAT_MS_PER_NODE);
}

export interface PresenceListener {
  onOverdue(neighbor: Neighbor): void;
  onChange(neighbor: Neighbor): void;
}

export class Presence {
  readonly #station: Station;
  readonly #directory: Directory;
  readonly #listener: PresenceListener;

  constructor(station: Station, directory: Directory, listener: PresenceListener) {
    this.#station = station;
    this.#directory = directory;
    this.#listener = listener;
  }

  heard(neighbor: Neighbor, state: SpeakerState): void {
    neighbor.speakerHeardMs = this.#station.nowMs;
    neighbor.unansweredCalls = 0;
    if (state !== 'starting') neighbor.saidRestarting = state === 'restarting';
    if (state === 'ready') neighbor.bootId = neighbor.peer.bootId;
    this.#become(neighbor, ({ starting: 'starting', ready: 'live', restarting: 'silent' } as const)[state]);
  }

  /** Its silence so far may have been our own deafness, so its grace starts over. */
  forgive(neighbor: Neighbor): void {
    neighbor.speakerSinceMs = this.#station.nowMs;
  }

  sweep(): void {
    let calls = 0;
    for (const neighbor of this.#directory.neighbors) {
      const { via } = neighbor;
      if (!isInUse(via)) continue;
      if (calls < CALLS_PER_SWEEP && this.#callIfOverdue(neighbor, via)) calls++;
      this.#cover(neighbor);
    }
  }

  #callIfOverdue(neighbor: Neighbor, via: Segment): boolean {
    const { nowMs, budget } = this.#station;
    if (nowMs - neighbor.speakerHeardMs < beatIntervalMs(via) + (neighbor.speaks ? OVERDUE_MS : 0))
      return false;
    const address = neighbor.speaks ? undefined : addressToAsk(neighbor);
    const { gapMs, count } = address === undefined ? HAILS : ASKS;
    if (nowMs - neighbor.calledMs < gapMs) return false;
    if (neighbor.unansweredCalls >= count) {
      this.#become(neighbor, 'silent');
      // Beats come by themselves when it is back. Answers do not.
      if (address === undefined) return false;
    }
    if (address !== undefined) {
      if (!budget.take(familyOf(address), 'probe', nowMs)) return false;
      this.#station.send(via.name, neighbor.link.mac, { kind: 'ask', address });
    }
    this.#station.say(via.name, neighbor.link.mac, { kind: 'hail' });
    neighbor.calledMs = nowMs;
    if (neighbor.unansweredCalls++ === 0 && neighbor.speaks) this.#listener.onOverdue(neighbor);
    return true;
  }

  #become(neighbor: Neighbor, state: Neighbor['speaker']): void {
    const before = neighbor.speaker;
    if (before === state) return;
    neighbor.speaker = state;
    if (before === 'live' || before === 'unknown' || state === 'live')
      neighbor.speakerSinceMs = this.#station.nowMs;
    this.#cover(neighbor, before === 'live');
    this.#listener.onChange(neighbor);
  }

  /** The next live speaker by name stands in, until the owner's own is ready again. */
  #cover(neighbor: Neighbor, wasLive = false): void {
    const { node, settings } = this.#station;
    const { speaker, via, detector, covered } = neighbor;
    const isAway = speaker === 'silent' || (speaker === 'starting' && (wasLive || neighbor.covered));
    neighbor.covered =
      isAway &&
      settings.standIn &&
      neighbor.entries.size > 0 &&
      detector.verdict === 'alive' &&
      ![...(via?.neighbors ?? [])].some(
        (other) => other.healthy && liesBetween(other.node, neighbor.node, node),
      );
    if (neighbor.covered !== covered) this.#station.dutiesChanged = true;
  }
}

/** Another one after each miss: one address that it does not hold after all must not cost it the rest. */
function addressToAsk({ entries, unansweredCalls }: Neighbor): Ip | undefined {
  let skip = unansweredCalls % entries.size;
  for (const { address } of entries) if (skip-- === 0) return address;
  return undefined;
}

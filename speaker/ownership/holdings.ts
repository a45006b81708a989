// The only place where an address changes hands, and all that follows from it.
import type { OwnershipChange } from '../engines.ts';
import type { Agenda } from './agenda.ts';
import type { Announcer } from './announcer.ts';
import type { Conflicts } from './conflicts.ts';
import type { TakeCause } from './decision.ts';
import type { Directory } from './directory.ts';
import type { Gossip } from './gossip.ts';
import type { Entry, Holder, Ledger } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import type { Segment } from './segment.ts';
import type { Station } from './station.ts';
import type { Watch } from './watch.ts';
import { confirmed, isFirm, type Weight } from './weight.ts';

export type ReleaseCause = 'taken-over' | 'link-down' | 'removed' | 'conflict';

export interface Change extends OwnershipChange {
  /** On a failover: how long the old owner had not answered. */
  readonly silenceMs?: number;
}

export interface HoldingsParts {
  readonly station: Station;
  readonly ledger: Ledger;
  readonly directory: Directory;
  readonly agenda: Agenda;
  readonly gossip: Gossip;
  readonly announcer: Announcer;
  readonly conflicts: Conflicts;
  readonly watch: Watch;
}

/** A provisional claim becomes firm after this long in good company without being contested. */
const PROBATION_MS = 2000;
const WITNESS_GAP_MS = 500;
/** A client's sign of life is a single packet, so it has to count for longer than the probation. */
const ANCHOR_HOLDS_MS = 3000;

interface Probation {
  readonly entries: Set<Entry>;
  anchoredSinceMs: number | undefined;
  calledMs: number;
}

export class Holdings {
  readonly #parts: HoldingsParts;
  readonly #probations = new Map<Segment, Probation>();
  /** Claims that an isolated node keeps to itself, since it will probably have to take them back. */
  readonly #unreported = new Map<Entry, Change>();
  /** Taken before their check had finished, and whether they were in service before. */
  readonly #unannounced = new Map<Entry, boolean>();
  #changes: Change[] = [];

  constructor(parts: HoldingsParts) {
    this.#parts = parts;
  }

  takeChanges(): Change[] {
    const changes = this.#changes;
    if (changes.length > 0) this.#changes = [];
    return changes;
  }

  take(entry: Entry, segment: Segment, weight: Weight, cause: TakeCause): void {
    const { station, announcer } = this.#parts;
    const { address, holder: former, check, inService } = entry;
    const formerNode = former?.node ?? entry.recordedNode ?? entry.formerNode;
    const failed = former?.local === false && former.detector.gone;
    const change: Change = {
      address,
      owned: true,
      cause,
      otherNode: cause === 'resumed' || formerNode === station.node ? undefined : formerNode,
      silenceMs: failed ? station.nowMs - former.detector.answeredMs : undefined,
    };
    this.hold(entry, segment, weight);
    if (entry.own === undefined) entry.links = [segment.name];
    if (former === undefined && check === 'running') {
      entry.check = 'overdue';
      this.#unannounced.set(entry, inService);
    } else if (cause === 'resumed' && isFirm(weight)) announcer.remind(entry);
    else announcer.burst(entry);

    if (!isFirm(weight) && segment.isolated) this.#unreported.set(entry, change);
    else this.#report(entry, change);
  }

  /** Also for an address that this node already holds, with another weight or on another link. */
  hold(entry: Entry, segment: Segment, weight: Weight): void {
    this.#assign(entry, segment, weight);
    this.#parts.gossip.tell(segment, entry);
    if (isFirm(weight)) return;
    const probation = this.#probations.get(segment) ?? {
      entries: new Set(),
      anchoredSinceMs: undefined,
      calledMs: 0,
    };
    this.#probations.set(segment, probation);
    probation.entries.add(entry);
  }

  /** Records a neighbor's claim, and stops answering if the address was ours. */
  cede(entry: Entry, to: Neighbor, weight: Weight): void {
    if (entry.holder?.local) this.#stop(entry, 'taken-over', to.node);
    this.#assign(entry, to, weight);
  }

  release(entry: Entry, cause: ReleaseCause): void {
    this.#stop(entry, cause, undefined);
    this.vacate(entry);
  }

  vacate(entry: Entry): void {
    this.#assign(entry, undefined, entry.weight);
  }

  /** Announces again, unless the first announcement is still to come. */
  defend(entry: Entry): void {
    if (!this.#unannounced.has(entry)) this.#parts.announcer.defend(entry);
  }

  /** Acts on a check that finished after the claim. */
  concludeCheck(entry: Entry): void {
    const wasInService = this.#unannounced.get(entry);
    const stranger = this.#parts.conflicts.strangerAt(entry);
    if (wasInService === undefined || stranger === 'testing') return;
    if (stranger !== undefined && !wasInService) {
      this.release(entry, 'conflict');
      entry.inService = false;
    } else if (entry.check === 'passed') {
      this.#unannounced.delete(entry);
      this.#parts.announcer.burst(entry);
    }
  }

  sweep(): void {
    const { nowMs } = this.#parts.station;
    for (const [segment, probation] of this.#probations) {
      if (probation.entries.size === 0) this.#probations.delete(segment);
      else if (nowMs - probation.calledMs >= WITNESS_GAP_MS) this.#review(segment, probation);
    }
  }

  #review(segment: Segment, probation: Probation): void {
    const { station, watch } = this.#parts;
    const { nowMs } = station;
    probation.calledMs = nowMs;
    watch.callWitnesses(segment);
    const [oldest] = probation.entries;
    const heardSinceMs = Math.max(nowMs - ANCHOR_HOLDS_MS, oldest?.claimedMs ?? 0);
    const isAnchored = segment.anchoredSince(segment.alone ? nowMs : heardSinceMs);
    probation.anchoredSinceMs = isAnchored ? (probation.anchoredSinceMs ?? nowMs) : undefined;
    const sinceMs = probation.anchoredSinceMs;
    if (sinceMs === undefined || nowMs - sinceMs < PROBATION_MS) return;
    for (const entry of probation.entries) {
      // They are in the order of their claims.
      if (nowMs - entry.claimedMs < PROBATION_MS) return;
      if (this.#unannounced.has(entry)) continue;
      this.hold(entry, segment, confirmed(entry.weight));
      const change = this.#unreported.get(entry);
      if (change === undefined) continue;
      this.#report(entry, change);
      this.defend(entry);
    }
  }

  #assign(entry: Entry, holder: Holder | undefined, weight: Weight): void {
    const { station, ledger, agenda, gossip, conflicts } = this.#parts;
    const former = entry.holder;
    ledger.assign(entry, holder, weight, station.nowMs);
    if (former?.local) {
      this.#probations.get(former)?.entries.delete(entry);
      if (former !== holder) gossip.tell(former, entry);
    }
    if (former === holder) return;
    if ([former, holder].some((each) => each?.local || each?.covered)) station.dutiesChanged = true;
    entry.claimedMs = station.nowMs;
    conflicts.review(entry.address);
    agenda.wake(entry);
    agenda.wakeAll(ledger.followersOf(entry));
  }

  #stop(entry: Entry, cause: ReleaseCause, otherNode: string | undefined): void {
    this.#parts.announcer.cancel(entry);
    this.#unannounced.delete(entry);
    if (!this.#unreported.delete(entry))
      this.#changes.push({ address: entry.address, owned: false, cause, otherNode });
  }

  #report(entry: Entry, change: Change): void {
    this.#unreported.delete(entry);
    this.#changes.push(change);
  }
}

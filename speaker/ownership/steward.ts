// Turns news from the API and about links into work on the agenda, and carries out the decisions.
import type { Ip } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { L2Address } from '../engines.ts';
import { CHECK_DEADLINE_MS, decide } from './decide.ts';
import type { View } from './decision.ts';
import type { Entry } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import type { ReceptionParts } from './reception.ts';
import { linkLocalOf, type Segment } from './segment.ts';
import { isFit } from './succession.ts';
import { firmAfter, provisionalAfter, UNKNOWN_WEIGHT } from './weight.ts';

/** Bounds a tick to a few milliseconds, so that probes keep their pace while thousands of addresses move. */
const DECISIONS_PER_TICK = 400;
const OFFER_GAP_MS = { early: 150, late: 2000 };
const EARLY_OFFERS = 20;

export class Steward {
  readonly #parts: ReceptionParts;
  readonly #view: View;

  constructor(parts: ReceptionParts, view: View) {
    this.#parts = parts;
    this.#view = view;
  }

  begin(recordedOwners: ReadonlyMap<Ip, string>): void {
    const { ledger, directory, holdings } = this.#parts;
    for (const segment of directory.segments.values()) this.#settle(segment);
    for (const [address, node] of recordedOwners) {
      const entry = ledger.get(address);
      if (entry === undefined) continue;
      const candidate = entry.candidate(node);
      const neighbor = candidate && directory.neighborOf(candidate);
      entry.inService = true;
      // It is taken at its record until it, or anyone else, says otherwise.
      if (neighbor === undefined) entry.recordedNode = node;
      else holdings.cede(entry, neighbor, UNKNOWN_WEIGHT);
      entry.hearsay = neighbor !== undefined;
      entry.specIsNewer = true;
    }
  }

  list(spec: L2Address, begun: boolean): void {
    const { station, ledger, directory, agenda, holdings, announcer } = this.#parts;
    const before = ledger.get(spec.address)?.spec;
    // Or a stale view would pass for a new one whenever the reconciler went over it again.
    if (before !== undefined && isSame(before, spec)) return;
    const own = spec.candidates.find(({ node }) => node === station.node);
    const entry = ledger.list(spec, own);
    if (before === undefined) entry.listedMs = station.nowMs;
    entry.changedMs = station.nowMs;
    entry.specIsNewer = true;
    if (begun && spec.moveTo !== before?.moveTo)
      entry.moveTo = spec.moveTo === entry.holder?.node ? undefined : spec.moveTo;
    if (before !== undefined && preferredNodeRecovered(before, spec)) {
      entry.preferredAtMs = station.nowMs + station.settings.stableMs;
    }
    agenda.wake(entry);
    if (own === undefined) return;

    const gainedLink = own.links.some((link) => !entry.links.includes(link));
    const segment = directory.segments.get(own.probeLink);
    entry.links = own.links;
    if (segment !== undefined) segment.active = true;
    if (!entry.holder?.local) return;
    if (segment?.link.up && segment !== entry.holder) holdings.hold(entry, segment, entry.weight);
    if (gainedLink) announcer.burst(entry);
  }

  remove(address: Ip): void {
    const { ledger, holdings, conflicts, agenda } = this.#parts;
    const entry = ledger.get(address);
    if (entry === undefined) return;
    if (entry.holder?.local) holdings.release(entry, 'removed');
    // A live holder will say when it lets go. Any other never would.
    else if (entry.holder?.speaks === false || entry.holder?.absent) holdings.vacate(entry);
    entry.check = 'none';
    ledger.unlist(entry);
    conflicts.review(address);
    agenda.wake(entry);
  }

  setLinks(links: readonly Link[], begun: boolean): void {
    const { station, ledger, directory, agenda, holdings } = this.#parts;
    const before = new Map([...directory.segments.values()].map((segment) => [segment, segment.link]));
    directory.setLinks(links);
    for (const [segment, link] of before) {
      if (!link.up || (directory.segments.get(link.name) === segment && segment.link.up)) continue;
      segment.alone = true;
      for (const entry of segment.entries) {
        holdings.release(entry, 'link-down');
        entry.recordedNode = station.node;
      }
    }
    for (const segment of directory.segments.values()) {
      const { link } = segment;
      const old = before.get(segment);
      const cameUp = link.up && !old?.up;
      const gainedIpv6 =
        linkLocalOf(link) !== undefined && (old === undefined || linkLocalOf(old) === undefined);
      if (!cameUp && !gainedIpv6 && link.mac === old?.mac) continue;
      if (cameUp && begun) this.#settle(segment);
      for (const entry of ledger.all()) {
        if (!entry.links.includes(link.name)) continue;
        if (entry.own?.probeLink === link.name) segment.active = true;
        if (entry.holder?.local) holdings.defend(entry);
        else agenda.wake(entry);
      }
    }
  }

  /** Something about the neighbor has changed. */
  reconsider(neighbor: Neighbor): void {
    this.#parts.agenda.wakeAll(neighbor.entries);
    this.#parts.agenda.spreadNews();
  }

  tick(): void {
    let decisions = 0;
    for (const entry of this.#parts.agenda.take(this.#parts.station.nowMs)) {
      this.#attend(entry);
      if (++decisions === DECISIONS_PER_TICK) return;
    }
  }

  #attend(entry: Entry): void {
    const { station, agenda, holdings, conflicts, gossip, notices } = this.#parts;
    holdings.concludeCheck(entry);
    const decision = decide(entry, this.#view);
    entry.offered = false;
    switch (decision.kind) {
      case 'rest':
        break;
      case 'wait':
        agenda.wait(entry, decision.untilMs);
        if (decision.neverHeard !== undefined) notices.noteAwaited(decision.neverHeard);
        break;
      case 'check':
        conflicts.check(entry, decision.segment);
        agenda.wait(entry, station.nowMs + CHECK_DEADLINE_MS);
        break;
      case 'take': {
        const weight = (decision.firm ? firmAfter : provisionalAfter)(entry.weight);
        holdings.take(entry, decision.segment, weight, decision.cause);
        break;
      }
      case 'offer':
        gossip.offer(entry, decision.to);
        agenda.wait(
          entry,
          station.nowMs + OFFER_GAP_MS[++entry.offersMade < EARLY_OFFERS ? 'early' : 'late'],
        );
        break;
    }
  }

  /** What was known on a link before it came up is not to be acted on until the others have been heard. */
  #settle(segment: Segment): void {
    const { station, gossip, presence, watch } = this.#parts;
    segment.listeningMs = station.nowMs;
    segment.settledMs = station.nowMs + station.settings.startWaitMs;
    gossip.restart(segment);
    for (const neighbor of segment.neighbors) {
      presence.forgive(neighbor);
      watch.acquit(neighbor);
    }
  }
}

function preferredNodeRecovered(before: L2Address, after: L2Address): boolean {
  const unfit = before.candidates.filter((candidate) => candidate.score > 0 && !isFit(candidate));
  return unfit.some(({ node }) =>
    after.candidates.some((candidate) => candidate.node === node && isFit(candidate)),
  );
}

/** The driver interns candidates, so that equal ones are identical. */
function isSame(a: L2Address, b: L2Address): boolean {
  return (
    a.rankAddress === b.rankAddress &&
    a.moveTo === b.moveTo &&
    a.candidates.length === b.candidates.length &&
    a.candidates.every((candidate, index) => candidate === b.candidates[index])
  );
}

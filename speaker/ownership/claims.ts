// What to make of other nodes' claims, whether they come in messages or as plain ARP and NDP.
import type { Ip } from '../../shared/net/ip.ts';
import type { Holdings, HoldingsParts } from './holdings.ts';
import type { Entry } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import type { Claim } from './packets.ts';
import type { Segment } from './segment.ts';
import { firmAfter, isFirm, prevails, UNKNOWN_WEIGHT } from './weight.ts';

/** Two announcements this close together crossed on the wire, and neither is the later one. */
const CROSSING_MS = 1000;
/** Ample time for a successor to notice that this node is back, also if its kernel has to repeat a question. */
const RETURN_MS = 3000;

export class Claims {
  readonly #parts: HoldingsParts;
  readonly #holdings: Holdings;

  constructor(parts: HoldingsParts, holdings: Holdings) {
    this.#parts = parts;
    this.#holdings = holdings;
  }

  onClaims(from: Neighbor, claims: readonly Claim[]): void {
    for (const { address, weight } of claims) {
      const entry = this.#parts.ledger.admit(address);
      if (entry === undefined || (entry.holder === from && entry.weight === weight)) continue;
      const { holder } = entry;
      const isContested =
        holder !== undefined && holder.node !== from.node && (holder.local || holder.healthy);
      if (
        !isContested ||
        prevails(entry.rankAddress, { node: from.node, weight }, { node: holder.node, weight: entry.weight })
      ) {
        // Or we would take the address straight back, on evidence that is older than the claim.
        if (holder !== from) this.#parts.watch.acquit(from);
        this.#holdings.cede(entry, from, weight);
      } else if (holder.local) this.#reassert(entry, holder);
    }
  }

  onInventory(from: Neighbor, part: number, parts: number, claims: readonly Claim[]): void {
    this.onClaims(from, claims);
    // A speaker that is starting has yet to resume what it held.
    if (from.speaker === 'starting') return;
    const listed = new Set(claims.map(({ address }) => address));
    for (const entry of from.entries) {
      if (entry.hash % parts === part && !listed.has(entry.address)) this.#vacate(entry, from);
    }
  }

  onRelease(from: Neighbor, claims: readonly Claim[]): void {
    for (const { address } of claims) {
      const entry = this.#parts.ledger.get(address);
      if (entry?.holder === from) {
        this.#vacate(entry, from);
        // It was never confirmed, and may have been given up over a conflict.
        if (entry.weight === UNKNOWN_WEIGHT) entry.inService = false;
      }
      // It held the address too, so some clients may still be sending there.
      else if (entry?.holder?.local) this.#holdings.defend(entry);
    }
  }

  onOffer(from: Neighbor, claims: readonly Claim[]): void {
    for (const { address, weight } of claims) {
      const entry = this.#parts.ledger.get(address);
      if (entry?.holder?.local) this.#parts.gossip.tell(entry.holder, entry);
      if (entry?.holder?.node !== from.node || entry.holder.local) continue;
      this.#holdings.cede(entry, entry.holder, weight);
      entry.offered = true;
      this.#parts.agenda.wake(entry);
    }
  }

  onReminder(segment: Segment, claims: readonly Claim[]): void {
    for (const { address, weight } of claims) {
      const entry = this.#parts.ledger.get(address);
      if (entry?.spec === undefined || (entry.holder !== undefined && entry.weight >= weight)) continue;
      if (entry.holder?.local) this.#holdings.hold(entry, entry.holder, weight);
      else this.#holdings.take(entry, segment, weight, 'resumed');
    }
  }

  /** A gratuitous ARP or NA from a node. */
  onAnnounce(from: Neighbor, address: Ip): void {
    const { station, ledger, gossip, watch } = this.#parts;
    const entry = ledger.get(address);
    if (entry === undefined || entry.holder?.node === from.node) return;
    const { holder, weight } = entry;
    if (from.speaks) {
      // Its message says more, and is either on its way or to be had by asking.
      gossip.pull(from);
      if (holder?.local && from.detector.gone && isFirm(weight)) this.#holdings.defend(entry);
      return;
    }
    const crossed = holder?.local && station.nowMs - entry.claimedMs < CROSSING_MS;
    if (crossed && prevails(entry.rankAddress, { node: holder.node, weight }, { node: from.node, weight })) {
      this.#holdings.defend(entry);
    } else {
      watch.acquit(from);
      this.#holdings.cede(entry, from, UNKNOWN_WEIGHT);
    }
  }

  /** A node that sends no messages has answered our question about the address. */
  onAnswer(from: Neighbor, entry: Entry): void {
    const { holder, weight } = entry;
    if (holder === undefined) {
      // Under IPVS a node's kernel answers too, with or without a speaker.
      if (!from.leaseAlive || from.peer.restarting) return;
      this.#holdings.cede(entry, from, firmAfter(UNKNOWN_WEIGHT));
    } else if (holder.local) {
      const wasThereAllAlong = !isFirm(weight) && entry.formerNode === from.node;
      // Just back from a cut, this node leaves the first word to whoever took over: see onReturn.
      const { verdict, verdictMs } = from.detector;
      const isJustBack = verdict === 'unreachable' || this.#parts.station.nowMs - verdictMs < RETURN_MS;
      if (wasThereAllAlong) this.#holdings.cede(entry, from, firmAfter(weight));
      else if (!isJustBack) this.#holdings.defend(entry);
    }
  }

  /** Without messages, neither side of a healed partition would learn of the other's claims. */
  onReturn(from: Neighbor): void {
    for (const entry of from.via?.entries ?? []) {
      if (entry.formerNode !== from.node || !entry.holder?.local) continue;
      if (isFirm(entry.weight)) this.#holdings.defend(entry);
      else this.#parts.conflicts.audit(entry, entry.holder, true);
    }
  }

  /** No kernel announces by itself. So its speaker runs, behind a new filter or with messages that we cannot read. */
  onMessagesBlocked(from: Neighbor): void {
    from.speaks = false;
    from.awaitedDigest = undefined;
    this.#showLife(from.via);
  }

  /** When all fall silent it may be the network's doing, and then they take this speaker for dead too. */
  onSilent({ via, speaks, saidRestarting, detector }: Neighbor): void {
    // With its kernel silent too, this node may be deaf, and would only draw clients from its successor.
    if (!speaks || saidRestarting || detector.gone || detector.misses > 0) return;
    if (![...(via?.neighbors ?? [])].some(({ healthy }) => healthy)) this.#showLife(via);
  }

  /** No inventory will correct what the records say of a node that sends no messages, so it is asked. */
  onLive(from: Neighbor): void {
    if (from.speaks || from.via === undefined) return;
    for (const entry of from.entries) {
      if (entry.hearsay) this.#parts.conflicts.verify(entry, from.via, () => this.#vacate(entry, from));
    }
  }

  #showLife(segment: Segment | undefined): void {
    const [entry] = segment?.entries ?? [];
    if (entry !== undefined) this.#holdings.defend(entry);
  }

  /** It keeps the first turn: it may be about to resume, or have seen a deletion that we have yet to see. */
  #vacate(entry: Entry, from: Neighbor): void {
    this.#holdings.vacate(entry);
    entry.recordedNode = from.node;
  }

  #reassert(entry: Entry, segment: Segment): void {
    this.#parts.gossip.tell(segment, entry);
    this.#holdings.defend(entry);
  }
}

// Gratuitous ARP and unsolicited NA: a burst on taking an address, then a slow refresh.
import { FAMILIES, type Family, familyOf } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import { type Purpose, TokenBucket } from './budget.ts';
import type { Directory } from './directory.ts';
import type { Entry } from './ledger.ts';
import { Pipeline, type Progress } from './pipeline.ts';
import { linkLocalOf } from './segment.ts';
import type { Station } from './station.ts';

/** Every address has its first packet before any has its second. */
const BURST = [
  { delayMs: 0, form: 'request' },
  { delayMs: 20, form: 'reply' },
  { delayMs: 230, form: 'request' },
  { delayMs: 850, form: 'reply' },
  { delayMs: 1900, form: 'request' },
  { delayMs: 2000, form: 'reply' },
] as const;
/** A node that hears nobody sends only these, so that little is in flight should it come back. */
const EARLY_STEPS = 3;
/** Refreshes leave the rest of the allowance at rest to probes and audits. */
const REFRESH_SHARE = 4 / 7;

export class Announcer {
  readonly #station: Station;
  readonly #directory: Directory;
  readonly #bursts: Readonly<Record<Family, Pipeline<Entry>>>;
  readonly #refreshes: Pipeline<Entry>;
  readonly #refreshAllowance: TokenBucket;

  constructor(station: Station, directory: Directory) {
    this.#station = station;
    this.#directory = directory;
    const delaysMs = BURST.map(({ delayMs }) => delayMs);
    this.#bursts = { 4: new Pipeline(delaysMs), 6: new Pipeline(delaysMs) };
    this.#refreshes = new Pipeline([station.settings.refreshMs]);
    this.#refreshAllowance = new TokenBucket(station.settings.restRate * REFRESH_SHARE, 1);
  }

  hasDue(byMs: number): boolean {
    return this.#bursts[4].hasDue(byMs) || this.#bursts[6].hasDue(byMs);
  }

  burst(entry: Entry): void {
    this.#start(entry, 0);
  }

  /** Another host has spoken for the address. A burst that has only just begun will put that right anyway. */
  defend(entry: Entry): void {
    const step = this.#bursts[familyOf(entry.address)].stageOf(entry);
    if (step < 0 || step >= EARLY_STEPS) this.burst(entry);
  }

  /** For an address that never left this node: one packet, when there is room. */
  remind(entry: Entry): void {
    this.#start(entry, BURST.length - 1);
  }

  cancel(entry: Entry): void {
    this.#bursts[familyOf(entry.address)].delete(entry);
    this.#refreshes.delete(entry);
  }

  /** The first packet of each burst. */
  tickUrgent(): void {
    for (const family of FAMILIES) this.#advance(family, 0);
  }

  tick(): void {
    const { nowMs } = this.#station;
    for (const family of FAMILIES) {
      for (let step = 1; step < BURST.length; step++) this.#advance(family, step);
    }
    let refreshed: Entry | undefined;
    this.#refreshes.advance(0, nowMs, (entry) => {
      if (!this.#refreshAllowance.has(1, nowMs)) return 'later';
      if (!isIsolated(entry) && !this.#announce(entry, 'request', 'chore')) return 'later';
      this.#refreshAllowance.spend(Math.max(1, this.#linksOf(entry).length));
      refreshed = entry;
      return 'done';
    });
    if (refreshed !== undefined) this.#refreshes.add(refreshed, nowMs);
  }

  #start(entry: Entry, step: number): void {
    this.#refreshes.delete(entry);
    this.#bursts[familyOf(entry.address)].add(entry, this.#station.nowMs, step);
  }

  #advance(family: Family, step: number): void {
    const { nowMs } = this.#station;
    this.#bursts[family].advance(step, nowMs, (entry): Progress => {
      const isMuted = step >= EARLY_STEPS && isIsolated(entry);
      const form = BURST[step]?.form ?? 'request';
      if (!isMuted && !this.#announce(entry, form, step === 0 ? 'urgent' : 'repeat')) return 'later';
      if (step === BURST.length - 1) this.#refreshes.add(entry, nowMs);
      return 'next';
    });
  }

  #announce(entry: Entry, form: 'request' | 'reply', purpose: Purpose): boolean {
    const { nowMs, budget } = this.#station;
    const { address } = entry;
    const links = this.#linksOf(entry);
    if (!budget.take(familyOf(address), purpose, nowMs, links.length)) return false;
    for (const { name, mac } of links)
      this.#station.send(name, undefined, { kind: 'announce', address, mac, form });
    return true;
  }

  #linksOf({ address, links }: Entry): Link[] {
    return links
      .flatMap((name) => this.#directory.segments.get(name)?.link ?? [])
      .filter((link) => link.up && (familyOf(address) === 4 || linkLocalOf(link) !== undefined));
  }
}

function isIsolated({ holder }: Entry): boolean {
  return holder?.local === true && holder.isolated;
}

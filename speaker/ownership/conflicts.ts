// Who else has our addresses: checked before the first announcement, audited afterwards, and surveyed ahead of
// time for the controller (RFC 5227, RFC 4862 §5.4).
import type { Conflict, Survey } from '../../shared/api/report.ts';
import type { Ip } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { Directory } from './directory.ts';
import { Inquiries } from './inquiries.ts';
import type { Entry, Ledger } from './ledger.ts';
import { Rota } from './rota.ts';
import type { Segment } from './segment.ts';
import { NEVER, type Station } from './station.ts';
import { type Sighting, Strangers } from './strangers.ts';

const AUDIT_GAP_MS = 2500;
/** RFC 5227 §2.4's DEFEND_INTERVAL. */
const DEFEND_GAP_MS = 10_000;

export interface SurveyItem {
  readonly address: Ip;
  readonly link: string;
}

interface Surveyed extends SurveyItem {
  checked: boolean;
}

export interface ConflictsListener {
  /** The entry's check has finished, or a stranger has come or gone. */
  onNews(entry: Entry): void;
  onTrespass(entry: Entry): void;
}

export class Conflicts {
  readonly #station: Station;
  readonly #ledger: Ledger;
  readonly #directory: Directory;
  readonly #listener: ConflictsListener;
  readonly #strangers: Strangers;
  readonly #checks: Inquiries;
  readonly #surveys: Inquiries;
  readonly #audits: Inquiries;
  #surveyed = new Map<Ip, Surveyed>();
  readonly #surveyRota = new Rota(() => this.#surveyed.values());
  readonly #heldRota = new Rota(() => this.#held());
  /** By entry, since the sighting of a host that answers no question comes and goes. */
  readonly #defendedMs = new WeakMap<Entry, number>();
  #auditedMs = 0;
  /** Grows whenever `conflicts` or `survey` may have changed. */
  version = 0;

  constructor(station: Station, ledger: Ledger, directory: Directory, listener: ConflictsListener) {
    this.#station = station;
    this.#ledger = ledger;
    this.#directory = directory;
    this.#listener = listener;
    this.#checks = new Inquiries(station, 'urgent');
    this.#surveys = new Inquiries(station, 'urgent');
    this.#audits = new Inquiries(station, 'chore');
    this.#strangers = new Strangers(station, {
      isKnown: (address) => ledger.get(address) !== undefined || this.#surveyed.has(address),
      onChange: (address) => {
        this.version++;
        const entry = ledger.get(address);
        if (entry === undefined) return;
        // Whoever it was may be succeeded by a better candidate, so the turns start over.
        if (entry.holder === undefined && this.strangerAt(entry) === undefined)
          entry.changedMs = station.nowMs;
        listener.onNews(entry);
        this.#defend(entry);
      },
    });
  }

  hasDue(byMs: number): boolean {
    return this.#checks.hasDue(byMs) || this.#surveys.hasDue(byMs) || this.#strangers.hasDue(byMs);
  }

  strangerAt({ address }: Entry): Sighting | 'testing' | undefined {
    return this.#strangers.at(address);
  }

  /**
   * Another host's probe for the address is no conflict here, unlike in RFC 5227 §2.1.1: other clusters and some
   * switches probe without wanting it. A host that does want it checks for longer, hears us, and gives way.
   */
  check(entry: Entry, segment: Segment): void {
    const startedMs = this.#station.nowMs;
    entry.check = 'running';
    entry.checkStartedMs = startedMs;
    this.#checks.start({
      address: entry.address,
      link: segment.name,
      wanted: () =>
        entry.checkStartedMs === startedMs && (entry.check === 'running' || entry.check === 'overdue'),
      done: () => {
        entry.check = 'passed';
        this.#listener.onNews(entry);
      },
    });
  }

  setSurvey(items: readonly SurveyItem[]): void {
    const before = this.#surveyed;
    this.#surveyed = new Map();
    for (const { address, link } of items) {
      const known = before.get(address);
      const item = known?.link === link ? known : { address, link, checked: false };
      this.#surveyed.set(address, item);
      if (item !== known) this.#survey(item, this.#surveys);
    }
    for (const address of before.keys()) this.review(address);
    this.version++;
  }

  onStranger(segment: Segment, address: Ip, mac: Mac): void {
    this.#strangers.onAnswer(address, mac, segment.name, this.#watches(address, segment.name));
    const entry = this.#ledger.get(address);
    if (entry !== undefined) this.#defend(entry);
  }

  /** The address has changed hands, or is no longer ours to watch. */
  review(address: Ip): void {
    const sighting = this.#strangers.at(address);
    if (sighting === undefined) return;
    this.version++;
    if (!this.#watches(address, sighting === 'testing' ? undefined : sighting.link))
      this.#strangers.drop(address);
  }

  /** A node is a stranger until its Lease arrives. */
  forgetNodes(): void {
    this.#strangers.forget(({ mac }) => this.#directory.isNode(mac));
  }

  tick(): void {
    this.#strangers.tick();
    this.#surveys.tick();
    this.#checks.tick();
    this.#audits.tick();
    if (this.#station.nowMs - this.#auditedMs < AUDIT_GAP_MS || this.#audits.size > 0) return;
    this.#auditedMs = this.#station.nowMs;
    const item = this.#surveyRota.next();
    if (item !== undefined) this.#survey(item, this.#audits);
    const entry = this.#heldRota.next();
    if (entry?.holder?.local) this.audit(entry, entry.holder);
  }

  /** Asks who else answers for an address that this node holds. Any answer finds its own way. */
  audit(entry: Entry, segment: Segment, urgently = false): void {
    const wanted = (): boolean => entry.holder === segment;
    (urgently ? this.#checks : this.#audits).start({
      address: entry.address,
      link: segment.name,
      wanted,
      done() {},
    });
  }

  /** Asks for an address whose holder is hearsay, until the holder answers. */
  verify(entry: Entry, segment: Segment, onSilence: () => void): void {
    const wanted = (): boolean => entry.hearsay && entry.holder?.local === false && !entry.holder.speaks;
    this.#checks.start({ address: entry.address, link: segment.name, wanted, done: onSilence });
  }

  conflicts(): Conflict[] {
    return this.#strangers.confirmed().flatMap(({ address, mac, link }) => {
      const entry = this.#ledger.get(address);
      return entry?.spec === undefined ? [] : [{ address, mac, link, inService: entry.holder !== undefined }];
    });
  }

  survey(): Survey {
    const free: Ip[] = [];
    const taken: { address: Ip; mac: Mac }[] = [];
    for (const { address, checked } of this.#surveyed.values()) {
      const sighting = this.#strangers.at(address);
      if (typeof sighting === 'object') taken.push({ address, mac: sighting.mac });
      else if (checked && sighting === undefined) free.push(address);
    }
    return { free, taken };
  }

  #survey(item: Surveyed, inquiries: Inquiries): void {
    const { address, link } = item;
    const done = (): void => {
      if (!item.checked) this.version++;
      item.checked = true;
    };
    const wanted = (): boolean =>
      this.#surveyed.get(address) === item && this.#directory.segments.get(link)?.link.up === true;
    inquiries.start({ address, link, wanted, done });
  }

  #watches(address: Ip, link: string | undefined): boolean {
    if (this.#surveyed.has(address)) return true;
    const entry = this.#ledger.get(address);
    if (entry?.spec === undefined || entry.holder?.local === false) return false;
    return link === undefined || entry.links.includes(link);
  }

  #defend(entry: Entry): void {
    const { nowMs } = this.#station;
    if (!entry.holder?.local || typeof this.strangerAt(entry) !== 'object') return;
    if (nowMs - (this.#defendedMs.get(entry) ?? NEVER) < DEFEND_GAP_MS) return;
    this.#defendedMs.set(entry, nowMs);
    this.#listener.onTrespass(entry);
  }

  *#held(): Generator<Entry> {
    for (const segment of this.#directory.segments.values()) yield* segment.entries;
  }
}

// Hosts that are not nodes and answer for our addresses, told apart from routers that answer for everything.
import { familyOf, type Ip, ipFromBigInt, ipToBigInt } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { Inquiries } from './inquiries.ts';
import { Rota } from './rota.ts';
import type { Station } from './station.ts';

const MAX_SUSPECTS = 256;
const JUDGED_FOR_MS = 300_000;
const RECHECK_GAP_MS = 1000;
const CONTROLS = 2;
/** Odd, so that its multiples visit every last byte, and large, so that they leave the address's own block. */
const CONTROL_STRIDE = 83n;

export interface Sighting {
  readonly address: Ip;
  readonly mac: Mac;
  readonly link: string;
  seenMs: number;
}

interface Suspect {
  readonly sinceMs: number;
  /** Addresses that it was asked about, and has not claimed so far. */
  readonly controls: Set<Ip>;
  verdict: 'testing' | 'host' | 'proxy';
}

export interface StrangersListener {
  /** Whether the address is in use as far as Hailer knows, and so no good as a control. */
  isKnown(address: Ip): boolean;
  /** A stranger has been confirmed for the address, or has gone. */
  onChange(address: Ip): void;
}

export class Strangers {
  readonly #station: Station;
  readonly #listener: StrangersListener;
  readonly #sightings = new Map<Ip, Sighting>();
  readonly #suspects = new Map<Mac, Suspect>();
  readonly #urgent: Inquiries;
  readonly #rechecks: Inquiries;
  readonly #rota = new Rota(() => this.#sightings.values());
  #recheckedMs = 0;

  constructor(station: Station, listener: StrangersListener) {
    this.#station = station;
    this.#listener = listener;
    this.#urgent = new Inquiries(station, 'urgent');
    this.#rechecks = new Inquiries(station, 'chore');
  }

  hasDue(byMs: number): boolean {
    return this.#urgent.hasDue(byMs);
  }

  /** `testing`: something answered, and may yet turn out to be a proxy. */
  at(address: Ip): Sighting | 'testing' | undefined {
    const sighting = this.#sightings.get(address);
    return sighting !== undefined && this.#suspects.get(sighting.mac)?.verdict === 'testing'
      ? 'testing'
      : sighting;
  }

  confirmed(): Sighting[] {
    return [...this.#sightings.values()].filter(({ address }) => this.at(address) !== 'testing');
  }

  /** Any answer from a stranger. Only those for addresses that are `watched` are kept. */
  onAnswer(address: Ip, mac: Mac, link: string, watched: boolean): void {
    const { nowMs } = this.#station;
    let suspect = this.#suspects.get(mac);
    if (suspect?.verdict === 'testing' && suspect.controls.delete(address) && suspect.controls.size === 0) {
      suspect.verdict = 'proxy';
      this.forget((sighting) => sighting.mac === mac);
    }
    if (!watched) return;
    const known = this.#sightings.get(address);
    if (known !== undefined) {
      if (known.mac === mac) known.seenMs = nowMs;
      return;
    }
    if (suspect === undefined || nowMs - suspect.sinceMs > JUDGED_FOR_MS)
      suspect = this.#test(mac, address, link);
    if (suspect === undefined || suspect.verdict === 'proxy') return;
    this.#sightings.set(address, { address, mac, link, seenMs: nowMs });
    if (suspect.verdict === 'host') this.#listener.onChange(address);
  }

  drop(address: Ip): void {
    if (this.#sightings.delete(address)) this.#listener.onChange(address);
  }

  forget(matches: (sighting: Sighting) => boolean): void {
    for (const sighting of this.#sightings.values()) if (matches(sighting)) this.drop(sighting.address);
  }

  tick(): void {
    const { nowMs } = this.#station;
    if (
      this.#sightings.size > 0 &&
      this.#rechecks.size === 0 &&
      nowMs - this.#recheckedMs >= RECHECK_GAP_MS
    ) {
      this.#recheckedMs = nowMs;
      const sighting = this.#rota.next();
      if (sighting !== undefined) this.#recheck(sighting, this.#rechecks);
    }
    this.#urgent.tick();
    this.#rechecks.tick();
  }

  #recheck(sighting: Sighting, inquiries: Inquiries): void {
    const { address, link, mac } = sighting;
    const startedMs = this.#station.nowMs;
    const done = (): void => {
      if (sighting.seenMs >= startedMs) return;
      this.drop(address);
      if (inquiries === this.#urgent) return;
      // A host that has left one address has probably left them all.
      for (const other of this.#sightings.values()) if (other.mac === mac) this.#recheck(other, this.#urgent);
    };
    inquiries.start({ address, link, wanted: () => this.#sightings.get(address) === sighting, done });
  }

  /** Asks it for nearby addresses that it has no reason to have. A proxy claims them all. */
  #test(mac: Mac, near: Ip, link: string): Suspect | undefined {
    if (!this.#makeRoom()) return undefined;
    const controls = this.#controlsNear(near);
    const suspect: Suspect = {
      sinceMs: this.#station.nowMs,
      controls: new Set(controls),
      verdict: 'testing',
    };
    this.#suspects.set(mac, suspect);
    const wanted = (): boolean => suspect.verdict === 'testing';
    const done = (): void => {
      suspect.verdict = 'host';
      for (const sighting of this.#sightings.values()) {
        if (sighting.mac === mac) this.#listener.onChange(sighting.address);
      }
    };
    for (const address of controls) this.#urgent.start({ address, link, to: mac, wanted, done });
    return suspect;
  }

  #makeRoom(): boolean {
    if (this.#suspects.size < MAX_SUSPECTS) return true;
    for (const [mac, { verdict }] of this.#suspects)
      if (verdict !== 'testing') return this.#suspects.delete(mac);
    return false;
  }

  /** In the same /24 or /120 if any there is unused, else in those that follow. */
  #controlsNear(address: Ip): Ip[] {
    const value = ipToBigInt(address);
    const controls: Ip[] = [];
    for (let step = 1n; controls.length < CONTROLS; step++) {
      const lastByte = (value + step * CONTROL_STRIDE) & 0xffn;
      const control = ipFromBigInt(((value & ~0xffn) ^ (step & ~0xffn)) | lastByte, familyOf(address));
      if (lastByte !== 0n && lastByte !== 0xffn && !this.#listener.isKnown(control)) controls.push(control);
    }
    return controls;
  }
}

// Asks the link who has an address, and says when every answer has had time to arrive.
import { FAMILIES, type Family, familyOf, type Ip } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { Purpose } from './budget.ts';
import { Pipeline } from './pipeline.ts';
import type { Station } from './station.ts';

/** Three questions as in RFC 5227 §2.1.1, on a LAN's time scale, and then a wait. */
const DELAYS_MS = [0, 40, 40, 60];
const LAST_STAGE = DELAYS_MS.length - 1;

export interface Inquiry {
  readonly address: Ip;
  readonly link: string;
  readonly to?: Mac;
  /** An inquiry that is no longer wanted ends without `done`. */
  wanted(): boolean;
  done(): void;
}

export class Inquiries {
  readonly #station: Station;
  readonly #purpose: Purpose;
  readonly #lanes: Readonly<Record<Family, Pipeline<Inquiry>>> = {
    4: new Pipeline(DELAYS_MS),
    6: new Pipeline(DELAYS_MS),
  };

  constructor(station: Station, purpose: Purpose) {
    this.#station = station;
    this.#purpose = purpose;
  }

  get size(): number {
    return this.#lanes[4].size + this.#lanes[6].size;
  }

  hasDue(byMs: number): boolean {
    return this.#lanes[4].hasDue(byMs) || this.#lanes[6].hasDue(byMs);
  }

  start(inquiry: Inquiry): void {
    this.#lanes[familyOf(inquiry.address)].add(inquiry, this.#station.nowMs);
  }

  /** Inquiries that have begun go first, so that under the rate cap some finish on time. */
  tick(): void {
    if (this.size === 0) return;
    const { nowMs, budget } = this.#station;
    for (const family of FAMILIES) {
      for (let stage = LAST_STAGE; stage >= 0; stage--) {
        this.#lanes[family].advance(stage, nowMs, (inquiry) => {
          if (!inquiry.wanted()) return 'done';
          if (stage === LAST_STAGE) inquiry.done();
          else if (!budget.take(family, this.#purpose, nowMs)) return 'later';
          else this.#station.send(inquiry.link, inquiry.to, { kind: 'ask', address: inquiry.address });
          return 'next';
        });
      }
    }
  }
}

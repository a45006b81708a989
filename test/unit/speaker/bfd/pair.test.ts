// Two session machines talking through the codec, on virtual time.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeControl, encodeControl } from '../../../../speaker/bfd/codec.ts';
import * as machine from '../../../../speaker/bfd/session.ts';
import { at, settings } from './builders.ts';

const DELAY_MS = 1;

class Pair {
  nowMs = 0;
  losses = 0;
  drops = (_from: number): boolean => false;
  sessions;
  #inFlight = [];
  #sent = 0;

  constructor(first, second) {
    this.sessions = [machine.newSession(1, first), machine.newSession(2, second)];
  }

  get states() {
    return this.sessions.map(({ state }) => state);
  }

  apply(side, { next, send }) {
    if (this.sessions[side].state === 'Up' && next.state !== 'Up') this.losses++;
    this.sessions[side] = next;
    for (const packet of send) {
      if (packet.poll && packet.final) throw new Error('Poll and Final together');
      if (!this.drops(side))
        this.#inFlight.push({ to: 1 - side, atMs: this.nowMs + DELAY_MS, bytes: encodeControl(packet) });
    }
  }

  run(durationMs) {
    const endMs = this.nowMs + durationMs;
    for (;;) {
      const due = [this.#inFlight[0]?.atMs ?? Infinity, ...this.sessions.map(machine.deadlineMs)];
      const first = Math.min(...due);
      this.nowMs = Math.max(this.nowMs, Math.min(first, endMs));
      if (first > endMs) return this;
      const now = at(this.nowMs, (this.#sent++ * 0.618) % 1);
      const side = due.indexOf(first) - 1;
      if (side >= 0) this.apply(side, machine.onTimer(this.sessions[side], now));
      else this.#deliver(this.#inFlight.shift(), now);
    }
  }

  #deliver({ to, bytes }, now) {
    const packet = decodeControl(bytes).value;
    const session = this.sessions[to];
    if ([0, session.discriminator].includes(packet.yourDiscriminator))
      this.apply(to, machine.onPacket(session, packet, now));
  }
}

const intervalUs = fc.constantFrom(10, 50, 300, 2000).map((ms) => ms * 1000);
const anySettings = fc
  .record({ transmitUs: intervalUs, receiveUs: intervalUs, detectMultiplier: fc.integer({ min: 2, max: 5 }) })
  .map(settings);
const anySide = fc.constantFrom(0, 1);
const SEEDED = { seed: 5881, numRuns: 150 };

test('no series of edits on either side flaps the session, and the last ones take effect', () => {
  const edits = fc.array(fc.tuple(anySide, anySettings, fc.constantFrom(0, 1, 20, 400, 3000)), {
    maxLength: 8,
  });
  fc.assert(
    fc.property(anySettings, anySettings, fc.boolean(), edits, (first, second, passive, changes) => {
      const pair = new Pair(first, { ...second, passive }).run(100);
      for (const [side, changed, waitMs] of changes) {
        pair.apply(side, machine.onSettings(pair.sessions[side], changed));
        pair.run(waitMs);
      }
      pair.run(12_000);
      expect([pair.states, pair.losses]).toEqual([['Up', 'Up'], 0]);
      const [ours, theirs] = pair.sessions.map((session) => session.settings);
      const agreedMs = (theirs.detectMultiplier * Math.max(ours.receiveUs, theirs.transmitUs)) / 1000;
      expect(machine.detectionTimeMs(pair.sessions[0])).toBe(agreedMs);
    }),
    SEEDED,
  );
});

test('a cut in one direction takes both ends down within the Detection Time', () => {
  fc.assert(
    fc.property(anySettings, anySettings, anySide, (first, second, muted) => {
      const pair = new Pair(first, second).run(5000);
      pair.drops = (from) => from === muted;
      pair.run(machine.detectionTimeMs(pair.sessions[1 - muted]) + 2 * DELAY_MS);
      expect(pair.losses).toBe(2);
    }),
    SEEDED,
  );
});

test('after any loss and any restart, both ends come up again and stay up', () => {
  const pattern = fc.array(fc.boolean(), { minLength: 1, maxLength: 30 });
  fc.assert(
    fc.property(
      anySettings,
      anySettings,
      fc.boolean(),
      pattern,
      anySide,
      (first, second, passive, lost, restarted) => {
        const pair = new Pair(first, { ...second, passive });
        let count = 0;
        pair.drops = () => lost[count++ % lost.length];
        pair.run(8000);
        pair.sessions[restarted] = machine.newSession(3, pair.sessions[restarted].settings);
        pair.drops = () => false;
        const { losses } = pair.run(15_000);
        expect([pair.run(5000).states, pair.losses]).toEqual([['Up', 'Up'], losses]);
      },
    ),
    SEEDED,
  );
});

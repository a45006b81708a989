import { expect, test } from 'vitest';
import { Detector, type ProbeKind } from '../../../../speaker/ownership/detector.ts';

const TIMEOUT_MS = 80;

function trusting(...kinds: ProbeKind[]) {
  const detector = new Detector();
  for (const kind of kinds) detector.answered(kind, 0);
  return detector;
}

/** One character a missed round: `w` if a witness answered, `a` if ARP did too. */
function miss(detector: Detector, rounds: string, roundMs = 10) {
  for (const [index, round] of [...rounds].entries()) {
    if (round === 'a') detector.answered('arp', index * roundMs);
    detector.missed(round !== '.', TIMEOUT_MS, index * roundMs);
  }
  return detector.verdict;
}

test.each([
  ['one round short of the timeout', 'wwwwww', 'alive'],
  ['the timeout, with witnesses', '..wwwww', 'dead'],
  ['no witness yet', '.'.repeat(100), 'alive'],
  ['no witness for a second', '.'.repeat(101), 'unreachable'],
  ['a witness only from before the fault', 'ww.....', 'alive'],
  ['a witness that has only just returned', `${'.'.repeat(40)}www`, 'alive'],
  ['a witness that has been back for a while', `${'.'.repeat(40)}wwww`, 'dead'],
  ['ARP is answered though echo is not', `wwwa${'w'.repeat(90)}`, 'alive'],
  ['and goes on being answered, as by a fabric', `www${'a'.repeat(98)}`, 'dead'],
])('%s', (_, rounds, verdict) => {
  expect(miss(trusting('echo4'), rounds)).toBe(verdict);
});

test('time without rounds proves nothing', () => {
  expect(miss(trusting('echo4'), 'www', 60_000)).toBe('alive');
});

test('silence proves nothing where the kernel has never answered', () => {
  expect(miss(new Detector(), 'w'.repeat(200))).toBe('unknown');
  expect(miss(trusting('hail'), 'w'.repeat(200))).toBe('alive');
});

test('echo that keeps failing while the speaker answers is no longer trusted', () => {
  const detector = trusting('echo4', 'hail');
  for (let round = 0; round < 8; round++) {
    expect(detector.echoes).toBe(true);
    detector.sent('echo4');
    detector.answered('hail', round);
  }
  expect(detector.echoes).toBe(false);
});

test.each([
  ['widens after a stall of the peer', 'wwwww', 'alive'],
  ['stays after a fault of our own link', '.'.repeat(50), 'dead'],
])('the timeout %s', (_, stall, verdict) => {
  const detector = trusting('echo4');
  miss(detector, stall);
  detector.answered('echo4', 0);
  expect(miss(detector, 'w'.repeat(10))).toBe(verdict);
});

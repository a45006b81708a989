import { describe, expect, test } from 'vitest';
import { NEW_ECHO, neverReturns, onEchoReturned, onEchoTimer } from '../../../../speaker/bfd/echo.ts';
import {
  deadlineMs,
  detectionTimeMs,
  hasEnded,
  newSession,
  onAdminDown,
  onEchoFailed,
  onPacket,
  onSettings,
  onTimer,
} from '../../../../speaker/bfd/session.ts';
import { at, packet, settings } from './builders.ts';

const hear = (session, ...packets) =>
  packets.reduce((each, changes) => onPacket(each, packet(changes), at(0)).next, session);

/** Reached at time 0, with no Poll Sequence left. */
function inState(state, changes = {}) {
  const path = { Down: [], Init: [{ state: 'Down' }], Up: [{ state: 'Init' }, { final: true }, {}] }[state];
  return hear(newSession(1, settings(changes)), ...path);
}

test.each([
  ['Down', 'AdminDown', 'Down'],
  ['Down', 'Down', 'Init'],
  ['Down', 'Init', 'Up'],
  ['Down', 'Up', 'Down'],
  ['Init', 'AdminDown', 'Down'],
  ['Init', 'Down', 'Init'],
  ['Init', 'Init', 'Up'],
  ['Init', 'Up', 'Up'],
  ['Up', 'AdminDown', 'Down', 'peer-admin-down'],
  ['Up', 'Down', 'Down', 'peer-down'],
  ['Up', 'Init', 'Up'],
  ['Up', 'Up', 'Up'],
])('%s, on hearing %s, becomes %s and says so if that is news', (...[from, heard, to, loss]) => {
  const { next, send } = onPacket(inState(from), packet({ state: heard }), at(1));
  expect([next.state, next.loss?.kind]).toEqual([to, loss]);
  expect(send.map(({ state }) => state)).toEqual(from === to ? [] : [to]);
});

describe('transmission', () => {
  test('starts at once, at one packet a second', () => {
    const { next, send } = onTimer(inState('Down'), at(0));
    expect(send).toMatchObject([{ state: 'Down', yourDiscriminator: 0, desiredMinTxUs: 1_000_000 }]);
    expect(deadlineMs(next)).toBe(750);
  });

  test.each([
    [0, 75],
    [0.999, 90],
  ])('with jitter %d comes after %d%% of the interval', (jitter, gapMs) => {
    expect(deadlineMs(onTimer(inState('Up'), at(100, jitter)).next)).toBeCloseTo(100 + gapMs, 1);
  });

  test("follows the peer's Required Min RX at once, in both directions", () => {
    const slowed = hear(inState('Up'), { requiredMinRxUs: 200_000 });
    expect([deadlineMs(slowed), deadlineMs(hear(slowed, {}))]).toEqual([150, 75]);
  });

  test.each([{ requiredMinRxUs: 0 }, { demand: true }])(
    'stops for a peer that says %j, but a Poll is answered',
    (wish) => {
      const session = hear(inState('Up'), wish);
      expect(onTimer(session, at(299)).send).toEqual([]);
      expect(onPacket(session, packet({ ...wish, poll: true }), at(1)).send).toMatchObject([{ final: true }]);
    },
  );

  test('in passive mode waits for the peer, and again after a timeout', () => {
    const passive = { passive: true };
    expect([onTimer(inState('Down', passive), at(0)).send, deadlineMs(inState('Down', passive))]).toEqual([
      [],
      Infinity,
    ]);
    expect(onPacket(inState('Down', passive), packet({ state: 'Down' }), at(0)).send).toMatchObject([
      { state: 'Init' },
    ]);
    expect(onTimer(inState('Up', passive), at(300))).toMatchObject({ next: { state: 'Down' }, send: [] });
  });
});

describe('detection', () => {
  test("uses the peer's multiplier and the slower of the two intervals", () => {
    expect(detectionTimeMs(hear(inState('Up'), { detectMultiplier: 5, desiredMinTxUs: 10_000 }))).toBe(500);
    expect(detectionTimeMs(hear(inState('Up'), { detectMultiplier: 2, desiredMinTxUs: 400_000 }))).toBe(800);
  });

  test.each(['Init', 'Up'])('takes %s down, forgets the peer and slows down', (state) => {
    expect(onTimer(inState(state), at(299)).next.state).toBe(state);
    expect(onTimer(inState(state), at(300)).send).toMatchObject([
      { state: 'Down', diagnostic: 1, yourDiscriminator: 0, desiredMinTxUs: 1_000_000, poll: false },
    ]);
  });

  test('concludes nothing after a pause if a packet was waiting in the socket', () => {
    const drained = onPacket(inState('Up'), packet(), at(5001)).next;
    expect(onTimer(drained, at(5000)).next.state).toBe('Up');
  });

  test('failed echoes take the session down with their own diagnostic', () => {
    expect(onEchoFailed(inState('Up'), at(1)).send).toMatchObject([{ state: 'Down', diagnostic: 2 }]);
  });
});

describe('a Poll Sequence', () => {
  const edited = (changes, session = inState('Up')) => onSettings(session, settings(changes)).next;
  const nextPacket = (session) => onTimer(session, at(deadlineMs(session))).send[0];

  test('speeds the session up once it is Up', () => {
    const { send } = onPacket(inState('Down'), packet({ state: 'Init' }), at(0));
    expect(send).toMatchObject([{ state: 'Up', poll: true, desiredMinTxUs: 100_000 }]);
  });

  test('gets no packet of its own when a Final has told the new state', () => {
    const { next, send } = onPacket(inState('Init'), packet({ state: 'Up', poll: true }), at(1));
    expect(send).toMatchObject([{ state: 'Up', poll: false, final: true }]);
    expect(nextPacket(next)).toMatchObject({ poll: true, final: false });
  });

  test.each([{ detectMultiplier: 9 }, { echoReceiveUs: 50_000 }])(
    'tells %j to a peer in Demand mode, which gets no other packets',
    (changes) => {
      const onDemand = hear(inState('Up'), { demand: true });
      expect(onTimer(edited({}, onDemand), at(100)).send).toEqual([]);
      const polling = edited(changes, onDemand);
      expect(onTimer(polling, at(100)).send).toMatchObject([{ poll: true }]);
      expect(onTimer(hear(polling, { demand: true, final: true }), at(100)).send).toEqual([]);
    },
  );

  test('rides on the scheduled packets until a Final', () => {
    const { next, send } = onSettings(inState('Up'), settings({ receiveUs: 200_000 }));
    expect(send).toEqual([]);
    expect(nextPacket(hear(next, {}))).toMatchObject({ poll: true, requiredMinRxUs: 200_000 });
    expect(nextPacket(hear(next, { final: true }))).toMatchObject({ poll: false, requiredMinRxUs: 200_000 });
  });

  test('must end before we send more slowly', () => {
    const session = edited({ transmitUs: 200_000 });
    expect([deadlineMs(session), deadlineMs(hear(session, { final: true }))]).toEqual([75, 150]);
  });

  test('must end before we expect packets sooner', () => {
    const eager = { desiredMinTxUs: 10_000 };
    const session = hear(edited({ receiveUs: 10_000 }), eager);
    expect([detectionTimeMs(session), detectionTimeMs(hear(session, { ...eager, final: true }))]).toEqual([
      300, 30,
    ]);
  });

  test("holds a second edit back until the first one's Finals are over", () => {
    const session = hear(
      edited({ receiveUs: 300_000 }, edited({ receiveUs: 200_000 })),
      { final: true },
      { final: true },
    );
    expect(nextPacket(session)).toMatchObject({ poll: false, requiredMinRxUs: 200_000 });
    expect(nextPacket(hear(session, {}))).toMatchObject({ poll: true, requiredMinRxUs: 300_000 });
  });

  test('is not needed for a new multiplier', () => {
    expect(nextPacket(edited({ detectMultiplier: 9 }))).toMatchObject({ poll: false, detectMultiplier: 9 });
  });
});

describe('AdminDown', () => {
  const farewell = onAdminDown(inState('Up'), at(0));

  test('is said at once, and ends when the peer has understood', () => {
    expect(farewell.send).toMatchObject([{ state: 'AdminDown', diagnostic: 7, yourDiscriminator: 2 }]);
    expect([{}, { state: 'Down' }].map((heard) => hasEnded(hear(farewell.next, heard)))).toEqual([
      false,
      true,
    ]);
  });

  test('makes the peer forget our discriminator after a second', () => {
    expect(farewell.send).toMatchObject([{ detectMultiplier: 1, desiredMinTxUs: 1_000_000 }]);
  });

  test('is said three times to a silent peer', () => {
    const second = onTimer(farewell.next, at(100));
    const third = onTimer(second.next, at(200));
    expect([...second.send, ...third.send]).toMatchObject([{ state: 'AdminDown' }, { state: 'AdminDown' }]);
    expect([hasEnded(second.next), hasEnded(third.next)]).toEqual([false, true]);
  });

  test('waits for nothing if the session was Down', () => {
    expect(hasEnded(onAdminDown(inState('Down'), at(0)).next)).toBe(true);
  });
});

describe('the Echo function', () => {
  function tick(echo, times) {
    const actions = [];
    let next = echo;
    for (const nowMs of times) {
      const step = onEchoTimer(next, { intervalMs: 100, detectMultiplier: 3 }, at(nowMs));
      actions.push(step.action);
      next = step.next;
    }
    return { actions, next };
  }

  test('fails after three echoes in a row are lost', () => {
    expect(tick(onEchoReturned(NEW_ECHO), [0, 74, 75, 150, 225]).actions).toEqual([
      'send',
      'wait',
      'send',
      'send',
      'fail',
    ]);
  });

  test('counts echoes, not time, so a pause is no failure', () => {
    expect(tick(onEchoReturned(NEW_ECHO), [0, 60_000]).actions).toEqual(['send', 'send']);
  });

  test('never fails if no echo has ever returned, but slows down and tells', () => {
    const { actions, next } = tick(
      NEW_ECHO,
      Array.from({ length: 20 }, (_, index) => index * 1000),
    );
    expect(new Set(actions)).toEqual(new Set(['send']));
    expect([neverReturns(next), next.sendAtMs, neverReturns(onEchoReturned(next))]).toEqual([
      true,
      19_750,
      false,
    ]);
  });
});

import { expect, test } from 'vitest';
import { refusalNotice, stateNotice } from '../../../../speaker/bfd/notices.ts';
import { settingsOf, whyRefuse } from '../../../../speaker/bfd/policy.ts';
import { newSession } from '../../../../speaker/bfd/session.ts';
import { packet, profile, settings, target } from './builders.ts';

const multihop = (minimumTtl) => ({ multihop: true, profile: profile({ minimumTtl }) });

test.each([
  [{}, 255, {}, undefined],
  [{}, 254, {}, /TTL 254, below 255.*ebgpMultiHop/],
  [{ profile: profile({ minimumTtl: 200 }) }, 254, {}, /below 255/],
  [multihop(undefined), 1, {}, undefined],
  [multihop(250), 250, {}, undefined],
  [multihop(250), 249, {}, /TTL 249, below 250.*minimumTtl in BFDProfile fast/],
  [{}, 255, { authenticated: true }, /authentication off/],
])('a packet for %j with TTL %d and %j is refused with: %s', (changes, ttl, fields, words) => {
  const refusal = whyRefuse(target(changes), packet(fields), ttl);
  expect(refusal && refusalNotice(target(changes), refusal).message).toEqual(
    words && expect.stringMatching(words),
  );
});

test.each([
  [{}, false, undefined],
  [{}, true, 'BfdNoAnswer'],
  [{ state: 'Init' }, false, undefined],
  [{ state: 'Init' }, true, 'BfdOneWay'],
  [{ remote: packet({ state: 'AdminDown' }) }, false, 'BfdPeerAdminDown'],
  [{ loss: { kind: 'timeout', detectionMs: 300 } }, true, 'BfdTimeout'],
  [{ loss: { kind: 'echo-failed' } }, false, 'BfdEchoFailed'],
  [{ loss: { kind: 'peer-down', diagnostic: 31 } }, false, 'BfdPeerDown'],
])('a session with %j, overdue: %s, has the reason %s', (changes, overdue, reason) => {
  expect(stateNotice(target(), { ...newSession(1, settings()), ...changes }, overdue)?.reason).toBe(reason);
});

test("the router's echoes are invited only in echo mode, on one IPv4 hop", () => {
  const echo = { profile: profile({ echoMode: true }) };
  const invited = [echo, {}, { ...echo, multihop: true }, { ...echo, peer: 'fd00::1' }].map(
    (changes) => settingsOf(target(changes)).echoReceiveUs,
  );
  expect(invited).toEqual([50_000, 0, 0, 0]);
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  decodeNotification,
  describeNotification,
  encodeNotification,
  shutdownNotification,
  shutdownText,
} from '../../../../../speaker/bgp/codec/notification.ts';
import { hex } from '../../../../support/bgp.ts';

test.each([
  ['0202', 'OPEN Message Error: Bad Peer AS (2/2)'],
  ['0400', 'Hold Timer Expired (4/0)'],
  ['060a', 'Cease: BFD Down (6/10)'],
  ['0663', 'Cease (6/99)'],
  ['6301', 'Unknown Error (99/1)'],
  ['', 'Unknown Error (0/0)'],
  ['0602 04 6e6f6f6e', 'Cease: Administrative Shutdown (6/2) "noon"'],
  ['0604 03 610a62', 'Cease: Administrative Reset (6/4) "a b"'],
  ['0602 09 6e6f6f6e', 'Cease: Administrative Shutdown (6/2) with a malformed message'],
  ['0602 02 c328', 'Cease: Administrative Shutdown (6/2) with a malformed message'],
  ['0602 00', 'Cease: Administrative Shutdown (6/2)'],
  ['0605 04 6e6f6f6e', 'Cease: Connection Rejected (6/5)'],
  ['0609 0602 04 6e6f6f6e', 'Cease: Administrative Shutdown (6/2) "noon"'],
  ['0609', 'Cease: Hard Reset (6/9)'],
])('%s reads as %s', (body, words) => {
  expect(describeNotification(decodeNotification(hex(body)))).toBe(words);
});

test('a long shutdown message is cut between characters', () => {
  expect(shutdownText(shutdownNotification(`a${'é'.repeat(100)}`))).toBe(`a${'é'.repeat(63)}`);
});

test('any body survives a round trip and can be put in words', () => {
  const property = fc.property(fc.nat(9), fc.nat(8), fc.uint8Array(), (code, subcode, data) => {
    const sent = { code, subcode, data: Buffer.from(data) };
    expect(decodeNotification(encodeNotification(sent))).toEqual(sent);
    expect(describeNotification(sent)).toContain(`(${code}/${subcode})`);
  });
  fc.assert(property, { seed: 9003, numRuns: 500 });
});

import { expect, test } from 'vitest';
import { encodeReport } from '../../../../shared/api/report-size.ts';
import { BLANK_REPORT, viewSpeakerLease } from '../../../../shared/api/speaker-lease.ts';
import { link } from '../../../support/cluster.ts';

const ANNOTATION_LIMIT = 256 * 1024;
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const address = (index) => `fd00:1111:2222:3333:4444:5555:6666:${(0x1000 + index).toString(16)}`;
const mac = '02:00:00:00:00:99';
const lastError = { reason: 'ConnectionRefused', message: 'é'.repeat(200) };
const session = (index) => ({ peer: `tor-${index}`, state: 'Active', families: [], lastError });
const uplink = link('eth0', ['10.1.0.11/16'], { gateways: ['10.1.0.1'] });

/** Each list that grows with the number of Services is at its cap. */
const BUSY = {
  ...BLANK_REPORT,
  links: [uplink],
  forwarding: { ...BLANK_REPORT.forwarding, unreadyServices: times(200, () => 'x'.repeat(127)) },
  waiver: times(1000, address),
  conflicts: times(100, (index) => ({ address: address(index), mac, link: 'eth0', inService: true })),
  sessions: times(16, session),
};

test('the report of a node with any number of Services is published whole', () => {
  expect(encodeReport(BUSY)).toBe(JSON.stringify(BUSY));
});

test.each([
  ['1,000 pools', { survey: { free: times(16_000, address), taken: [] } }, { sessions: BUSY.sessions }],
  [
    '10 pools full of other hosts',
    { survey: { free: [], taken: times(5120, (index) => ({ address: address(index), mac })) } },
    { sessions: BUSY.sessions },
  ],
  [
    '500 failing peers',
    { sessions: times(500, session), notices: times(500, () => lastError) },
    { sessions: { length: 500 } },
  ],
  ['5,000 peers', { sessions: times(5000, session) }, {}],
  [
    '2,000 links of pods',
    { links: [...times(2000, (index) => link(`pod${index}`, ['fe80::1/64'])), uplink] },
    { sessions: { length: 16 } },
  ],
])('with %s it fits, says that it was cut, and keeps what elections need', (_, excess, kept) => {
  const whole = { ...BUSY, ...excess };
  expect(Buffer.byteLength(JSON.stringify(whole))).toBeGreaterThan(ANNOTATION_LIMIT);
  const text = encodeReport(whole);
  expect(Buffer.byteLength(text)).toBeLessThan(ANNOTATION_LIMIT);
  const { report } = viewSpeakerLease({
    metadata: { name: 'hailer-speaker-a', annotations: { 'hailer.dev/report': text } },
  });
  expect(report).toMatchObject({ forwarding: BUSY.forwarding, waiver: BUSY.waiver, ...kept });
  expect([report.links[0], report.notices[0].reason]).toEqual([uplink, 'ReportTooLarge']);
});

import { expect, test } from 'vitest';
import { canResume, needsNewSession } from '../../../../speaker/bgp/negotiate.ts';
import { peer } from '../../../support/bgp.ts';

test.each([
  [{ uid: 'other' }, 'stays'],
  [{ nodeSelectors: [{}] }, 'stays'],
  [{ keepaliveTimeMs: 5000 }, 'stays'],
  [{ connectTimeMs: 5000 }, 'stays'],
  [{ passwordSecret: 'same-password' }, 'stays'],
  [{ bfd: { name: 'fast' } }, 'stays'],
  [{ multihop: true }, 'stays'],
  [{ myAsn: 65000, localAsn: 64512 }, 'stays'],
  [{ name: 'other' }, 'resumes'],
  [{ password: 'new' }, 'resumes'],
  [{ holdTimeMs: 9000 }, 'resumes'],
  [{ dualStack: true }, 'resumes'],
  [{ gracefulRestart: false }, 'starts over'],
  [{ address: '10.1.0.2' }, 'starts over'],
  [{ port: 1179 }, 'starts over'],
  [{ sourceAddress: '10.1.0.99' }, 'starts over'],
  [{ vrf: 'red' }, 'starts over'],
  [{ myAsn: 65000 }, 'starts over'],
])('after an edit to %j, a session with graceful restart %s', (edit, outcome) => {
  const [before, after] = [peer({ gracefulRestart: true }), peer({ gracefulRestart: true, ...edit })];
  const restart = canResume(before, after) ? 'resumes' : 'starts over';
  expect(needsNewSession(before, after) ? restart : 'stays').toBe(outcome);
});

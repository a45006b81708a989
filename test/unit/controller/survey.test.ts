import { expect, test } from 'vitest';
import { addressesToSurvey, Survey } from '../../../controller/upkeep/survey.ts';
import { BLANK_REPORT } from '../../../shared/api/speaker-lease.ts';
import { viewConfigObject } from '../../../shared/config/object.ts';
import { inputsOf } from '../../../shared/plan/allocation/all.ts';
import { Allocator } from '../../../shared/plan/allocation/allocator.ts';
import { configOf, NAMESPACE, poolObject, serviceView } from '../../support/allocation.ts';

const taken = (address) => ({ address, mac: '02:00:00:00:00:01' });

function siteOf({ advertisement = 'L2Advertisement', alive = true, state = 'running', ...survey }) {
  const advertisements = advertisement
    ? [viewConfigObject(advertisement, { metadata: { name: 'adv', namespace: NAMESPACE } })]
    : [];
  const report = { ...BLANK_REPORT, state, survey: { ...BLANK_REPORT.survey, ...survey } };
  return {
    config: configOf(poolObject('lan', '10.0.0.0/24'), ...advertisements),
    speakers: new Map([['node1', { node: 'node1', alive, report }]]),
  };
}

test.each([
  ['a new layer 2 pool waits for the answer', {}, 1000],
  ['and no longer once it has come', { free: ['10.0.0.0'] }, 0],
  ['but goes on waiting if that only skipped an address', { taken: [taken('10.0.0.0')] }, 1000],
  ['it does not wait for a dead speaker', { alive: false }, 0],
  ['nor for one that is restarting', { state: 'restarting' }, 0],
  ['nor for one that cannot reach the address', { surveyors: [] }, 0],
  ['nor for a requested address', { wants: '10.0.0.9' }, 0],
  ['a BGP pool does not wait', { advertisement: 'BGPAdvertisement' }, 0],
  ['a pool without an advertisement waits briefly for one', { advertisement: '' }, 250],
])('%s', (_name, { surveyors = [{ node: 'node1' }], wants, ...sketch }, untilMs) => {
  const store = siteOf(sketch);
  const allocator = new Allocator(inputsOf(store));
  const survey = new Survey({ store }, allocator, () => ({ surveyors: () => surveyors }));
  survey.stop();
  survey.configured(0);
  survey.configured(100);
  const [grant] = allocator.decide(serviceView('web', { wants }), 100).grants;
  expect([survey.holdUntilMs(grant, 100), survey.holdUntilMs(grant, 1000)]).toEqual([untilMs, 0]);
});

test('speakers are asked about the next free addresses, and again about taken ones', () => {
  const allocator = new Allocator(inputsOf(siteOf({ taken: [taken('10.0.0.1'), taken('10.9.9.9')] })));
  allocator.observe(serviceView('web', { has: ['10.0.0.0'] }), 0);
  expect(addressesToSurvey(allocator)).toEqual({
    lan: [2, 3, 4, 5, 6, 7, 8, 9, 1].map((last) => `10.0.0.${last}`),
  });
});

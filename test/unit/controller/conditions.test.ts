import { describe, expect, test } from 'vitest';
import { nextStep } from '../../../controller/reconcile/conditions.ts';
import { addressChange, statusPatch } from '../../../controller/reconcile/status.ts';
import { allocateAll } from '../../../shared/plan/allocation/all.ts';
import { NO_ADDRESS } from '../../../shared/plan/announcement.ts';
import { configOf, poolObject, serviceView } from '../../support/allocation.ts';

const config = configOf(poolObject('lan', '10.0.0.1-10.0.0.9'));
const decisionFor = (service) => allocateAll({ config }, [service]).decisions.get(service.key);
const lastTransitionTime = '2020-01-01T00:00:00Z';
const ALLOCATED = {
  type: 'hailer.dev/Allocated',
  status: 'True',
  reason: 'Allocated',
  message: 'Assigned from pool "lan".',
  lastTransitionTime,
};
const ANNOUNCED = {
  type: 'hailer.dev/Announced',
  status: 'True',
  reason: 'Announced',
  message: 'yes',
  lastTransitionTime,
};

const ADOPTED = { has: ['10.0.0.1'], annotations: { 'metallb.io/ip-allocated-from-pool': 'lan' } };
const NEW = { ...ADOPTED, conditions: [ALLOCATED] };
const SERVED = { ...ADOPTED, conditions: [ALLOCATED, ANNOUNCED] };
const YES = { announced: true, reason: 'Announced', message: 'yes' };
const PENDING = { announced: false, reason: 'Pending', message: 'soon' };
const NO = { announced: false, reason: 'NoEndpoints', message: 'no' };

test.each([
  ['a Service at rest is not written', SERVED, YES, 99_000, 99_000, 'none'],
  ['a new Service is not called unannounced at once', NEW, NO, 2900, 99_000, 'wait'],
  ['but when that lasts', NEW, NO, 3000, 99_000, 'announced'],
  ['a confirmation is written soon', NEW, YES, 250, 0, 'announced'],
  ['a move does not show', SERVED, PENDING, 5000, 99_000, 'wait'],
  ['Pending waits while speakers confirm other Services', NEW, PENDING, 99_000, 500, 'wait'],
  ['and is written when they have stopped', NEW, PENDING, 99_000, 10_000, 'announced'],
  ['or in the end', NEW, PENDING, 600_000, 0, 'announced'],
  ['an adopted Service gets both conditions in one write', ADOPTED, YES, 250, 0, 'allocated announced'],
  ['or only the first, if no speaker confirms', ADOPTED, PENDING, 3000, 0, 'allocated'],
  ['a refusal waits for a pool that is just behind', { pool: 'late' }, NO_ADDRESS, 400, 0, 'wait'],
  ['and then takes one write', { pool: 'late' }, NO_ADDRESS, 500, 0, 'allocated announced'],
])('%s', (_name, sketch, verdict, differedMs, sinceConfirmationMs, expected) => {
  const service = serviceView('web', sketch);
  const { kind, change } = nextStep(service, decisionFor(service), verdict, {
    differedMs,
    sinceConfirmationMs,
  });
  expect(
    change
      ? Object.keys(change)
          .filter((part) => change[part] !== undefined)
          .join(' ')
      : kind,
  ).toBe(expected);
});

describe('the patch for new addresses', () => {
  const renumbered = serviceView('web', { ...SERVED, has: ['10.9.9.9'] });
  const patch = (restamp) =>
    statusPatch(renumbered, addressChange(renumbered, decisionFor(renumbered)), 0, restamp);

  test('has preconditions, keeps the transition time, and drops what was said of the old address', () => {
    expect(patch(false)).toEqual({
      metadata: { uid: 'uid-web', resourceVersion: '1' },
      status: {
        loadBalancer: { ingress: [{ ip: '10.0.0.1' }] },
        conditions: [ALLOCATED, { type: ANNOUNCED.type, $patch: 'delete' }],
      },
    });
  });

  test('renews the time when it must supersede an earlier write', () => {
    expect(patch(true).status.conditions[0].lastTransitionTime).toBe('1970-01-01T00:00:00Z');
  });
});

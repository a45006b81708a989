// Speakers' Leases, the controller's digest and one speaker's cache together, on virtual time.
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { LeaseDigest } from '../../../../controller/upkeep/lease-digest.ts';
import { BLANK_REPORT } from '../../../../shared/api/speaker-lease.ts';
import { ClusterCache } from '../../../../shared/kube/cache.ts';
import { OwnLease } from '../../../../speaker/reconcile/lease.ts';
import { node } from '../../../support/cluster.ts';
import { MemoryApi } from '../../../support/memory-api.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());
const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);
const LABEL = 'hailer.dev/speaker';
const leaseOf = (name) => ({
  kind: 'Lease',
  metadata: { name: `hailer-speaker-${name}`, namespace: 'metallb-system' },
});

/** As the API server does, a watch with a selector shows an object that stops matching as deleted. */
function selecting(client, onEvent) {
  const watch = (target, options) => {
    const narrow = target.labelSelector?.includes(`${LABEL}=true`);
    const matching = new Set();
    const filter = ({ type, object }) => {
      const { name, labels } = object.metadata;
      const matches = !narrow || (type !== 'DELETED' && labels[LABEL] === 'true');
      if (!matches && !matching.delete(name)) return;
      if (matches) matching.add(name);
      onEvent(object.kind);
      options.onEvent({ type: matches ? type : 'DELETED', object });
    };
    return client.watch(target, { ...options, onEvent: filter });
  };
  return { ...client, watch };
}

async function cluster(size) {
  const api = new MemoryApi();
  const { client, apiErrors, namespace } = api.daemon;
  const speakers = Array.from({ length: size }, (_, index) => {
    const speaker = { report: BLANK_REPORT, cut: false };
    const mergePatch = async (...args) =>
      speaker.cut ? { ok: false, error: { status: 503 } } : client.mergePatch(...args);
    const content = { node: `n${index}`, durationMs: 40_000, report: () => speaker.report, owner() {} };
    speaker.lease = new OwnLease({ ...api.daemon, client: { ...client, mergePatch } }, content);
    void speaker.lease.start();
    return speaker;
  });
  const heard = vi.fn();
  const store = new ClusterCache(client, apiErrors, { namespace });
  const cache = new ClusterCache(selecting(client, heard), apiErrors, { namespace, node: 'n0' });
  await Promise.all([store.start().all, cache.start().all]);
  const digest = new LeaseDigest({ client, store, namespace, mayWrite: () => true });
  onTestFinished(() => vi.clearAllTimers());
  await pass(21);
  const onSpeaker = vi.fn();
  cache.listener = { onSpeaker };
  const hears = (object) => {
    heard.mockClear();
    api.apply(object);
    return heard.mock.calls.some(([kind]) => kind === object.kind);
  };
  const eventsInAMinute = async () => {
    heard.mockClear();
    await pass(60);
    return heard.mock.calls.length;
  };
  return { api, speakers, cache, digest, onSpeaker, hears, eventsInAMinute };
}

test.each([
  [3, 18],
  [20, 6],
  [100, 6],
])('among %i speakers, one at rest is sent %i events a minute', async (size, count) => {
  const { eventsInAMinute, onSpeaker } = await cluster(size);
  expect([await eventsInAMinute(), onSpeaker.mock.calls]).toEqual([count, []]);
});

test('a new report arrives at once, and the renewal after it takes nothing away', async () => {
  const { speakers, onSpeaker } = await cluster(20);
  speakers[1].report = { ...BLANK_REPORT, bootId: 'new' };
  speakers[1].lease.publish();
  await pass(0.1);
  expect(onSpeaker).toHaveBeenCalledOnce();
  await pass(60);
  expect(onSpeaker.mock.calls).toMatchObject([['n1', { alive: true, report: { bootId: 'new' } }, {}]]);
});

test.each([
  ['with the controller running', false, 46],
  ['together with the controller', true, 56],
])('a speaker that dies %s expires alone, and is seen to return', async (_, stopsToo, withinS) => {
  const { speakers, digest, onSpeaker } = await cluster(20);
  speakers[1].cut = true;
  if (stopsToo) digest.stop();
  await pass(38);
  expect(onSpeaker).not.toHaveBeenCalled();
  await pass(withinS - 38);
  expect(onSpeaker.mock.calls).toMatchObject([['n1', { alive: false }, {}]]);
  await pass(60);
  speakers[1].cut = false;
  await pass(11);
  expect(onSpeaker.mock.calls.slice(1)).toMatchObject([['n1', { alive: true }, {}]]);
});

test("the traffic is low again beside a dead speaker, and its Lease's deletion is noticed", async () => {
  const { api, speakers, cache, eventsInAMinute } = await cluster(20);
  speakers[1].cut = true;
  await pass(60);
  expect(await eventsInAMinute()).toBe(6);
  api.delete(leaseOf('n1'));
  await pass(6);
  expect(cache.speakers.has('n1')).toBe(false);
});

test('a digest that is wrong condemns nobody', async () => {
  const { api, digest, onSpeaker } = await cluster(20);
  digest.stop();
  for (let time = 0; time < 10; time++) {
    const metadata = { name: 'hailer-lease-digest', namespace: 'metallb-system' };
    api.apply({ kind: 'ConfigMap', metadata, data: { digest: 'wrong', time: String(time) } });
    await pass(10);
  }
  expect(onSpeaker).not.toHaveBeenCalled();
});

test("a speaker's repair of what someone else wrote on its Lease is seen", async () => {
  const { api, cache } = await cluster(20);
  const { kind, metadata } = leaseOf('n1');
  const annotations = { 'hailer.dev/report': JSON.stringify({ ...BLANK_REPORT, bootId: 'forged' }) };
  api.apply({ kind, metadata: { ...metadata, annotations, labels: { [LABEL]: 'true' } } });
  expect(cache.speakers.get('n1').report.bootId).toBe('forged');
  await pass(11);
  expect(cache.speakers.get('n1').report).toEqual(BLANK_REPORT);
});

test('a speaker that is rolled back to 0.1.0, which labels every write alike, stays in view', async () => {
  const { api, speakers, cache, onSpeaker } = await cluster(20);
  speakers[1].cut = true;
  for (let renewal = 0; renewal < 10; renewal++) {
    const [, lease] = node('n1', { report: { version: '0.1.0' } });
    api.apply({ ...lease, metadata: { ...lease.metadata, labels: { [LABEL]: 'true' } } });
    await pass(10);
  }
  expect(onSpeaker).toHaveBeenCalledOnce();
  expect(cache.speakers.get('n1')).toMatchObject({ alive: true, report: { version: '0.1.0' } });
});

describe("a kubelet's status", () => {
  const status = { kind: 'Node', metadata: { name: 'n1' }, status: { images: [] } };
  const metadata = { name: 'hailer-lease-digest', namespace: 'metallb-system' };

  async function among(nodes) {
    const parts = await cluster(20);
    for (let index = 0; index < nodes; index++)
      parts.api.apply({ kind: 'Node', metadata: { name: `n${index}` } });
    await pass(2);
    return parts;
  }

  test.each([
    [99, true],
    [100, false],
  ])('among %i Nodes reaches a speaker: %s', async (nodes, reaches) => {
    expect((await among(nodes)).hears(status)).toBe(reaches);
  });

  test('reaches it again when the controller has been away for 25 s', async () => {
    const { digest, hears } = await among(100);
    digest.stop();
    await pass(27);
    expect(hears(status)).toBe(true);
  });

  test('and at once under a controller that publishes no checkpoint', async () => {
    const { api, digest, hears } = await among(100);
    digest.stop();
    api.apply({ kind: 'ConfigMap', metadata, data: { time: 'later' } });
    await pass(0);
    expect(hears(status)).toBe(true);
  });

  test("a checkpoint beyond etcd's revision, as after a restore, ends in a list", async () => {
    const { api, cache, digest } = await among(100);
    digest.stop();
    const publish = (time, nodes) =>
      api.apply({ kind: 'ConfigMap', metadata, data: { time, nodes: `${time} ${nodes}` } });
    publish('1', `1000000 ${cache.nodeDigest}`);
    api.delete(status);
    publish('2', '1 other');
    await pass(1);
    expect(cache.nodes.has('n1')).toBe(false);
  });
});

// Two real speakers among 100 Nodes, where the controller's checkpoint stands in for their watch of Nodes.
import { beforeAll, expect, test } from 'vitest';
import { Racks, rackNodeName } from '../../bench/racks.ts';
import type { FaultProxy } from '../harness/fault-proxy.ts';
import { l2Advertisement, NAMESPACE, pool, service, until, useLab } from '../index.ts';
import { waitForAnswers } from '../layer2/scenario.ts';

const lab = useLab({ nodes: 2, kubeProxy: false });
let proxy: FaultProxy;
let address: string;

const nodeWatches = () => proxy.requests.filter(({ path }) => /^\/api\/v1\/nodes\?.*watch=true/.test(path));
const watchEnds = () =>
  until(
    'no speaker watches Nodes',
    () => nodeWatches().length > 0 && nodeWatches().every(({ over }) => over),
  );
const checkpoint = async () =>
  (await lab.api.get('ConfigMap', `${NAMESPACE}/hailer-lease-digest`)).data.nodes.split(' ');
const answeredBy = (node) => waitForAnswers(lab.client, [address], node);
const drain = (node, value) => node.annotate({ 'hailer.dev/drain': value });
const otherThan = (node) => lab.nodes.find((each) => each !== node);

beforeAll(async () => {
  await lab.apply(pool(), l2Advertisement());
  [address] = await lab.deploy(service('web'), lab.nodes);
  await lab.owner(address);
  await (await Racks.in(lab)).growTo(100);
  proxy = lab.faultProxy();
  await Promise.all(lab.nodes.map(({ speaker }) => speaker.restart('SIGTERM', { via: proxy })));
});

test("a kubelet's status never reaches the speakers, and a drain after it does", async () => {
  await watchEnds();
  const owner = await lab.owner(address);
  const status = { images: [{ names: ['new'] }] };
  const posted = await lab.api.patch('Node', rackNodeName(0), { status }, 'status');
  const revision = Number(posted.metadata.resourceVersion);
  await until('a checkpoint is past it', async () => Number((await checkpoint())[1]) >= revision);
  await watchEnds();
  const watches = nodeWatches().length;

  await drain(owner, 'true');
  await answeredBy(otherThan(owner));
  await until('both have watched', () => nodeWatches().length >= watches + lab.nodes.length);
  for (const { path } of nodeWatches().slice(watches))
    expect(Number(/resourceVersion=(\d+)/.exec(path)[1])).toBeGreaterThanOrEqual(revision);
  await drain(owner, null);
});

test('a speaker that is stopped on a cordoned node hands over, though no controller has told it of the cordon', async () => {
  const [, , before] = await checkpoint();
  await lab.api.patch('Node', rackNodeName(0), { metadata: { labels: { seen: 'yes' } } });
  await until('a new checkpoint is out', async () => (await checkpoint())[2] !== before);
  await watchEnds();
  const owner = await lab.owner(address);
  await lab.controller.stop('SIGKILL');
  await lab.api.patch('Node', owner.name, { spec: { unschedulable: true } });
  await owner.speaker.stop();
  expect(owner.speaker.logs()).toContainEqual(expect.objectContaining({ cause: 'cordoned' }));
  await answeredBy(otherThan(owner));
});

import { createHash } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { bgpPeer, eventually, l2Advertisement, NAMESPACE, pool, service, until, useLab } from '../index.ts';
import { follow } from './documented-steps.ts';
import { METALLB_WEBHOOK, metallbCrds, metallbStatus, metallbWorkloads } from './metallb-leftovers.ts';

const CRDS = process.env.METALLB_CRDS ?? 'deploy/crds';

// Not the addresses that a fresh allocation would give.
const HELD = [
  [service('web'), ['10.1.1.7']],
  [service('dual', { families: ['IPv6', 'IPv4'] }), ['10.1.1.9', 'fd00:1::1:5']],
  [service('dns', { ports: [53], sharingKey: 'k' }), ['10.1.1.0']],
  [
    service('ntp', { ports: [123], annotations: { 'metallb.universe.tf/allow-shared-ip': 'k' } }),
    ['10.1.1.0'],
  ],
  [service('asked', { spec: { loadBalancerIP: '10.1.1.200' } }), ['10.1.1.200']],
] as const;

function metallbsChoice(address: string): string {
  const hash = (node: string) => createHash('sha256').update(`${node}#${address}`).digest('hex');
  return hash('node1') < hash('node2') ? 'node1' : 'node2';
}

describe.each([
  { from: 'a manifest', to: 'Helm' },
  { from: 'Helm', to: 'the manifest' },
])('from MetalLB installed by $from to Hailer installed by $to', ({ from, to }) => {
  const lab = useLab({ nodes: 2, kubeProxy: false, hailer: false, crds: false, rbac: false });

  async function installMetallb(): Promise<void> {
    const labels = from === 'Helm' ? { 'app.kubernetes.io/instance': 'metallb' } : { app: 'metallb' };
    const objects = [...metallbCrds(CRDS), ...metallbWorkloads(labels), METALLB_WEBHOOK];
    const yaml = objects.map((object) => JSON.stringify(object)).join('\n---\n');
    lab.sandbox.writeFile('metallb-native.yaml', yaml);
    lab.sandbox.writeFile('metallb/metallb/templates/all.yaml', yaml);
    lab.sandbox.writeFile('metallb/metallb/Chart.yaml', '{ apiVersion: v2, name: metallb, version: 0.0.0 }');
    lab.sandbox.writeFile('metallb-values.yaml', '{}');
    await follow(lab, from === 'Helm' ? "MetalLB's chart" : "MetalLB's manifest");
  }

  async function expectAddressesUnchanged(): Promise<void> {
    for (const [{ metadata }, addresses] of HELD)
      expect(await lab.addresses(metadata.name)).toEqual(addresses);
  }

  beforeAll(async () => {
    await installMetallb();
    const peer = bgpPeer('elsewhere', {
      ...{ myASN: 64512, peerASN: 64500, peerAddress: lab.router.ipv4 },
      nodeSelectors: [{ matchLabels: { rack: 'none' } }],
    });
    await until('the CRDs are served', () => lab.api.list('BGPPeer'));
    await lab.api.createAll([pool(), l2Advertisement(), peer]);
    for (const [object, addresses] of HELD) {
      await lab.apply(object);
      await lab.placePods(object.metadata.name, lab.nodes);
      const metadata = { annotations: { 'metallb.io/ip-allocated-from-pool': 'lan' } };
      const status = { loadBalancer: { ingress: addresses.map((ip) => ({ ip })) } };
      await lab.api.patch('Service', object.metadata.name, { metadata, status }, 'status');
    }
    for (const stale of [
      metallbStatus('ServiceL2Status', 'l2-aaaaa', 'web', metallbsChoice('10.1.1.7')),
      metallbStatus('ServiceL2Status', 'l2-bbbbb', 'deleted', 'node1'),
      metallbStatus('ServiceL2Status', 'l2-ccccc', 'dual', 'removed-node'),
      metallbStatus('ServiceBGPStatus', 'bgp-ddddd', 'web', 'node2'),
    ]) {
      await lab.api.create(stale);
      await lab.api.patch(stale.kind, stale.metadata.name, { status: stale.status }, 'status');
    }
  });

  test('every address stays with its Service and on its node', async () => {
    lab.sandbox.writeFile('hailer-values.yaml', 'plainNames: true');
    await follow(
      lab,
      '1. Check and save',
      '2. Remove the webhooks',
      `If it came from ${from}`,
      'In both cases',
    );
    await follow(lab, 'If it used FRR-K8s', `With ${to}`);
    await Promise.all([lab.controller.start(), lab.startSpeakers()]);

    for (const [{ metadata }] of HELD)
      await until(`${metadata.name} is announced`, async () => {
        return (await lab.condition(metadata.name, 'Announced'))?.status === 'True';
      });
    await follow(lab, '5. Verify');
    await expectAddressesUnchanged();
    await Promise.all(
      HELD.flatMap(([, addresses]) =>
        addresses.map(async (each) =>
          expect((await lab.owner(each)).name).toBe(metallbsChoice(addresses[0])),
        ),
      ),
    );
  });

  test("MetalLB's status objects give way to Hailer's", async () => {
    await eventually('one status is left for each Service', async () => {
      const statuses = await lab.api.list('ServiceL2Status');
      expect(statuses.map(({ status }) => `${status.serviceName} ${status.node}`).sort()).toEqual(
        HELD.map(([{ metadata }, [first]]) => `${metadata.name} ${metallbsChoice(first)}`).sort(),
      );
      expect(await lab.api.list('ServiceBGPStatus')).toEqual([]);
    });
  });

  test('no webhook is in the way, and a new Service gets a free address', async () => {
    await lab.api.patch('IPAddressPool', 'lan', { metadata: { labels: { edited: 'yes' } } });
    expect(await lab.kubectl(['get', '-A', 'bgppeers.v1beta1.metallb.io'])).toContain('elsewhere');
    expect(await lab.deploy(service('new'), lab.nodes)).toEqual(['10.1.1.1']);
  });

  test('the controller warns of a MetalLB pod that still runs, and not of its own', async () => {
    const hailer = (await lab.api.get('DaemonSet', `${NAMESPACE}/speaker`)).spec.template.metadata.labels;
    const metallb =
      from === 'Helm'
        ? { 'app.kubernetes.io/name': 'metallb', 'app.kubernetes.io/component': 'speaker' }
        : { app: 'metallb', component: 'speaker' };
    for (const [name, labels] of Object.entries({ ours: hailer, theirs: metallb })) {
      const spec = { containers: [{ name, image: name }] };
      await lab.apply({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name, namespace: NAMESPACE, labels },
        spec,
      });
      await lab.api.patch('Pod', `${NAMESPACE}/${name}`, { status: { phase: 'Running' } }, 'status');
    }
    await lab.controller.restart();
    const warning = await lab.controller.waitForLog(/MetalLB is still running/);
    expect(JSON.stringify(warning).match(/\b(ours|theirs)\b/g)).toEqual(['theirs']);
    await lab.api.deleteAll('Pod');
  });

  test('the way back keeps the configuration and the addresses, and leaves nothing of Hailer', async () => {
    await follow(lab, '1. Check');
    await Promise.all(
      [lab.controller, ...lab.nodes.map(({ speaker }) => speaker)].map((daemon) => daemon.stop()),
    );
    await follow(lab, `If Hailer came from ${to}`, "3. Remove Hailer's records");
    await installMetallb();
    await follow(lab, "5. Remove Hailer's conditions");

    await expectAddressesUnchanged();
    expect(await lab.api.list('IPAddressPool')).toHaveLength(1);
    for (const kind of [
      'Service',
      'Lease',
      'ConfigMap',
      'ClusterRole',
      'Role',
      'ValidatingAdmissionPolicy',
      'DaemonSet',
    ])
      for (const { metadata, status } of await lab.api.list(kind))
        expect(JSON.stringify([metadata.name, metadata.labels, status])).not.toContain('hailer');
  });
});

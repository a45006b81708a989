import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import {
  bgpAdvertisement,
  bgpPeer,
  l2Advertisement,
  metallb,
  NAMESPACE,
  pool,
  service,
  until,
  useLab,
} from '../index.ts';
import { ACCEPTED, REFUSED } from './manifests.ts';

const lab = useLab({ nodes: 0, hailer: 'controller' });
afterEach(() => lab.reset());

async function check(args: string[], objects: object[] = [], env?: Record<string, string>) {
  const input = objects.map((object) => stringify(object)).join('---\n');
  const { code, stdout, stderr } = await lab.hailer(['check', '-o', 'json', ...args], { input, env });
  expect(stderr).toBe('');
  const report = JSON.parse(stdout);
  const verdicts = report.problems.map(({ severity, reason }) => `${severity} ${reason}`);
  return { code, verdicts, ...report };
}

describe('the CRDs', () => {
  test('are all served, with their print columns', async () => {
    const served = await lab.kubectl(['api-resources', '--api-group=metallb.io', '-o', 'name']);
    expect(served.trim().split('\n')).toHaveLength(9);
    await lab.apply(pool('lan', ['10.1.5.0/30']));
    await until('the pool has a status', async () => (await lab.api.get('IPAddressPool', 'lan')).status);
    expect(await lab.kubectl(['get', 'ipaddresspools', '-n', NAMESPACE])).toMatch(
      /IPV4 FREE.*\nlan +\["10.1.5.0\/30"\] +true +0 +4 /,
    );
  });

  test('keep every v1beta2 field of a peer through an update in v1beta1', async () => {
    const newer = {
      myASN: 64512,
      dynamicASN: 'external',
      localASN: 65000,
      interface: 'eth1',
      vrf: 'red',
      connectTime: '5s',
      passwordSecret: { name: 'md5' },
      enableGracefulRestart: true,
      dualStackAddressFamily: true,
      nodeSelectors: [{ matchExpressions: [{ key: 'edge', operator: 'Exists' }] }],
    };
    const [{ spec }] = await lab.apply(bgpPeer('router', newer));
    const path = (version: string) => lab.api.path('BGPPeer', 'router', `metallb.io/${version}`);
    const older = await lab.api.request('GET', await path('v1beta1'));
    await lab.api.request('PUT', await path('v1beta1'), {
      ...older,
      spec: { ...older.spec, holdTime: '9s' },
    });
    expect((await lab.api.request('GET', await path('v1beta2'))).spec).toEqual({
      ...spec,
      ...newer,
      holdTime: '9s',
    });
  });

  test('give a peer written in v1beta1 the defaults of v1beta2, and no timers', async () => {
    const spec = { myASN: 64512, peerASN: 64513, peerAddress: '10.1.0.1' };
    await lab.apply({ ...bgpPeer('old', spec), apiVersion: 'metallb.io/v1beta1' });
    const stored = await lab.api.request('GET', await lab.api.path('BGPPeer', 'old', 'metallb.io/v1beta2'));
    expect(stored.spec).toEqual({ ...spec, peerPort: 179, disableMP: false, dualStackAddressFamily: false });
  });
});

describe('check', () => {
  test('refuses the same manifests as the API server', async () => {
    const cases = [...ACCEPTED, ...REFUSED].map((text, index) => {
      const name = `case${index}`;
      return {
        name,
        path: lab.sandbox.writeFile(`${name}.yaml`, text.replace('NAME', name).replace('OCTET', `${index}`)),
      };
    });
    const files = cases.flatMap(({ path }) => ['-f', path]);
    const kubectl = [
      'kubectl',
      `--kubeconfig=${lab.kubeconfig}`,
      'create',
      '--dry-run=server',
      '-o',
      'name',
      ...files,
    ];
    const [{ stdout }, { problems, code }] = await Promise.all([
      lab.controlPlane.host.tryRun(kubectl),
      check(files),
    ]);

    const expected = cases.slice(0, ACCEPTED.length).map(({ name }) => name);
    expect(stdout.match(/case\d+/g)).toEqual(expected);
    const passed = cases.filter(
      ({ path }) => !problems.some(({ file, severity }) => file === path && severity === 'error'),
    );
    expect([code, passed.map(({ name }) => name)]).toEqual([1, expected]);
  });

  test('foretells the addresses that the controller then gives', async () => {
    const config = [
      pool('lan', ['10.1.5.1-10.1.5.9', 'fd00:1::5:0/120']),
      bgpAdvertisement(),
      bgpPeer('router', { myASN: 1, peerASN: 2, peerAddress: '10.1.0.1', dualStackAddressFamily: true }),
    ];
    const services = [
      service('a', { addresses: ['10.1.5.1'] }),
      service('b', { families: ['IPv4', 'IPv6'] }),
    ];
    const foretold = await check(['-'], [...config, ...services]);
    await lab.apply(config, services);
    const given = [await lab.waitForAddresses('a'), await lab.waitForAddresses('b', 2)];
    expect(foretold).toMatchObject({
      code: 0,
      verdicts: [],
      services: given.map((addresses) => ({ addresses })),
    });
  });

  test('--against-cluster shows who would be renumbered or silenced', async () => {
    const lan = pool('lan', ['10.1.6.1-10.1.6.9']);
    await lab.apply(lan, l2Advertisement(), service('web', { addresses: ['10.1.6.1'] }));
    await lab.waitForAddresses('web');
    await lab.apply(service('web'));
    const against = (objects: object[], ...flags: string[]) =>
      check(['--against-cluster', '-', ...flags], objects);

    expect(await against([lan, service('web'), service('new')])).toMatchObject({
      code: 0,
      verdicts: [],
      services: [
        { service: 'default/new', change: 'new', addresses: ['10.1.6.2'] },
        { service: 'default/web', change: 'unchanged', addresses: ['10.1.6.1'] },
      ],
    });
    expect(await against([l2Advertisement('l2', { ipAddressPools: ['other'] })])).toMatchObject({
      code: 1,
      verdicts: ['warning UnknownPool', 'error Silenced'],
      services: [{ service: 'default/web', change: 'silenced' }],
    });
    expect(await against([l2Advertisement()], '--prune')).toMatchObject({ verdicts: ['error Released'] });
    // A broken edit leaves the accepted spec in force, so it disturbs nobody.
    expect(await against([pool('lan', ['junk'])])).toMatchObject({
      verdicts: ['error InvalidAddress'],
      services: [],
    });

    const shrunk = pool('lan', ['10.1.6.5-10.1.6.9']);
    expect(await against([shrunk])).toMatchObject({
      code: 1,
      verdicts: ['error Renumbered'],
      services: [{ change: 'renumbered', previousAddresses: ['10.1.6.1'], addresses: ['10.1.6.5'] }],
    });
    await lab.apply(shrunk);
    await until('the controller agrees', async () => (await lab.waitForAddresses('web'))[0] === '10.1.6.5');
  });

  test('--against-cluster without permission checks the files alone, and says so', async () => {
    await lab.api.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'nobody', namespace: NAMESPACE },
    });
    const kubeconfig = parse(readFileSync(lab.sandbox.outside(lab.kubeconfig), 'utf8'));
    kubeconfig.users[0].user = { token: await lab.api.tokenFor('nobody') };
    const env = { KUBECONFIG: lab.sandbox.writeFile('nobody.kubeconfig', stringify(kubeconfig)) };
    const { code, services, gaps } = await check(
      ['--against-cluster', '-'],
      [pool('lan', ['10.1.6.1']), l2Advertisement(), service('web')],
      env,
    );
    expect([code, services]).toMatchObject([0, [{ addresses: ['10.1.6.1'], change: null }]]);
    expect(gaps).toContainEqual({ resource: 'ipaddresspools', cause: 'Forbidden', onlyIn: null });
  });

  test("--migrate finds MetalLB's speaker and what it leaves behind", async () => {
    const labels = { app: 'metallb', component: 'speaker' };
    const container = { name: 'speaker', image: 'speaker', args: ['--port=9120'] };
    const metadata = (name: string) => ({ name, namespace: NAMESPACE, labels });
    await lab.apply(
      pool('lan', ['10.1.7.0/24']),
      bgpAdvertisement(),
      bgpPeer('router', { myASN: 64512, peerASN: 64512, peerAddress: '10.1.0.1' }),
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: metadata('bgpextras'),
        data: { extras: 'ip prefix-list a permit any' },
      },
      {
        apiVersion: 'apps/v1',
        kind: 'DaemonSet',
        metadata: metadata('speaker'),
        spec: {
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: { containers: [container] } },
        },
      },
    );
    const verdicts = ['warning BGPExtras', 'warning LocalPref', 'warning MetricsPort'];
    expect(await check(['--migrate'])).toMatchObject({ code: 0, verdicts, gaps: [] });
    expect((await check(['--migrate', '--strict'])).code).toBe(1);
  });

  test('--rollback lists what MetalLB would refuse', async () => {
    const peer = bgpPeer('router', { myASN: 1, peerASN: 2, peerAddress: '10.1.0.1', bfdProfile: 'fast' });
    await lab.apply(
      metallb('BFDProfile', 'fast'),
      peer,
      pool('four', ['10.1.8.1']),
      pool('six', ['fd00:1::8:0/120']),
    );
    await lab.apply(service('web', { families: ['IPv4', 'IPv6'] }));
    await lab.waitForAddresses('web', 2);
    await until('the peer is on record', async () =>
      JSON.stringify(await lab.api.get('ConfigMap', `${NAMESPACE}/hailer-accepted-config`)).includes(
        'bfdProfile',
      ),
    );
    await lab.api.delete('BFDProfile', 'fast');
    const { code, verdicts } = await check(['--rollback']);
    expect([code, verdicts]).toEqual([
      1,
      ['error BFDProfileGone', 'error BareAddress', 'note NeedsFRR', 'error TwoPools'],
    ]);
  });

  test.each([
    [[]],
    [['absent.yaml']],
    [['--prune', '-']],
    [['--migrate', '--rollback']],
    [['--migrate', '--kubeconfig=absent']],
  ])('exits with 2 and one line for %j', async (args) => {
    expect(await lab.hailer(['check', ...args], { input: '' })).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/^error: .*\n$/),
    });
  });
});

test('what convert prints can be applied', async () => {
  const input =
    'address-pools: [{name: 42Campus, protocol: layer2, addresses: [10.1.9.1/32]}]\npeers: [{my-asn: 1, peer-asn: 2, peer-address: 10.1.0.1, password: 0o7}]';
  const { code, stdout, stderr } = await lab.hailer(['convert', '-'], { input });
  expect([code, stderr]).toEqual([0, expect.stringContaining('"42Campus" is now campus')]);
  await lab.kubectl(['apply', '-f', '-'], { input: stdout });
  await lab.apply(service('web', { pool: 'campus' }));
  expect(await lab.waitForAddresses('web')).toEqual(['10.1.9.1']);
  expect((await lab.api.get('BGPPeer', 'peer1')).spec.password).toBe('0o7');
});

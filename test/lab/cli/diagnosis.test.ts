// status, explain and doctor on a cluster that is healthy, and then broken in every way that they know.
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import {
  bgpAdvertisement,
  HAILER,
  l2Advertisement,
  metallb,
  type Node,
  pool,
  ROUTED_POOL,
  service,
  until,
  useLab,
} from '../index.ts';
import { waitForProxies } from '../layer2/scenario.ts';
import { Bird, routerPeer } from '../routers/index.ts';
import { announced, daemonSet, diagnosis, json, paste, run, titles, userWith } from './support.ts';

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

const lab = useLab();
const [a, b, c] = lab.nodes;
const on = ({ name }) => ({ nodeSelectors: [{ matchLabels: { 'kubernetes.io/hostname': name } }] });
const manual = (name, addresses) => pool(name, addresses, { autoAssign: false });
const advertise = (...ipAddressPools) => l2Advertisement('l2', { ipAddressPools });

describe('a healthy cluster', () => {
  let address: string;
  let owner: Node;

  beforeAll(async () => {
    await new Bird(lab.router).start({ neighbors: lab.nodes });
    await a.label({ [EXCLUDED]: '' });
    await lab.apply(
      pool(),
      advertise('lan'),
      manual('routed', ROUTED_POOL),
      bgpAdvertisement('bgp', { ipAddressPools: ['routed'] }),
      routerPeer(lab.router.ipv4),
      service('legacy', { policy: 'Local', spec: { type: 'NodePort' } }),
      service('db', { spec: { type: 'ClusterIP', externalTrafficPolicy: undefined } }),
      // Neighbours that do not compete.
      daemonSet('kube-vip', 'example.test/kube-vip/kube-vip:v0.8.0', {
        env: [{ name: 'address', value: '10.1.0.200' }],
      }),
      daemonSet('other-class', 'example.test/metallb/speaker:v0.15.2', {
        args: ['--lb-class=example.test/other'],
      }),
      daemonSet('weave-net', 'example.test/weave-kube:2.6.5', {
        env: [{ name: 'NO_MASQ_LOCAL', value: '1' }],
      }),
    );
    const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
    [address] = await lab.deploy(service('web', { policy: 'Local', spec: { ports } }), [b, c]);
    const routed = { pool: 'routed', spec: { allocateLoadBalancerNodePorts: false } };
    await Promise.all([
      lab.deploy(service('api', routed), [b]),
      lab.deploy(service('dns', { families: ['IPv4', 'IPv6'], ports: [53] }), [a]),
      lab.placePods('legacy', [c]),
      lab.placePods('db', [a]),
    ]);
    await announced(lab, 'web', 'api', 'dns');
    await waitForProxies(lab, 'web', [b, c]);
    owner = await lab.owner(address);
    await until('the cluster has settled', async () => {
      const { findings, services, sessions } = await json(lab, 'status');
      return findings.length === 0 && services[0].nodes.length === 2 && sessions.length === 3;
    });
    return async () => {
      await a.label({ [EXCLUDED]: null });
      await lab.api.deleteAll('DaemonSet');
      await lab.reset();
    };
  });

  test('a bundle has no password, and answers as the cluster does without one', async () => {
    const spec = {
      myASN: 64512,
      peerASN: 64500,
      peerAddress: '10.1.0.99',
      password: 'hunter2',
      ...on({ name: 'none' }),
    };
    const peer = { ...metallb('BGPPeer', 'signed', spec), apiVersion: 'metallb.io/v1beta2' };
    await paste(lab, [`echo '${JSON.stringify(peer)}' | kubectl apply -f -`]);
    const labels = { 'app.kubernetes.io/part-of': 'hailer', 'app.kubernetes.io/component': 'speaker' };
    const pod = { name: 'speaker', namespace: peer.metadata.namespace, labels };
    const containers = [{ name: 'speaker', image: 'example.test/hailer' }];
    await lab.apply({ apiVersion: 'v1', kind: 'Pod', metadata: pod, spec: { containers } });
    const file = '/run/lab/report.tar.gz';
    const { files, missing } = await json(lab, `bundle ${file}`);
    expect(missing).toEqual([]);
    expect(files).toEqual(expect.arrayContaining(['doctor.txt', 'events.json', 'logs/speaker.log']));
    const text = await lab.controlPlane.host.run(`tar -xzOf ${file}`);
    expect(text).not.toContain('hunter2');
    for (const part of ['REDACTED-1', 'nodeAssigned', 'IPAllocated']) expect(text).toContain(part);
    const noCluster = { env: { KUBECONFIG: '/absent' } };
    await Promise.all(
      ['doctor', 'explain web', `explain ${address}`].map(async (args) =>
        expect(await json(lab, `${args} --bundle ${file}`, noCluster)).toEqual(await json(lab, args)),
      ),
    );
    await lab.api.delete('BGPPeer', `${pod.namespace}/signed`);
    await lab.api.delete('Pod', `${pod.namespace}/speaker`);
  });

  test.concurrent('has its Services and nodes completed', async () => {
    expect((await run(lab, '__complete explain svc/w')).stdout).toBe('svc/web\n:4\n');
    expect((await run(lab, '__complete move web n')).stdout).toBe('node1\nnode2\nnode3\n:4\n');
  });

  test.concurrent('has no finding', async () => {
    expect(await run(lab, 'doctor --strict')).toMatchObject({
      code: 0,
      stdout: '✓ No problems found. Checked 3 Services, 2 pools and 3 nodes.\n',
    });
  });

  test.concurrent('status shows pools, Services, speakers and sessions as they are', async () => {
    const { code, words } = await run(lab, 'status');
    expect(code).toBe(0);
    expect(words).toContain('3 of 3 Services served, no problems');
    expect(words).toContain('lan 10.1.1.0/24 2 of 256 L2 automatically fd00:1::1:0/120 1 of 256');
    expect(words).toMatch(new RegExp(`default/web ${address} L2 Local ${owner.name} [\\d.ms]+ served`));
    expect(words).toContain('default/api 10.200.0.0 BGP Cluster node2, node3 - served');
    expect(words).toContain('node1 running 0 0 healthy');
    expect(words).toMatch(/router 10.1.0.1 node2 Established [\d.ms]+ - IPv4/);
  });

  test.concurrent('explain agrees with the wire', async () => {
    const { code, words } = await run(lab, 'explain svc/web');
    const { pod, client } = await until('the Service answers', () => lab.client.http(address));
    const standby = owner === b ? c : b;
    expect(code).toBe(0);
    expect(words).toContain(`✓ default/web is served at ${address}, in layer 2 from ${owner.name}.`);
    expect(words).toContain(`${owner.name}, interface eth0 (${owner.mac})`);
    expect(words).toContain(`▼ pod ${pod}, port 8080, on ${owner.name} Why this address`);
    expect(words).toContain(`${standby.name} 1 next in line`);
    expect(words).toContain('node1 0 cannot no usable pod there');
    expect(words).toContain('Not pool routed: it has autoAssign: false.');
    expect(words).toContain("Pods see the client's address");
    expect(client).toBe(lab.client.ipv4);
  });

  test.concurrent('explain draws the router for BGP, and knows a Service without NodePorts', async () => {
    const { words } = await run(lab, 'explain default/api');
    expect(words).toContain('announces 10.200.0.0/32 from 2 nodes');
    expect(words).toContain('BGP peer router (10.1.0.1, AS 64500)');
    expect(words).toContain(`node1 0 cannot labelled ${EXCLUDED}`);
    expect(words).toContain('NodePort none Off by allocateLoadBalancerNodePorts: false');
    expect(words).toContain("Pods see a node's address, not the client's");
  });

  test('explain has no part in NodePort and ClusterIP Services, and its advice gets them an address', async () => {
    const [nodePort, clusterIp] = await Promise.all([run(lab, 'explain legacy'), json(lab, 'explain db')]);
    expect(nodePort.code).toBe(0);
    expect(nodePort.words).toContain('default/legacy is a NodePort Service. Hailer has no part in it.');
    expect(nodePort.words).toContain('On node3; other nodes drop it.');
    expect(nodePort.words).toContain("Pods see the client's address");
    expect(clusterIp).toMatchObject({ code: 0, managed: false, clientAddress: null });
    await paste(lab, clusterIp.stableAddress.commands);
    expect(await lab.waitForAddresses('db')).toHaveLength(1);
  });

  test.concurrent('someone who may read one namespace gets a narrower answer that says so', async () => {
    await lab.deploy(service('idle'), []);
    await until('the controller has judged it', () => lab.condition('idle', 'Announced'));
    const [lister, getter] = await Promise.all([
      userWith(lab, 'lister', [
        {
          apiGroups: ['', 'discovery.k8s.io'],
          resources: ['services', 'endpointslices'],
          verbs: ['get', 'list'],
        },
      ]),
      userWith(lab, 'getter', [{ apiGroups: [''], resources: ['services'], verbs: ['get'] }]),
    ]);
    const [healthy, broken, doctor, drain] = await Promise.all([
      run(lab, 'explain web', getter),
      run(lab, 'explain idle', lister),
      json(lab, 'doctor', lister),
      run(lab, 'drain node2', lister),
    ]);
    expect(healthy.code).toBe(0);
    expect(healthy.words).toContain(`default/web is served at ${address}. Partial answer: You may not list`);
    expect(broken.code).toBe(1);
    expect(broken.words).toMatch(
      /NoEndpoints .* You may list endpointslices and services only in namespace default/,
    );
    expect(titles(doctor.findings)).toEqual(['error NoEndpoints idle']);
    expect(doctor.gaps).toContainEqual({ resource: 'nodes', cause: 'Forbidden', onlyIn: null });
    expect(drain).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Cannot tell what is announced'),
    });
  });

  test.concurrent('wrong names and a missing cluster end with 2 and one line', async () => {
    const closedPort = lab.controlPlane.kubeconfig('closed', 'token', 1);
    const outcomes = await Promise.all([
      run(lab, 'explain wep'),
      run(lab, 'drain nodes2'),
      run(lab, `status --kubeconfig ${closedPort}`),
      run(lab, 'status --context nowhere'),
    ]);
    expect(outcomes.map(({ code, stdout, stderr }) => [code, stdout, stderr])).toEqual(
      [
        /^error: There is no Service wep in namespace default. Did you mean "web"\?\n$/,
        /^error: There is no node nodes2. Did you mean "node2"\?\n$/,
        /^error: Cannot reach the API server .*\n$/,
        /^error: .* no cluster for context "nowhere" \(contexts: lab\).\n$/,
      ].map((line) => [2, '', expect.stringMatching(line)]),
    );
  });

  test.concurrent('a closed pipe is no crash', async () => {
    const script = '{ "$@"; echo "ended with $?" >&2; } | true';
    const command = ['sh', '-c', script, 'sh', ...HAILER, 'explain', 'web', '--kubeconfig', lab.kubeconfig];
    expect((await lab.controlPlane.host.tryRun(command)).stderr).toBe('ended with 0\n');
  });
});

describe('a broken cluster', () => {
  afterEach(() => lab.reset());

  test('explain starts with the cause, and its command mends it', async () => {
    await lab.apply(pool());
    const [address] = await lab.deploy(
      service('shop', { policy: 'Local', spec: { ports: [{ name: 'http', port: 80, targetPort: 8080 }] } }),
      [b],
    );
    const { code, stdout } = await run(lab, 'explain shop');
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^✗ default\/shop is not served at \S+\n\n✗ NotAdvertised .*\n +Cause +Nothing advertises pool lan/,
    );
    await paste(lab, [/printf.*?-f -/s.exec(stdout)[0]]);
    expect(await lab.owner(address)).toBe(b);
  });

  test('pools that are unadvertised, full, misplaced or in the wrong range', async () => {
    await lab.api.patch('Node', a.name, { spec: { podCIDRs: ['10.244.1.0/24'] } });
    await lab.apply(
      manual('silent', ['10.1.2.0/24']),
      pool('tiny', ['10.1.3.1-10.1.3.2']),
      manual('far', ['10.77.0.0/24']),
      manual('nodes', [`${b.ipv4}/32`, '10.1.6.1']),
      manual('pods', ['10.244.1.0/28']),
      manual('services', ['10.96.5.0/28']),
      manual('backwards', ['10.1.4.9-10.1.4.1']),
      metallb('IPAddressPool', 'astray', { addresses: ['10.1.5.0/24'] }, { namespace: 'default' }),
      advertise('tiny', 'far', 'nodes', 'astray'),
      bgpAdvertisement('bgp', { ipAddressPools: ['pods', 'services'] }),
    );
    await Promise.all(['one', 'two'].map((name) => lab.deploy(service(name), [a])));
    await lab.apply(service('three'), service('typo', { pool: 'farr' }), service('lost', { pool: 'astray' }));
    await announced(lab, 'one', 'two');
    const found = await diagnosis(lab, [
      'warning PoolNotAdvertised silent',
      'warning PoolNearlyFull tiny',
      'warning PoolOutsideSubnets far',
      'warning NodeAddressInPool nodes',
      'error PoolOverlapsPods pods',
      'error PoolOverlapsServices services',
      'error InvalidAddress backwards',
      'warning WrongNamespace astray',
      'warning UnknownPool l2',
      'error PoolExhausted three',
      'error PoolNotFound typo',
      'error PoolInOtherNamespace lost',
    ]);
    await paste(lab, [
      ...found['error PoolNotFound typo'].commands,
      ...found['error PoolInOtherNamespace lost'].commands,
    ]);
    expect(await lab.waitForAddresses('typo')).toEqual(['10.77.0.0']);
    expect(await lab.waitForAddresses('lost')).toEqual(['10.1.5.0']);
  });

  test('other load balancers, IPVS without strictARP, Weave, and annotations that do nothing', async () => {
    const proxyConfig = 'kind: KubeProxyConfiguration\nmode: ipvs\nipvs:\n  strictARP: false\n';
    await lab.apply(
      pool(),
      l2Advertisement(),
      daemonSet('speaker', 'example.test/metallb/speaker:v0.15.2'),
      daemonSet('svclb-web', 'example.test/rancher/klipper-lb:v0.4.9'),
      daemonSet('kube-vip', 'example.test/kube-vip/kube-vip:v0.8.0', {
        env: [{ name: 'svc_enable', value: 'true' }],
      }),
      daemonSet('weave-net', 'example.test/weaveworks/weave-kube:2.6.5'),
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'kube-proxy', namespace: 'kube-system' },
        data: { 'config.conf': proxyConfig },
      },
    );
    const annotations = {
      'metallb.universe.tf/allow-shared': "it's $(mine)",
      'service.beta.kubernetes.io/external-traffic': 'OnlyLocal',
    };
    await lab.deploy(service('web', { policy: 'Local', annotations }), [a]);
    await announced(lab, 'web');
    const found = await diagnosis(lab, [
      'error RivalLoadBalancer speaker',
      'error RivalLoadBalancer svclb-web',
      'error RivalLoadBalancer kube-vip',
      'error IpvsWithoutStrictArp kube-proxy',
      'warning CniMasquerades weave-net',
      'warning UnknownAnnotation web',
      'warning ObsoleteAnnotation web',
    ]);
    expect(found['error RivalLoadBalancer svclb-web'].fix).toContain('--disable=servicelb');
    expect(found['error IpvsWithoutStrictArp kube-proxy'].evidence).toContain(
      'Nodes: node1, node2 and node3.',
    );
    expect(found['warning ObsoleteAnnotation web'].fix).toContain('externalTrafficPolicy');

    await paste(lab, [
      ...found['warning UnknownAnnotation web'].commands,
      found['warning CniMasquerades weave-net'].commands[0],
    ]);
    expect((await lab.api.get('Service', 'web')).metadata.annotations['metallb.io/allow-shared-ip']).toBe(
      "it's $(mine)",
    );
    await Promise.all(
      ['speaker', 'svclb-web', 'kube-vip'].map((name) => lab.api.delete('DaemonSet', `kube-system/${name}`)),
    );
    await lab.api.delete('ConfigMap', 'kube-system/kube-proxy');
    const strict = await json(lab, 'doctor --strict');
    expect([strict.code, titles(strict.findings)]).toEqual([1, ['warning ObsoleteAnnotation web']]);
  });

  test('a leftover finalizer, and an address that namespaces share', async () => {
    await lab.apply(pool(), l2Advertisement(), {
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: 'tenant' },
    });
    const annotations = { 'metallb.io/allow-shared-ip': 'key' };
    const [address] = await lab.deploy(service('web', { annotations }), [a]);
    const [joined] = await lab.deploy(service('tenant/joiner', { annotations, ports: [81] }), [a]);
    expect(joined).toBe(address);
    const finalizers = ['example.test/other', 'service.kubernetes.io/load-balancer-cleanup'];
    await lab.api.patch('Service', 'web', { metadata: { finalizers } });
    const found = await diagnosis(lab, ['warning LeftoverFinalizer web', 'note SharedAcrossNamespaces lan']);
    const { summary, services } = await json(lab, `explain ${address}`);
    expect(summary).toBe(
      `${address} is shared by default/web (80/TCP, 80/UDP) and tenant/joiner (81/TCP, 81/UDP).`,
    );
    expect(titles(services[1].findings)).toEqual(['note SharedAcrossNamespaces lan']);
    expect(services[1].addresses[0].why).not.toContain('was available');

    await paste(
      lab,
      Object.values(found).flatMap(({ commands }) => commands),
    );
    expect((await lab.api.get('Service', 'web')).metadata.finalizers).toEqual(['example.test/other']);
    await lab.api.patch('Service', 'web', { metadata: { finalizers: null } });
    await until('the joiner has moved', async () => (await lab.addresses('tenant/joiner'))[0] !== address);
    expect(await lab.addresses('web')).toEqual([address]);
    await diagnosis(lab, []);
  });

  test('text from the cluster can neither steer the terminal nor add to a command', async () => {
    const hostile = "x'; touch /run/lab/owned; '\x1b]0;title\x07\x9b2J\u202e\n$(touch /run/lab/owned)";
    await lab.api.createAll([
      pool(),
      l2Advertisement('l2', { interfaces: [hostile] }),
      manual('bad', [hostile]),
      metallb('IPAddressPool', 'astray', { addresses: [hostile] }, { namespace: 'default' }),
      service('web', { pool: hostile, annotations: { 'metallb.io/sharing': hostile } }),
    ]);
    const [explained, , { stdout }] = await Promise.all([
      run(lab, 'explain web'),
      run(lab, 'status'),
      lab.hailer(['doctor', '-o', 'json']),
    ]);
    expect(explained.words).toContain('\\u{202e}');
    expect(stdout).not.toMatch(/[^\P{Cc}\n]|\p{Cf}/u);
    const commands = JSON.parse(stdout).findings.flatMap((finding) => finding.commands);
    await paste(lab, [...new Set(commands.filter((command) => !command.includes(' edit ')))]);
    expect((await lab.api.get('IPAddressPool', 'astray')).spec.addresses).toEqual([hostile]);
    expect(await lab.controlPlane.host.run('ls /run/lab')).not.toContain('owned');
  });

  // These faults are independent, and each takes seconds to be reported, so they are set up together.
  test('unfit nodes, a host that answers for an address, a refused session and a missing Secret', async () => {
    const unstaffed = await lab.addNode({ speaker: false, kubeProxy: false });
    const printer = await lab.addHost('printer');
    // No proxy serves these two, so after 15 s of probes they would each get a note as well.
    const unprobed = { policy: 'Local', annotations: { 'hailer.dev/delivery-probe': 'false' } } as const;
    await Promise.all([
      a.label({ [EXCLUDED]: '' }),
      b.stopKubeProxy(),
      printer.ip('address add 10.1.1.170/16 dev eth0'),
    ]);
    await lab.apply(
      pool(),
      l2Advertisement(),
      routerPeer(printer.ipv4, on(c), 'absent'),
      routerPeer(lab.router.ipv4, { ...on(b), passwordSecret: { name: 'mislaid' } }),
    );
    await Promise.all([
      lab.deploy(service('clash', { policy: 'Local', addresses: ['10.1.1.170'] }), [c]),
      lab.deploy(service('stranded', unprobed), [unstaffed]),
      lab.deploy(service('partly', { policy: 'Local' }), [unstaffed, a, c]),
      lab.deploy(service('excluded', { policy: 'Local' }), [a]),
      lab.deploy(service('unforwarded', unprobed), [b]),
    ]);
    await announced(lab, 'partly', 'unforwarded');
    await until(
      'the conflict is known',
      async () => (await lab.condition('clash', 'Announced'))?.reason === 'AddressConflict',
    );
    const found = await diagnosis(lab, [
      'error NoSpeaker stranded',
      'warning LocalPodWithoutSpeaker partly',
      'warning LocalPodOnExcludedNode partly',
      'error NodeExcluded excluded',
      'error ServiceProxyUnhealthy node2',
      'error AddressConflict clash',
      'error BGPSessionDown absent',
      'error SpeakerConfigurationError node2',
    ]);
    expect(found['error SpeakerConfigurationError node2'].message).toContain('mislaid');
    expect(found['error AddressConflict clash'].message).toContain(printer.mac);
    expect(found['error BGPSessionDown absent'].message).toMatch(/refuse/i);
    await lab.api.deleteAll('BGPPeer');
    expect(found['error ServiceProxyUnhealthy node2'].services).toEqual(['default/unforwarded']);

    const { code, words } = await run(lab, 'explain unforwarded');
    expect([code, words]).toEqual([1, expect.stringContaining('But: ✗ ServiceProxyUnhealthy Node node2')]);
    await paste(lab, [
      ...found['error NodeExcluded excluded'].commands,
      ...found['error AddressConflict clash'].commands,
    ]);
    await announced(lab, 'excluded', 'clash');

    await Promise.all([unstaffed.speaker.start(), b.startKubeProxy(), lab.api.delete('Service', 'partly')]);
    await announced(lab, 'stranded');
    // What kube-proxy does in IPVS mode.
    await c.ip('address add 10.1.1.77/32 dev lo');
    await lab.deploy(service('ipvs', { policy: 'Local', addresses: ['10.1.1.77'] }), [a]);
    await announced(lab, 'ipvs');
    const later = await diagnosis(lab, ['error NoServiceProxy node4', 'error KernelAnswersArp node1']);
    expect(later['error KernelAnswersArp node1'].message).toContain('The kernel of node3');
  });

  test('a Wi-Fi link, and no controller', async () => {
    // No virtual link counts as Wi-Fi, so the test adds the notice to a stopped speaker's report.
    await Promise.all([lab.controller.stop(), c.speaker.stop()]);
    const report = await lab.report(c);
    const notices = [
      { reason: 'WifiLink', message: 'Addresses are announced over Wi-Fi (eth0). Use a cable.' },
    ];
    await lab.api.patch('Lease', 'hailer-speaker-node3', {
      metadata: { annotations: { 'hailer.dev/report': JSON.stringify({ ...report, notices }) } },
    });
    await lab.apply(pool(), l2Advertisement(), service('new'));
    const { code, findings } = await json(lab, 'status');
    expect(code).toBe(1);
    expect(titles(findings)).toEqual(
      expect.arrayContaining([
        'error ControllerDown metallb-system',
        'error NoController new',
        'warning WifiLink node3',
      ]),
    );
  });
});

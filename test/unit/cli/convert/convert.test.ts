import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatYaml } from '../../../../cli/convert/command.ts';
import { convert } from '../../../../cli/convert/convert.ts';
import { renameAll } from '../../../../cli/convert/names.ts';
import { parseDocuments } from '../../../../cli/manifests/parse.ts';
import { isDnsSubdomain } from '../../../../shared/config/selectors.ts';

/** The inner text starts on line 6. */
const configMap = (inner: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: config, namespace: lb}\ndata:\n  config: |\n${inner.replace(/^/gm, '    ')}\n`;

function run(text: string) {
  const { objects, diagnostics } = convert([{ name: 'old.yaml', text }], 'metallb-system');
  const specs = objects.map(({ kind, metadata, spec }) => [
    `${kind} ${metadata.namespace}/${metadata.name}`,
    spec,
  ]);
  return { specs: Object.fromEntries(specs), objects, diagnostics };
}

const OLD = `address-pools:
- name: 42Campus
  protocol: layer2
  addresses: [10.0.0.10-10.0.0.19]
  auto-assign: no
- name: routed
  protocol: bgp
  addresses: [10.0.1.0/24]
  bgp-advertisements:
  - {aggregation-length: 24, communities: [quiet, 100:30]}
  - localpref: 50
peers:
- my-asn: 64512
  peer-asn: 64513
  peer-address: 10.0.0.1
  password: 007
  bfd-profile: Very_Fast
  node-selectors:
  - match-labels: {rack-id: 010, edge: yes}
bfd-profiles:
- {name: Very_Fast, minimum-ttl: 250}
bgp-communities:
  quiet: 65535:65281`;

test('converts a ConfigMap and says what it renamed', () => {
  const { specs, diagnostics } = run(configMap(OLD));
  expect(specs).toEqual({
    'IPAddressPool lb/campus': { addresses: ['10.0.0.10-10.0.0.19'], autoAssign: false },
    'L2Advertisement lb/l2advertisement1': { ipAddressPools: ['campus'] },
    'IPAddressPool lb/routed': { addresses: ['10.0.1.0/24'] },
    'BGPAdvertisement lb/bgpadvertisement1': {
      ipAddressPools: ['routed'],
      aggregationLength: 24,
      communities: ['quiet', '100:30'],
    },
    'BGPAdvertisement lb/bgpadvertisement2': { ipAddressPools: ['routed'], localPref: 50 },
    'BGPPeer lb/peer1': {
      myASN: 64512,
      peerASN: 64513,
      peerAddress: '10.0.0.1',
      password: '007',
      bfdProfile: 'very-fast',
      nodeSelectors: [{ matchLabels: { 'rack-id': '010', edge: 'yes' } }],
    },
    'BFDProfile lb/very-fast': { minimumTtl: 250 },
    'Community lb/communities': { communities: [{ name: 'quiet', value: '65535:65281' }] },
  });
  expect(diagnostics).toMatchObject([
    { line: 7, message: expect.stringContaining('"42Campus" is now campus') },
    { line: 26, message: expect.stringContaining('"Very_Fast" is now very-fast') },
  ]);
});

test.each([
  ['by itself', OLD],
  ['as a Helm value', `configInline:\n${OLD.replace(/^/gm, '  ')}`],
  [
    'in a JSON List',
    JSON.stringify({ kind: 'List', items: [{ kind: 'ConfigMap', data: { config: OLD } }, { kind: 'Pod' }] }),
  ],
])('converts the same configuration %s', (_name, text) => {
  expect(Object.values(run(text).specs)).toEqual(Object.values(run(configMap(OLD)).specs));
});

test('converts an AddressPool', () => {
  const spec =
    '{protocol: bgp, addresses: [10.0.0.0/24], autoAssign: false, bgpAdvertisements: [{localPref: 5}, {aggregationLength: 24}]}';
  const { specs, objects } = run(
    `{apiVersion: metallb.io/v1alpha1, kind: AddressPool, metadata: {name: 1st, labels: {a: b}, uid: x}, spec: ${spec}}`,
  );
  expect(objects[0].metadata).toEqual({ name: '1st', namespace: 'metallb-system', labels: { a: 'b' } });
  expect(specs).toEqual({
    'IPAddressPool metallb-system/1st': { addresses: ['10.0.0.0/24'], autoAssign: false },
    'BGPAdvertisement metallb-system/1st': { ipAddressPools: ['1st'], localPref: 5 },
    'BGPAdvertisement metallb-system/1st.2': { ipAddressPools: ['1st'], aggregationLength: 24 },
  });
});

test.each([
  ['10.0.1.0/24]', '10.0.1.5-9]', 13, 'Write 10.0.1.5-10.0.1.9'],
  ['auto-assign', 'auto_assign', 10, 'Did you mean "auto-assign"?'],
  ['peer-asn: 64513', 'peer-asn: AS64513', 19, 'not a whole number'],
  ['peer-address: 10.0.0.1', 'peer-address: router', 20, 'not an IP address'],
  ['name: routed', 'name: 42Campus', 11, 'Rename or remove one'],
  ['  protocol: bgp', '\tprotocol: bgp', 12, 'not tabs'],
])('prints nothing when %j is %j, and points at the old line', (good, bad, line, cause) => {
  const { objects, diagnostics } = run(configMap(OLD.replace(good, bad)));
  expect(objects).toEqual([]);
  expect(diagnostics).toContainEqual(
    expect.objectContaining({ severity: 'error', line, message: expect.stringContaining(cause) }),
  );
});

test('warns of a pool that its protocol leaves silent', () => {
  const { specs, diagnostics } = run('address-pools: [{name: lan, protocol: arp, addresses: [10.0.0.0/24]}]');
  expect([Object.keys(specs), diagnostics]).toMatchObject([
    ['IPAddressPool metallb-system/lan'],
    [{ reason: 'UnknownProtocol' }],
  ]);
});

test('refuses input with nothing old in it', () => {
  expect(run('{apiVersion: v1, kind: Pod}').diagnostics).toMatchObject([
    { severity: 'error', reason: 'NothingToConvert' },
  ]);
});

test.each([
  ['Zu\u0308rich', 'zurich'],
  ['Z\u00fcrich (Nord)', 'zurich-nord'],
  ['10.0', 'pool-10.0'],
])('renames %s to %s', (name, expected) => {
  expect(renameAll([name], 'pool').get(name)).toBe(expected);
});

test('any names become valid and distinct, and valid ones stay', () => {
  const name = fc.string({ unit: fc.constantFrom(...'aA1_-. é'), maxLength: 70 });
  const property = fc.property(fc.uniqueArray(name), (names) => {
    const renamed = renameAll([...names, 'a'], 'pool');
    expect(renamed.get('a')).toBe('a');
    expect(new Set(renamed.values()).size).toBe(renamed.size);
    for (const each of renamed.values()) expect(isDnsSubdomain(each) && each.length <= 63, each).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

test('any text reads back the same, and none can steer a terminal', () => {
  const tricky = fc.constantFrom(
    '007',
    '0o7',
    '1e3',
    'y',
    'off',
    '~',
    '1:30',
    '<<',
    'a\u009bb',
    'a\nb',
    '\u202e',
  );
  const property = fc.property(fc.oneof(tricky, fc.string({ unit: 'binary' })), (password) => {
    const text = formatYaml({ password });
    expect(parseDocuments({ name: '', text }).documents[0].value).toEqual({ password });
    expect(text.trimEnd()).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

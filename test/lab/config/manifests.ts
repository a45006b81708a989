// Manifests at the edge of what the API server takes. NAME and OCTET differ for each, so none clashes with another.

const head = (apiVersion: string, kind: string, metadata = '') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: NAME\n  namespace: metallb-system\n${metadata}`;
const ours = (kind: string, spec: string, metadata?: string) =>
  `${head('metallb.io/v1beta1', kind, metadata)}spec: ${spec}\n`;
const pool = (fields: string, metadata?: string) =>
  ours('IPAddressPool', `{addresses: [10.7.OCTET.0/24], ${fields}}`, metadata);
const peer = (fields: string, asn = '64512', version = 'v1beta2') =>
  `${head(`metallb.io/${version}`, 'BGPPeer')}spec: {myASN: ${asn}, peerASN: 1, peerAddress: 10.7.OCTET.1, ${fields}}\n`;
const service = (spec: string, metadata?: string) => `${head('v1', 'Service', metadata)}spec: {${spec}}\n`;
const BALANCER = 'type: LoadBalancer, loadBalancerClass: example.org/other';
const labelled = (value: string) => pool('', `  labels: {rack: ${value}}\n`);

export const ACCEPTED = [
  pool('autoAssign: no, avoidBuggyIPs: On'),
  pool('serviceAllocation: null, autoAssign: ~'),
  `${pool('')}status: {assignedIPv4: 0}\n`,
  pool('', '  labels: &shared {a: b}\n  annotations: {<<: *shared, c: "1"}\n  creationTimestamp: null\n'),
  `\uFEFF${pool('').replaceAll('\n', '\r\n')}`,
  labelled('2024-01-02'),
  labelled('1.2.3'),
  labelled('"no"'),
  head('metallb.io/v1beta1', 'L2Advertisement'),
  ours('L2Advertisement', ''),
  ours(
    'L2Advertisement',
    '{nodeSelectors: [{matchExpressions: [{key: a, operator: DoesNotExist, values: []}]}]}',
  ),
  ours('BGPAdvertisement', '{communities: [64512:10], localPref: 4294967295, serviceSelectors: [{}]}'),
  ours('BFDProfile', '{receiveInterval: 10, detectMultiplier: 255}'),
  ours('Community', '{communities: [{name: a, value: 1:30}]}'),
  peer('holdTime: 1m30s, keepaliveTime: 0s, passwordSecret: {}', '4294967295'),
  peer('connectTime: 65535s', '64_512'),
  peer('peerPort: 0xb3', '64512.0'),
  peer('peerPort: 0', '64512', 'v1beta1'),
  service(`${BALANCER}, ports: [{port: 80, targetPort: http}]`),
  service('clusterIP: None'),
];

export const REFUSED = [
  pool('autoAssign: "true"'),
  pool('autoassign: true'),
  pool('serviceAllocation: {priority: high}'),
  pool('', '  label: {a: b}\n'),
  pool('', '  annotations: {a: 1}\n'),
  pool('').replace('NAME', 'NAME_'),
  pool('').replace('v1beta1', 'v1'),
  `${pool('')}addresses: []\n`,
  labelled('no'),
  labelled('010'),
  labelled('1e3'),
  labelled('a b'),
  ours('IPAddressPool', '{}'),
  ours('IPAddressPool', '{addresses: 10.7.OCTET.0/24}'),
  ours('IPAddressPool', '{addresses: [null]}'),
  head('metallb.io/v1beta1', 'IPAddressPool'),
  ours('IpAddressPool', '{addresses: [10.7.OCTET.0/24]}'),
  ours('L2Advertisement', '{preferredNodeSelectors: [{weight: 101, preference: {}}]}'),
  ours('L2Advertisement', '{nodeSelectors: [{kubernetes.io/hostname: a}]}'),
  ours('BGPAdvertisement', '{aggregationLength: 0}'),
  ours('BGPAdvertisement', '{aggregationLength: 24, serviceSelectors: [{}]}'),
  ours('BGPAdvertisement', '{communities: [100]}'),
  ours('BFDProfile', '{receiveInterval: 9}'),
  peer('', '"64512"'),
  peer('', '4294967296'),
  peer('', '1.5'),
  peer('holdTime: 90'),
  peer('peerPort: 0'),
  peer('connectTime: 1500ms'),
  peer('connectTime: soon'),
  peer('dynamicASN: auto'),
  peer('password: 1234'),
  service(BALANCER),
  service(`${BALANCER}, ports: [{port: "80"}]`),
  service(`${BALANCER}, ports: [{port: 80, protocol: tcp}]`),
  service(`${BALANCER}, ports: [{port: 80}], externalTrafficPolicy: local`),
  service(`${BALANCER}, ports: [{port: 80}], loadbalancerIP: 10.7.0.1`),
  service(`${BALANCER}, ports: [{port: 80}]`, '  annotations: {metallb.io/allow-shared-ip: true}\n'),
];

// Configuration that is refused, and pools that do not fit their use or their network.
import { SERVICES } from '../../shared/api/resources.ts';
import { between, formatRange } from '../../shared/config/addresses.ts';
import { CONFINE_SHARING_ANNOTATION } from '../../shared/config/annotations.ts';
import type { Pool, Problem } from '../../shared/config/model.ts';
import { poolContains } from '../../shared/config/pool.ts';
import { formatPath } from '../../shared/config/problem.ts';
import { siteProblems } from '../../shared/config/site.ts';
import { isIpv6LinkLocal } from '../../shared/net/ip.ts';
import {
  type IpRange,
  parsePrefix,
  rangeOfPrefix,
  rangesOverlap,
  subnetName,
} from '../../shared/net/prefix.ts';
import { listInWords } from '../../shared/runtime/words.ts';
import { wasRead } from '../cluster.ts';
import { type Finding, finding, type Severity } from './finding.ts';
import { kubeProxySettings } from './kube-proxy.ts';
import { advertisePool, configSubject, createPool, moveObject } from './remedies.ts';
import { type Situation, servicesWhere, useOf } from './situation.ts';

const NEARLY_FULL_PERCENT = 80n;

function problemFinding(
  situation: Situation,
  { object, severity, reason, path, cause, fix }: Problem,
): Finding {
  const { store, suggest } = situation;
  const isIn = (objects: typeof store.config.disabled): boolean =>
    objects.some(
      ({ kind, namespace, name }) =>
        kind === object.kind && namespace === object.namespace && name === object.name,
    );
  const field = formatPath(path);
  const misplaced = isIn(store.config.misplaced);
  let effect = 'The object is in force all the same.';
  if (misplaced || isIn(store.config.disabled)) effect = 'The object has no effect.';
  else if (severity === 'error') effect = 'Its last accepted spec stays in force.';
  return finding({
    severity,
    reason,
    subject: object,
    field,
    message: cause,
    fix,
    evidence: [`Field ${field}. ${effect}`],
    commands: misplaced ? moveObject(situation, object) : [suggest.on('edit', object)],
  });
}

interface PoolIssue {
  readonly severity?: Severity;
  readonly reason: string;
  readonly message: string;
  readonly evidence: readonly string[];
  readonly fix: string;
  readonly commands?: readonly string[];
  /** Services with an address in these suffer from it. */
  readonly ranges?: readonly IpRange[];
}

const covers = (advertisements: readonly { readonly pools: readonly string[] }[], pool: Pool): boolean =>
  advertisements.some(({ pools }) => pools.includes(pool.name));

function unadvertised(situation: Situation, pool: Pool): PoolIssue[] {
  const { l2Advertisements, bgpAdvertisements, namespace } = situation.store.config;
  const all = [...l2Advertisements, ...bgpAdvertisements];
  if (covers(all, pool)) return [];
  const names = listInWords(all.map(({ name }) => name));
  return [
    {
      reason: 'PoolNotAdvertised',
      message: 'Nothing advertises this pool, so its addresses are given out but cannot be reached.',
      evidence: [
        names
          ? `The advertisements in force (${names}) select other pools.`
          : `Namespace ${namespace} has no advertisement in force.`,
      ],
      fix: 'Create an L2Advertisement or a BGPAdvertisement for it.',
      commands: advertisePool(situation, pool),
    },
  ];
}

function nearlyFull(situation: Situation, pool: Pool): PoolIssue[] {
  if (!wasRead(situation.gaps, SERVICES)) return [];
  // A pool of one address is meant to be full, and one that is only drawn on by name may be.
  return useOf(situation, pool)
    .filter(({ used, size }) => size > 1n && BigInt(used) * 100n >= size * NEARLY_FULL_PERCENT)
    .map(({ family, used, size }) => ({
      severity: pool.autoAssign ? 'warning' : 'note',
      reason: 'PoolNearlyFull',
      message: `The pool is ${BigInt(used) < size ? 'nearly ' : ''}out of IPv${family} addresses.`,
      evidence: [`${used} of ${size} are in use.`],
      fix: 'Add addresses, or let Services share one with metallb.io/allow-shared-ip.',
    }));
}

function outsideSubnets({ store }: Situation, pool: Pool): PoolIssue[] {
  const { config, speakers } = store;
  const prefixes = [...speakers.values()]
    .flatMap(({ report }) => report.links.flatMap((link) => link.addresses))
    .filter(({ address }) => !isIpv6LinkLocal(address));
  if (
    prefixes.length === 0 ||
    !covers(config.l2Advertisements, pool) ||
    covers(config.bgpAdvertisements, pool)
  )
    return [];
  const subnets = new Map(prefixes.map((prefix) => [subnetName(prefix), rangeOfPrefix(prefix)]));
  const holds = (family: number, value: bigint): boolean =>
    [...subnets.values()].some(
      (subnet) => subnet.family === family && subnet.first <= value && value <= subnet.last,
    );
  const outside = pool.ranges.filter(
    ({ family, first, last }) => !holds(family, first) || !holds(family, last),
  );
  if (outside.length === 0) return [];
  return [
    {
      reason: 'PoolOutsideSubnets',
      message: `${listInWords(outside.map(formatRange))} is announced in layer 2 but not within any node's subnet. Clients send ARP and NDP only for their own subnet, and everything else to their router.`,
      evidence: [`The nodes' subnets: ${listInWords([...subnets.keys()].sort(), 8)}.`],
      fix: "Take addresses from a node's subnet, give the router an on-link route for these, or announce them by BGP.",
      ranges: outside.filter(
        (range) => ![...subnets.values()].some((subnet) => rangesOverlap(subnet, range)),
      ),
    },
  ];
}

function overlaps(situation: Situation, pool: Pool): PoolIssue[] {
  const overlap = (
    reason: string,
    what: string,
    harm: string,
    cidrs: readonly (readonly [string, string])[],
  ): PoolIssue[] => {
    const hit = cidrs.flatMap(([cidr, source]) => {
      const prefix = parsePrefix(cidr.trim());
      const range = prefix && rangeOfPrefix(prefix);
      return range && pool.ranges.some((own) => rangesOverlap(own, range))
        ? [{ range, text: `${cidr} (${source})` }]
        : [];
    });
    if (hit.length === 0) return [];
    return [
      {
        severity: 'error',
        reason,
        message: `The pool overlaps the cluster's ${what} range. ${harm}`,
        evidence: [
          `The pool: ${listInWords(pool.ranges.map(formatRange))}.`,
          `It overlaps ${listInWords(
            hit.map(({ text }) => text),
            3,
          )}.`,
        ],
        fix: 'Give the pool addresses from the network that the nodes and their clients are on.',
        ranges: hit.map(({ range }) => range),
      },
    ];
  };
  const podRanges = [
    ...kubeProxySettings(situation).clusterCidrs.map((cidr) => [cidr, "kube-proxy's clusterCIDR"] as const),
    ...[...situation.nodes].flatMap(([name, { spec }]) =>
      (spec?.podCIDRs ?? []).map((cidr) => [cidr, `podCIDR of ${name}`] as const),
    ),
  ];
  // Without ServiceCIDR objects, the cluster IPs in use are all that shows the range.
  const serviceRanges =
    situation.serviceRanges.length > 0
      ? situation.serviceRanges.map((cidr) => [cidr, 'ServiceCIDR'] as const)
      : [...situation.services].flatMap(([key, { spec }]) =>
          (spec?.clusterIPs ?? []).map(
            (ip) => [`${ip}/${ip.includes(':') ? 128 : 32}`, `cluster IP of ${key}`] as const,
          ),
        );
  return [
    ...overlap('PoolOverlapsPods', 'pod', 'A pod and a Service can get the same address.', podRanges),
    ...overlap(
      'PoolOverlapsServices',
      'Service',
      "One Service's external address can be another's cluster IP.",
      serviceRanges,
    ),
  ];
}

function occupied({ store }: Situation, pool: Pool): PoolIssue[] {
  const reports = [...store.speakers.values()].filter(({ alive }) => alive).map(({ report }) => report);
  const gateways = reports.flatMap(({ links }) => links.flatMap((link) => link.gateways));
  const users = new Map([
    ...reports.flatMap(({ survey }) =>
      survey.taken.map(({ address, mac }) => [address, `${mac} answers for ${address}.`] as const),
    ),
    ...gateways.map((address) => [address, `${address} is a node's default gateway.`] as const),
  ]);
  const evidence = [...users].flatMap(([address, text]) => (poolContains(pool, address) ? text : []));
  if (evidence.length === 0) return [];
  return [
    {
      reason: 'PoolAddressInUse',
      message:
        'Hosts outside the cluster use addresses of this pool. Hailer skips those that answer, but cannot see a host that is switched off.',
      evidence: evidence.sort().slice(0, 5),
      fix: "Shrink the pool to leave them out, and keep it apart from the DHCP server's range.",
    },
  ];
}

function sharedAcrossNamespaces(situation: Situation, pool: Pool): PoolIssue[] {
  const { store, suggest } = situation;
  const shared = situation.crossNamespaceAddresses.filter((address) => poolContains(pool, address));
  if (pool.confinesSharing || shared.length === 0) return [];
  const subject = configSubject(situation, 'IPAddressPool', pool.name);
  return [
    {
      severity: 'note',
      reason: 'SharedAcrossNamespaces',
      message:
        'Services of different namespaces share an address of this pool. Anyone who knows their sharing key can join it, and by externalTrafficPolicy: Local move it.',
      evidence: shared
        .slice(0, 3)
        .map(
          (address) =>
            `${address} is held by ${listInWords(store.holdersOf(address).map(({ key }) => key))}.`,
        ),
      fix: 'If the namespaces belong to different tenants, confine sharing to one namespace. The Services of the others then get another address.',
      commands: [suggest.on('annotate', subject, `${CONFINE_SHARING_ANNOTATION}=true`)],
      ranges: shared.map((address) => between(address, address)),
    },
  ];
}

function poolFindings(situation: Situation, pool: Pool): Finding[] {
  const subject = configSubject(situation, 'IPAddressPool', pool.name);
  return [unadvertised, nearlyFull, outsideSubnets, overlaps, occupied, sharedAcrossNamespaces]
    .flatMap((check) => check(situation, pool))
    .map(
      ({
        severity = 'warning',
        commands = [situation.suggest.on('edit', subject)],
        ranges = [],
        ...issue
      }) => {
        const services = servicesWhere(situation, ({ service }) =>
          service.addresses.some(
            (address) =>
              poolContains({ ranges, avoidBuggyIps: false }, address) && poolContains(pool, address),
          ),
        );
        return finding({ ...issue, severity, subject, commands, services });
      },
    );
}

export function checkPools(situation: Situation): Finding[] {
  const { store, knows } = situation;
  const { config } = store;
  if (!knows.config) return [];
  const nodes = [...store.nodes.values()].map((node) => ({
    ...node,
    links: store.speakers.get(node.name)?.report.links,
  }));
  const findings = [
    ...[...config.problems, ...siteProblems(config, nodes)].map((problem) =>
      problemFinding(situation, problem),
    ),
    ...config.pools.flatMap((pool) => poolFindings(situation, pool)),
  ];
  if (store.configObjects.some(({ kind }) => kind === 'IPAddressPool')) return findings;
  const unconfigured = finding({
    severity: 'warning',
    reason: 'NotConfigured',
    subject: { kind: 'Namespace', namespace: null, name: config.namespace },
    message: 'Hailer has no addresses to give out.',
    evidence: ['There is no IPAddressPool.'],
    fix: "Create a pool of unused addresses from the nodes' network, and an advertisement for it.",
    commands: [createPool(situation)],
  });
  return [...findings, unconfigured];
}

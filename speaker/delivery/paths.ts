// Whom this node can ask for what, over which link, and what an answer means. No I/O.
import type { SpeakerView } from '../../shared/api/report.ts';
import { familyOf, type Ip, isIpv6LinkLocal, parseIp } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { type Prefix, prefixContains, subnetName } from '../../shared/net/prefix.ts';
import { l2OwnerOf } from '../../shared/plan/announcement.ts';
import type { Cluster } from '../../shared/plan/cluster.ts';
import type { AddressPlan } from '../../shared/plan/planner.ts';
import { compareText } from '../../shared/runtime/words.ts';
import type { Outcome } from './prober.ts';

/** The way of a SYN for an address, from one of this node's links to another node's. */
export interface Path {
  readonly link: string;
  readonly sourceMac: Mac;
  readonly sourceIp: Ip;
  readonly nodeMac: Mac;
  readonly nodeIp: Ip;
  readonly address: Ip;
  readonly port: number;
}

const WATCHED_PER_SUBNET = 2;
const MAX_WATCHED = 4;

/** A link-local source would not be forwarded to a pod. */
function subnetsOf({ up, addresses }: Link): Prefix[] {
  return up ? addresses.filter(({ address }) => !isIpv6LinkLocal(address)) : [];
}

/** The speakers of each subnet form a ring, in which each watches the next two. */
export function watchedBy(own: SpeakerView, speakers: Iterable<SpeakerView>): string[] {
  const networksOf = ({ report }: SpeakerView): string[] => report.links.flatMap(subnetsOf).map(subnetName);
  const isBefore = ({ node }: SpeakerView): number => Number(compareText(node, own.node) < 0);
  const ring = [...speakers]
    .filter(({ node, alive, report }) => node !== own.node && alive && report.delivery)
    .sort((a, b) => isBefore(a) - isBefore(b) || compareText(a.node, b.node))
    .map((speaker) => ({ node: speaker.node, networks: networksOf(speaker) }));
  const watched = networksOf(own).flatMap((network) =>
    ring.filter(({ networks }) => networks.includes(network)).slice(0, WATCHED_PER_SUBNET),
  );
  return [...new Set(watched.map(({ node }) => node))].slice(0, MAX_WATCHED);
}

/** The links by which clients' traffic for the address would reach the node. */
function arrivalLinks({ node, report }: SpeakerView, { layer2, bgp }: AddressPlan): Link[] {
  const probeLink = layer2?.candidates.find((each) => each.node === node)?.probeLink;
  if (probeLink) return report.links.filter(({ name }) => name === probeLink);
  const peers = bgp?.candidates.find((each) => each.node === node)?.peers;
  if (!peers) return [];
  const routers = report.sessions.filter(({ peer }) => peers.includes(peer)).map(({ target }) => target);
  const leadsTo = (link: Link, router: string): boolean => {
    const ip = parseIp(router);
    return ip ? subnetsOf(link).some((subnet) => prefixContains(subnet, ip)) : link.name === router;
  };
  const direct = report.links.filter((link) => routers.some((router) => leadsTo(link, router)));
  return direct.length > 0 ? direct : report.links.filter(({ gateways }) => gateways.length > 0);
}

function portFor({ served }: AddressPlan, source: Ip): number | undefined {
  return served.find(
    ({ probePort, sourceRanges }) =>
      probePort && (sourceRanges.length === 0 || sourceRanges.some((range) => prefixContains(range, source))),
  )?.probePort;
}

/** Undefined unless `other` is a candidate, the two share a subnet, and a TCP port is open to this node. */
export function pathTo(own: SpeakerView, other: SpeakerView, plan: AddressPlan): Path | undefined {
  const { address } = plan;
  for (const theirs of arrivalLinks(other, plan)) {
    const nodeIps = subnetsOf(theirs)
      .map((prefix) => prefix.address)
      .filter((ip) => familyOf(ip) === familyOf(address));
    for (const ours of own.report.links) {
      for (const subnet of subnetsOf(ours)) {
        const sourceIp = subnet.address;
        const nodeIp = nodeIps.find((ip) => ip !== sourceIp && prefixContains(subnet, ip));
        const port = nodeIp && sourceIp !== address ? portFor(plan, sourceIp) : undefined;
        if (nodeIp && port)
          return {
            link: ours.name,
            sourceMac: ours.mac,
            sourceIp,
            nodeMac: theirs.mac,
            nodeIp,
            address,
            port,
          };
      }
    }
  }
  return undefined;
}

export function layer2OwnerOf(
  cluster: Cluster,
  { served: [service], layer2 }: AddressPlan,
): string | undefined {
  return service && layer2 && l2OwnerOf(cluster, service.key, layer2.candidates)?.node;
}

export interface Answer {
  /** The Ethernet source of the SYN-ACK. */
  readonly from: Mac;
  /** The SYN had too few hops left to go through a router and another node. */
  readonly near: boolean;
}

/**
 * A node without rules routes a SYN on like any packet, and the node where it ends up answers. So does the pod's
 * node under direct server return, where nothing is wrong. That is never so under Local, and takes no router.
 */
export function meaningOf(
  { from, near }: Answer,
  node: string,
  cluster: Cluster,
  plan: AddressPlan,
): Outcome {
  const sends = ({ report }: SpeakerView): boolean =>
    report.links.some(({ mac, memberMacs }) => mac === from || memberMacs.includes(from));
  const asked = cluster.speakers.get(node);
  const other = asked && sends(asked) ? undefined : [...cluster.speakers.values()].find(sends);
  if (!other) return 'answered';
  if (!near || plan.served.every(({ local }) => local)) return 'missed';
  return other.node === layer2OwnerOf(cluster, plan) ? 'unclear' : 'answered';
}

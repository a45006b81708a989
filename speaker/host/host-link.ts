import { isIpv6LinkLocal } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import { IFF_BROADCAST, IFF_NOARP, IFF_UP } from './abi.ts';

/** Any interface of this node, whether or not it may announce. Plain data, so it can cross threads. */
export interface HostLink extends Link {
  readonly index: number;
  /** IFF_* bits. */
  readonly flags: number;
  /** False for loopback, tunnels and InfiniBand, whose `mac` is all zeros. */
  readonly ethernet: boolean;
  /** The bridge, bond or VRF that it belongs to. */
  readonly master: string | undefined;
  /** The driver of a virtual link: "bridge", "vlan", "veth". */
  readonly kind: string | undefined;
}

export interface LinkRefusal {
  readonly reason: 'excluded' | 'not-ethernet' | 'noarp' | 'enslaved' | 'down' | 'no-carrier';
  readonly message: string;
}

/** The links that MetalLB's manifests exclude: those of container runtimes, CNIs and kube-proxy. */
export const DEFAULT_EXCLUDED_LINKS: readonly RegExp[] = [
  /^lo$/,
  /^(docker|cbr|dummy|virbr|lxcbr|veth|cali|tunl|flannel|kube-ipvs|cni|nodelocaldns|lxc)/,
];

/** Undefined if the link may announce. Lasting reasons come before "down" and "no-carrier". */
export function whyNotAnnounce(
  link: HostLink,
  excluded: readonly RegExp[] = DEFAULT_EXCLUDED_LINKS,
): LinkRefusal | undefined {
  const refusal = (reason: LinkRefusal['reason'], words: string): LinkRefusal => ({
    reason,
    message: `${link.name} ${words}`,
  });
  const pattern = excluded.find((candidate) => link.name.search(candidate) >= 0);
  if (pattern !== undefined) return refusal('excluded', `matches the excluded pattern ${pattern.source}`);
  if (!link.ethernet) return refusal('not-ethernet', 'is not an Ethernet interface');
  if (link.flags & IFF_NOARP) return refusal('noarp', 'has ARP switched off');
  if (link.master !== undefined) return refusal('enslaved', `is a member of ${link.master}`);
  if (!(link.flags & IFF_UP)) return refusal('down', 'is down');
  return link.up ? undefined : refusal('no-carrier', 'has no carrier');
}

export function canUseArp(link: HostLink): boolean {
  return (link.flags & IFF_BROADCAST) !== 0;
}

/** False while IPv6 is off on the link or its link-local address is tentative. */
export function canUseNdp(link: Link): boolean {
  return link.addresses.some(({ address }) => isIpv6LinkLocal(address));
}

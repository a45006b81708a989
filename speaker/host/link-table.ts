import type { Ip } from '../../shared/net/ip.ts';
import type { Mac } from '../../shared/net/mac.ts';
import { formatPrefix, type Prefix } from '../../shared/net/prefix.ts';
import { IFF_LOWER_UP, IFF_RUNNING, IFF_UP } from './abi.ts';
import type { HostLink } from './host-link.ts';
import type { LinkRecord, NextHop, RouteMessage } from './rtnetlink.ts';

const WORKING = IFF_UP | IFF_RUNNING | IFF_LOWER_UP;
const NO_MAC = '00:00:00:00:00:00' as Mac;
const BOND_KINDS: ReadonlySet<string | undefined> = new Set(['bond', 'team']);

/** What rtnetlink has said so far, and the HostLinks that follow from it. No I/O. */
export class LinkTable {
  readonly #records = new Map<number, LinkRecord>();
  readonly #addresses = new Map<number, Map<string, Prefix>>();
  #nextHops: readonly NextHop[] = [];

  /**
   * Returns true if the default routes must be dumped again. Their events are no reliable record:
   * IPv4 routes vanish without one when their link goes down or loses its address.
   */
  apply(message: RouteMessage): boolean {
    switch (message.type) {
      case 'link': {
        const { index, flags } = message.link;
        const before = this.#records.get(index);
        this.#records.set(index, message.link);
        // A multipath route's dead next hop comes back to life without an event too.
        return before?.flags !== flags && (this.#hasGateway(index) || this.#hasIpv4Address(index));
      }
      case 'link-removed':
        this.#records.delete(message.linkIndex);
        this.#addresses.delete(message.linkIndex);
        return this.#hasGateway(message.linkIndex);
      case 'address': {
        const { linkIndex, prefix, usable } = message;
        const addresses = this.#addresses.get(linkIndex) ?? new Map<string, Prefix>();
        if (usable) this.#addresses.set(linkIndex, addresses.set(formatPrefix(prefix), prefix));
        else addresses.delete(formatPrefix(prefix));
        return !usable && this.#hasGateway(linkIndex);
      }
      default:
        return message.type === 'default-route';
    }
  }

  setDefaultRoutes(dump: readonly RouteMessage[]): void {
    this.#nextHops = dump
      .filter((message) => message.type === 'default-route')
      .sort((a, b) => a.metric - b.metric)
      .flatMap(({ nextHops }) => nextHops);
  }

  /** In order of index. rtnetlink does not tell Wi-Fi from Ethernet, so the caller does. */
  links(isWifi: (name: string) => boolean): HostLink[] {
    const records = [...this.#records.values()].sort((a, b) => a.index - b.index);
    return records.map((record) => {
      const stack = this.#stackOf(record, records);
      const bonds = new Set(stack.filter(({ kind }) => BOND_KINDS.has(kind)).map(({ index }) => index));
      const memberMacs = stack
        .filter(({ masterIndex }) => masterIndex !== undefined && bonds.has(masterIndex))
        .flatMap(({ mac, permanentMac }) => [mac, permanentMac])
        .filter((mac): mac is Mac => mac !== undefined && mac !== record.mac);
      const overWifi = stack.some(
        ({ kind, mac, name }) => kind === undefined && mac !== undefined && isWifi(name),
      );
      return {
        name: record.name,
        index: record.index,
        flags: record.flags,
        kind: record.kind,
        master: this.#records.get(record.masterIndex ?? 0)?.name,
        ethernet: record.mac !== undefined,
        mac: record.mac ?? NO_MAC,
        memberMacs: [...new Set(memberMacs)].sort(),
        up: (record.flags & WORKING) === WORKING,
        addresses: [...(this.#addresses.get(record.index)?.values() ?? [])],
        gateways: this.#gatewaysOf(record.index),
        medium: bonds.size > 0 ? 'bond' : overWifi ? 'wifi' : 'ethernet',
      };
    });
  }

  /** The link and all that it runs over: a VLAN's parent, a bridge's ports, a bond's members. */
  #stackOf(top: LinkRecord, records: readonly LinkRecord[]): LinkRecord[] {
    const stack = new Set([top]);
    for (const { index, kind, parentIndex } of stack) {
      // A veth's "parent" is its peer, and a physical link has no members.
      if (kind === 'veth' || kind === undefined) continue;
      for (const other of records) {
        if (other.masterIndex === index || other.index === parentIndex) stack.add(other);
      }
    }
    return [...stack];
  }

  #gatewaysOf(index: number): Ip[] {
    return [
      ...new Set(this.#nextHops.filter(({ linkIndex }) => linkIndex === index).map(({ gateway }) => gateway)),
    ];
  }

  #hasGateway(index: number): boolean {
    return this.#nextHops.some(({ linkIndex }) => linkIndex === index);
  }

  #hasIpv4Address(index: number): boolean {
    return [...(this.#addresses.get(index)?.keys() ?? [])].some((prefix) => !prefix.includes(':'));
  }
}

// Which probes go to a neighbor or a gateway, and what their answers look like.
import { familyOf, type Ip, isIpv6LinkLocal } from '../../shared/net/ip.ts';
import type { Link } from '../../shared/net/link.ts';
import type { Mac } from '../../shared/net/mac.ts';
import type { ProbeKind } from './detector.ts';
import type { Neighbor } from './neighbor.ts';
import type { Packet } from './packets.ts';
import { addressesOf, type Gateway, linkLocalOf, type Segment } from './segment.ts';
import { NEVER, type Station } from './station.ts';

const FIRST_TRIAL_GAP_MS = 250;
const LAST_TRIAL_GAP_MS = 5000;
/** At these misses an echoing neighbor is also asked by ARP, in case a firewall has just come up. */
const SECOND_OPINION_AT = [3, 5];
const GATEWAY_GAP_MS = { witness: 40, unknown: 5000, known: 60_000 };

/** The probes that two links' addresses allow. Made once, since the same few are sent over and over. */
interface Kit {
  readonly ours: Link;
  readonly theirs: Link;
  readonly packets: Partial<Record<ProbeKind, Packet>>;
  trialMs: number;
  trialGapMs: number;
  echoed: boolean;
}

export class Prober {
  readonly #station: Station;
  readonly #kits = new WeakMap<Neighbor, Kit>();

  constructor(station: Station) {
    this.#station = station;
  }

  /** Sends one round. Returns false if there is nothing to send, or the rate cap forbids it. */
  probe(neighbor: Neighbor, via: Segment): boolean {
    const kit = this.#kitFor(neighbor, via);
    const send = (kind: ProbeKind): boolean => this.#send(neighbor, via, kit, kind);
    const { detector } = neighbor;
    const worried = detector.misses > 0 || detector.gone;
    this.#tryUntrusted(neighbor, kit, send);

    if (detector.echoes) {
      if (!worried) return send(detector.trusts('echo4') ? 'echo4' : 'echo6') || send('hail');
      if (SECOND_OPINION_AT.includes(detector.misses)) send('arp');
      // Two echoes, of different families where both work.
      send(detector.trusts('echo4') ? 'echo4' : 'echo6');
      send(detector.trusts('echo6') ? 'echo6' : 'echo4');
      return send('hail');
    }
    // A speaker that answers spares the ARP.
    const hailed = send('hail');
    if (!detector.reachesKernel || (!worried && neighbor.speaks && neighbor.speaker === 'live'))
      return hailed;
    return (detector.trusts('arp') && send('arp')) || (detector.trusts('ns') && send('ns'));
  }

  /** Learns the gateways' MACs ahead of the moment when they are needed as witnesses. */
  resolveGateways(segment: Segment): void {
    for (const gateway of segment.gateways) {
      this.#askGateway(
        segment,
        gateway,
        GATEWAY_GAP_MS[gateway.mac === undefined ? 'unknown' : 'known'],
        undefined,
      );
    }
  }

  callGateways(segment: Segment): void {
    for (const gateway of segment.gateways) {
      const { address: target, mac } = gateway;
      const source = segment.sourceFor(target);
      if (mac === undefined) continue;
      if (source !== undefined) this.#station.send(segment.name, mac, { kind: 'echo', source, target });
      // Routers often ignore echo.
      this.#askGateway(segment, gateway, GATEWAY_GAP_MS.witness, mac);
    }
  }

  #askGateway(segment: Segment, gateway: Gateway, gapMs: number, to: Mac | undefined): void {
    const { nowMs, budget } = this.#station;
    const { address } = gateway;
    if (nowMs - gateway.askedMs < gapMs || !budget.take(familyOf(address), 'probe', nowMs)) return;
    gateway.askedMs = nowMs;
    this.#station.send(segment.name, to, { kind: 'ask', address, source: segment.sourceFor(address) });
  }

  #tryUntrusted({ detector }: Neighbor, kit: Kit, send: (kind: ProbeKind) => boolean): void {
    const { nowMs } = this.#station;
    if (kit.echoed && !detector.echoes) kit.trialGapMs = FIRST_TRIAL_GAP_MS / 2;
    kit.echoed = detector.echoes;
    if (nowMs - kit.trialMs < kit.trialGapMs) return;
    const isFirst = kit.trialMs === NEVER;
    kit.trialMs = nowMs;
    kit.trialGapMs = Math.min(LAST_TRIAL_GAP_MS, kit.trialGapMs * 2);
    if (!detector.trusts('echo4')) send('echo4');
    if (!detector.trusts('echo6')) send('echo6');
    if (isFirst || detector.echoes || detector.trusts('arp')) return;
    send('arp');
    if (!detector.trusts('ns')) send('ns');
  }

  #send({ link, detector }: Neighbor, via: Segment, kit: Kit, kind: ProbeKind): boolean {
    const { nowMs, budget } = this.#station;
    const packet = kit.packets[kind];
    if (packet === undefined) return false;
    const purpose = detector.misses > 0 && !detector.echoes ? 'urgent' : 'probe';
    if (packet.kind === 'ask' && !budget.take(familyOf(packet.address), purpose, nowMs)) return false;
    this.#station.send(via.name, link.mac, packet);
    detector.sent(kind);
    return true;
  }

  #kitFor(neighbor: Neighbor, via: Segment): Kit {
    const known = this.#kits.get(neighbor);
    if (known?.ours === via.link && known.theirs === neighbor.link) return known;
    const kit = {
      trialMs: NEVER,
      trialGapMs: FIRST_TRIAL_GAP_MS / 2,
      echoed: false,
      ...known,
      ours: via.link,
      theirs: neighbor.link,
      packets: probesBetween(via, neighbor.link),
    };
    this.#kits.set(neighbor, kit);
    return kit;
  }
}

function probesBetween(via: Segment, theirs: Link): Kit['packets'] {
  const echoTo = (targets: readonly Ip[]): Packet | undefined => {
    for (const target of targets) {
      const source = via.sourceFor(target);
      if (source !== undefined) return { kind: 'echo', source, target };
    }
    return undefined;
  };
  const [ipv4] = addressesOf(theirs, 4);
  // The answer to a link-local address comes back on this link, whatever the routes and rp_filter say.
  const ipv6 = linkLocalOf(via.link) === undefined ? [] : addressesOf(theirs, 6).filter(isIpv6LinkLocal);
  return {
    echo4: echoTo(addressesOf(theirs, 4)),
    echo6: echoTo(ipv6),
    arp: ipv4 && { kind: 'ask', address: ipv4 },
    ns: ipv6[0] && { kind: 'ask', address: ipv6[0] },
    hail: { kind: 'message', from: via.name, message: { kind: 'hail' } },
  };
}

// The default gateways of our links: witnesses when a peer is silent, and the way to every routed client.
import { FAMILIES, type Family, familyOf, type Ip } from '../../../shared/net/ip.ts';
import type { Mac } from '../../../shared/net/mac.ts';
import type { Context } from '../context.ts';
import { perLink } from '../per-link.ts';
import { GATEWAY, NEVER } from '../timing.ts';
import { type Owner, type OwnLink, sourceFor } from '../topology/links.ts';
import type { Reach } from '../wire/packets.ts';
import { isHealthy } from './peer.ts';
import type { Peers } from './peers.ts';

/** `watch`: we own addresses on the link. `compare`: a peer that owns some has lost its gateway. */
type Interest = 'none' | 'watch' | 'compare';

interface Gateway {
  readonly address: Ip;
  /** Undefined unless it is on-link. One that is not may ignore us, though it serves the kernel. */
  source: Ip | undefined;
  mac: Mac | undefined;
  echoes: boolean;
  askedMs: number;
  polledMs: number;
  awaited: boolean;
  /** Polls in a row without an answer; and with one, since a peer made us compare. */
  misses: number;
  answers: number;
  missedMs: number;
}

const UNPOLLED = { awaited: false, misses: 0, answers: 0 };

export function interestIn(
  link: OwnLink,
  { peers, ownsAny }: { peers: Peers; ownsAny(link: Owner): boolean },
): Interest {
  for (const peer of peers.withoutGateway())
    if (peer.via === link && isHealthy(peers.of(peer)) && ownsAny(peer)) return 'compare';
  return ownsAny(link) ? 'watch' : 'none';
}

export class Gateways {
  readonly #context: Context;
  readonly #of = perLink((_: OwnLink) => new Map<Family, Gateway>());

  constructor(context: Context) {
    this.#context = context;
  }

  /** Takes the link's first gateway of each family. */
  update(link: OwnLink): void {
    const gateways = this.#of(link);
    for (const family of FAMILIES) {
      const address = link.info.gateways.find((each) => familyOf(each) === family);
      if (address === undefined) gateways.delete(family);
      else if (address !== gateways.get(family)?.address)
        gateways.set(family, {
          address,
          source: undefined,
          mac: undefined,
          echoes: false,
          askedMs: NEVER,
          polledMs: NEVER,
          missedMs: NEVER,
          ...UNPOLLED,
        });
    }
    for (const gateway of gateways.values()) gateway.source = sourceFor(link.info, gateway.address);
  }

  reach(link: OwnLink, family: Family): Reach {
    const gateway = this.#of(link).get(family);
    if (gateway === undefined) return 'unknown';
    if (gateway.misses >= GATEWAY.lostAfter) return 'lost';
    const isSteady = this.#context.nowMs - gateway.missedMs >= GATEWAY.recoveryMs;
    return isSteady && gateway.answers >= GATEWAY.reachedAfter ? 'reached' : 'unknown';
  }

  lostOn(link: OwnLink): Ip[] {
    return [...this.#of(link)]
      .filter(([family]) => this.reach(link, family) === 'lost')
      .map(([, { address }]) => address);
  }

  /** Undefined unless the address is a gateway's. `mac` is given for ARP and NDP. */
  noteAnswer(link: OwnLink, address: Ip, mac: Mac | undefined): 'answers' | 'returned' | undefined {
    const gateway = this.#of(link).get(familyOf(address));
    if (gateway?.address !== address) return undefined;
    const news = gateway.misses >= GATEWAY.lostAfter ? 'returned' : 'answers';
    if (mac === undefined) gateway.echoes = true;
    else gateway.mac = mac;
    if (gateway.awaited) gateway.answers++;
    gateway.awaited = false;
    gateway.misses = 0;
    return news;
  }

  /** Without an interest, it only learns the MACs ahead of the moment when they are needed. */
  poll(link: OwnLink, interest: Interest): void {
    for (const gateway of this.#of(link).values()) {
      if (interest !== 'compare') gateway.answers = 0;
      const isWanted = interest !== 'none' || gateway.misses >= GATEWAY.lostAfter;
      if (isWanted && gateway.source) this.#poll(link, gateway, interest);
      else Object.assign(gateway, UNPOLLED);
      this.#ask(link, gateway, gateway.mac === undefined ? GATEWAY.unknownMs : GATEWAY.knownMs, undefined);
    }
  }

  /** Asks them for a sign that this node is heard. */
  call(link: OwnLink): void {
    for (const gateway of this.#of(link).values()) {
      if (gateway.mac === undefined) continue;
      this.#echo(link, gateway);
      // Routers often ignore echo.
      this.#ask(link, gateway, GATEWAY.witnessMs, gateway.mac);
    }
  }

  #poll(link: OwnLink, gateway: Gateway, interest: Interest): void {
    const { nowMs } = this.#context;
    const isUrgent = gateway.awaited || gateway.misses > 0 || interest === 'compare';
    const pace =
      gateway.misses >= GATEWAY.slowAfter ? GATEWAY.lost : isUrgent ? GATEWAY.urgent : GATEWAY.atRest;
    if (nowMs - gateway.polledMs < Math.max(pace.minMs, pace.perNodeMs * link.peers.size)) return;
    // Routers limit the rate of their echoes, so one miss alone says nothing.
    if (gateway.awaited && ++gateway.misses > 1) Object.assign(gateway, { answers: 0, missedMs: nowMs });
    gateway.polledMs = nowMs;
    this.#echo(link, gateway);
    // After a miss it is asked by broadcast, since another router may have taken its address over.
    const asked =
      (gateway.misses > 0 || !gateway.echoes) &&
      this.#ask(link, gateway, 0, gateway.misses > 0 ? undefined : gateway.mac);
    // A poll that the rate cap held back is no miss.
    gateway.awaited = asked || (gateway.echoes && gateway.misses === 0);
  }

  #echo(link: OwnLink, { address: target, source, mac }: Gateway): void {
    if (mac && source) this.#context.send(link.name, mac, { kind: 'echo', source, target });
  }

  #ask(link: OwnLink, gateway: Gateway, gapMs: number, to: Mac | undefined): boolean {
    const { nowMs } = this.#context;
    const { address, source } = gateway;
    if (nowMs - gateway.askedMs < gapMs || !this.#context.spend(familyOf(address), 'probe')) return false;
    gateway.askedMs = nowMs;
    this.#context.send(link.name, to, { kind: 'ask', address, source });
    return true;
  }
}

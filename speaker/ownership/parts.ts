// The parts of the machine, and who knows whom.
import type { Ip } from '../../shared/net/ip.ts';
import type { View } from './address/address.ts';
import { Freshness } from './address/freshness.ts';
import { Probation } from './address/probation.ts';
import { Schedule } from './address/schedule.ts';
import type { AddressEvent } from './address/step.ts';
import { isFirstInLineForAny } from './address/succession.ts';
import type { Addresses } from './address/table.ts';
import { Announcer } from './announce/announcer.ts';
import { Conflicts } from './conflict/conflicts.ts';
import type { Context } from './context.ts';
import { Gateways } from './liveness/gateways.ts';
import { Heartbeats } from './liveness/heartbeats.ts';
import { Monitor } from './liveness/monitor.ts';
import { isHealthy } from './liveness/peer.ts';
import { type PeerListener, Peers } from './liveness/peers.ts';
import { Witnesses } from './liveness/witnesses.ts';
import { ArpOnlySync } from './sync/arp-only.ts';
import { MessageSync } from './sync/messages.ts';
import type { Sync, SyncParts } from './sync/sync.ts';
import type { Owner, OwnLink, PeerLink } from './topology/links.ts';
import { Topology } from './topology/topology.ts';
import type { LinkStatus } from './wire/packets.ts';

/** What the parts need of the machine. */
export interface Hub {
  readonly context: Context;
  readonly addresses: Addresses;
  apply(ip: Ip, event: AddressEvent): void;
  onPeerChange: PeerListener;
  onStandInChange(): void;
  onKernelAnswer(peer: PeerLink): void;
  isDeparting(): boolean;
  gatheredMs(): number;
}

export interface Parts extends SyncParts {
  readonly witnesses: Witnesses;
  readonly gateways: Gateways;
  readonly schedule: Schedule;
  readonly probation: Probation;
  readonly freshness: Freshness;
  readonly conflicts: Conflicts;
  readonly announcer: Announcer;
  readonly messages: MessageSync;
  readonly view: View;
  syncOf(peer: PeerLink): Sync;
  ownsAny(link: Owner): boolean;
}

export function assemble(hub: Hub): Parts {
  const { context, addresses } = hub;
  const topology = new Topology(context);
  const schedule = new Schedule();
  const freshness = new Freshness();
  const peers = new Peers(context, hub.onPeerChange);
  const witnesses = new Witnesses(context, peers);
  const gateways = new Gateways(context);

  const syncOf = (peer: PeerLink): Sync => (peers.of(peer).beats ? messages : arpOnly);
  const ownsAny = (link: Owner): boolean => addresses.ownedBy(link).size > 0;
  const statusOf = (link: Owner): LinkStatus =>
    link.own
      ? { gateways: { 4: gateways.reach(link, 4), 6: gateways.reach(link, 6) }, departing: hub.isDeparting() }
      : peers.of(link).status;
  const hear = (peer: PeerLink, link: OwnLink): boolean => {
    if (!peer.heard) schedule.notePeerNews();
    return topology.noteHeard(peer, link);
  };
  const base = {
    ...hub,
    topology,
    schedule,
    freshness,
    peers,
    witnesses,
    gateways,
    syncOf,
    ownsAny,
    statusOf,
    hear,
  };

  const monitor = new Monitor({
    ...base,
    isSuccessorOf: (peer): boolean => isFirstInLineForAny(addresses.ownedBy(peer).values(), view),
  });
  const heartbeats = new Heartbeats({
    ...base,
    monitor,
    addressToAsk: (peer, unanswered) => syncOf(peer).addressToAsk(peer, unanswered),
  });
  const conflicts = new Conflicts(base);
  const parts = { ...base, monitor, heartbeats, conflicts };
  const messages: MessageSync = new MessageSync(parts, hub.onKernelAnswer);
  const arpOnly: Sync = new ArpOnlySync(parts, conflicts);
  const view: View = {
    context,
    topology,
    freshness,
    statusOf,
    gatheredMs: hub.gatheredMs,
    ownerOf: (ip) => addresses.get(ip)?.state.owner,
    followersOf: (ip) => addresses.followersOf(ip),
    stateOf: (peer) => peers.of(peer),
    reachesKernel: (peer) => monitor.probesOf(peer).reachKernel,
    handsOver: (peer) => syncOf(peer).handsOver,
    wouldStandIn: (owner, rival) => heartbeats.wouldStandIn(owner, rival),
    isIsolated: (link) => witnesses.isIsolated(link),
    isCatchingUp: (link) =>
      [...link.peers].some((peer) => messages.isBehind(peer) && isHealthy(peers.of(peer))),
    foreignHostAt: (ip) => conflicts.foreignHostAt(ip),
  };
  return { ...parts, messages, view, announcer: new Announcer(parts), probation: new Probation(parts) };
}

import type { MetricSpec, Metrics } from '../../shared/observe/metrics.ts';
import type { MessageType } from './codec/frame.ts';

type MessageCounts = Record<MessageType, number>;

/** Running totals for one peer, across its connections. */
export class Tally {
  readonly sent: MessageCounts = { open: 0, update: 0, notification: 0, keepalive: 0, refresh: 0 };
  readonly received: MessageCounts = { ...this.sent };
  sessionsEstablished = 0;
  malformedUpdates = 0;
}

export interface PeerReading {
  readonly labels: { readonly peer: string; readonly vrf: string };
  readonly tally: Tally;
  readonly up: boolean;
  readonly announcedPrefixes: number;
  readonly pendingPrefixes: number;
  readonly receivedPrefixes: number;
}

type Row = readonly [name: string, help: string, read: (peer: PeerReading) => number];

function sum(counts: MessageCounts): number {
  return Object.values(counts).reduce((total, count) => total + count);
}

// The metallb_ names are MetalLB's, whose suffixes do not follow the type.
const GAUGES: readonly Row[] = [
  ['metallb_bgp_session_up', 'Whether the session is established', ({ up }) => Number(up)],
  [
    'metallb_bgp_announced_prefixes_total',
    'Prefixes announced on the session',
    (peer) => peer.announcedPrefixes,
  ],
  [
    'metallb_bgp_pending_prefixes_total',
    'Prefixes whose change waits to be sent',
    (peer) => peer.pendingPrefixes,
  ],
  [
    'metallb_bgp_received_prefixes_total',
    'Announcements less withdrawals received on the session',
    (peer) => peer.receivedPrefixes,
  ],
];

const COUNTERS: readonly Row[] = [
  ['metallb_bgp_updates_total', 'UPDATEs sent', ({ tally }) => tally.sent.update],
  ['metallb_bgp_updates_total_received', 'UPDATEs received', ({ tally }) => tally.received.update],
  ['metallb_bgp_opens_sent', 'OPENs sent', ({ tally }) => tally.sent.open],
  ['metallb_bgp_opens_received', 'OPENs received', ({ tally }) => tally.received.open],
  ['metallb_bgp_notifications_sent', 'NOTIFICATIONs sent', ({ tally }) => tally.sent.notification],
  ['metallb_bgp_keepalives_sent', 'KEEPALIVEs sent', ({ tally }) => tally.sent.keepalive],
  ['metallb_bgp_keepalives_received', 'KEEPALIVEs received', ({ tally }) => tally.received.keepalive],
  ['metallb_bgp_route_refresh_sent', 'ROUTE-REFRESHes sent', ({ tally }) => tally.sent.refresh],
  ['metallb_bgp_total_sent', 'Messages sent', ({ tally }) => sum(tally.sent)],
  ['metallb_bgp_total_received', 'Messages received', ({ tally }) => sum(tally.received)],
  [
    'hailer_bgp_sessions_established_total',
    'Times the session came up',
    ({ tally }) => tally.sessionsEstablished,
  ],
  [
    'hailer_bgp_malformed_updates_total',
    'Malformed UPDATEs that did not end the session',
    ({ tally }) => tally.malformedUpdates,
  ],
];

export function registerBgpMetrics(metrics: Metrics, readPeers: () => readonly PeerReading[]): void {
  const register = (type: 'gauge' | 'counter', [name, help, read]: Row): void => {
    const spec: MetricSpec<'peer' | 'vrf'> = { name, help, labelNames: ['peer', 'vrf'] };
    metrics[type](spec, () => readPeers().map((peer) => [peer.labels, read(peer)] as const));
  };
  for (const row of GAUGES) register('gauge', row);
  for (const row of COUNTERS) register('counter', row);
}

import { isIpv6LinkLocal } from '../../shared/net/ip.ts';
import type { Metrics, Sample } from '../../shared/observe/metrics.ts';
import type { BfdStatus, BfdTarget } from '../engines.ts';
import type { Counters, Statistics } from './messages.ts';

interface MeasuredSession {
  readonly id: number;
  readonly target: BfdTarget;
  readonly status: BfdStatus | undefined;
  readonly notifications: number;
}

export interface BfdMetricsSource {
  sessions(): readonly MeasuredSession[];
  count(): Promise<Statistics>;
}

const labelNames = ['peer', 'vrf'] as const;

const COUNTERS: Readonly<Record<keyof Counters, readonly [name: string, help: string]>> = {
  controlIn: ['metallb_bfd_control_packet_input', 'BFD Control packets accepted.'],
  controlOut: ['metallb_bfd_control_packet_output', 'BFD Control packets sent.'],
  echoIn: ['metallb_bfd_echo_packet_input', 'BFD echoes that returned.'],
  echoOut: ['metallb_bfd_echo_packet_output', 'BFD echoes sent.'],
  upEvents: ['metallb_bfd_session_up_events', 'Times the BFD session came up.'],
  downEvents: ['metallb_bfd_session_down_events', 'Times the BFD session went down.'],
};

export function registerBfdMetrics(metrics: Metrics, source: BfdMetricsSource): void {
  const samples = (value: (session: MeasuredSession) => number): Sample<'peer' | 'vrf'>[] =>
    source.sessions().map((session) => [labelsOf(session.target), value(session)]);

  metrics.gauge({ name: 'metallb_bfd_session_up', help: '1 if the BFD session is up.', labelNames }, () =>
    samples(({ status }) => Number(status?.state === 'Up')),
  );
  for (const [field, [name, help]] of Object.entries(COUNTERS)) {
    metrics.counter({ name, help, labelNames }, async () => {
      const { sessions } = await source.count();
      return samples(({ id }) => sessions.get(id)?.[field as keyof Counters] ?? 0);
    });
  }
  // MetalLB's name: in FRR such news reaches BGP through the zebra daemon.
  metrics.counter(
    {
      name: 'metallb_bfd_zebra_notifications',
      help: 'Times BGP was told that BFD went up or down.',
      labelNames,
    },
    () => samples(({ notifications }) => notifications),
  );
  metrics.counter(
    {
      name: 'hailer_bfd_dropped_packets_total',
      help: 'BFD Control packets dropped.',
      labelNames: ['reason'],
    },
    async () => [...(await source.count()).drops].map(([reason, count]) => [{ reason }, count] as const),
  );
}

function labelsOf({ peer, link, vrf }: BfdTarget): Record<'peer' | 'vrf', string> {
  // Routers often use one link-local address on every link.
  return {
    peer: isIpv6LinkLocal(peer) && link !== undefined ? `${peer}%${link}` : peer,
    vrf: vrf ?? 'default',
  };
}

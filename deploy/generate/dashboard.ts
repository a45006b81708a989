import {
  DashboardBuilder,
  DashboardCursorSync,
  DatasourceVariableBuilder,
  RowBuilder,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { figure, fullness, graph, list, upOrDown } from './panels.ts';

const IN_USE = 'metallb_allocator_addresses_in_use_total';
const SESSION = '{{instance}} to {{peer}}';

const rate = (metric: string): string => `rate(${metric}[$__rate_interval])`;
const increase = (metric: string): string => `increase(${metric}[$__rate_interval])`;
const use = (family: 4 | 6): string =>
  `metallb_allocator_ipv${family}_addresses_in_use_total / (metallb_allocator_ipv${family}_addresses_total > 0)`;

const SUMMARY = [
  figure('Leading controllers', 'sum(hailer_controller_leader) or vector(0)', 'one'),
  figure('Services', 'sum(hailer_services)', 'any'),
  figure('Waiting', 'count(max by (service) (hailer_service_waiting)) or vector(0)', 'zero'),
  figure('Unannounced', 'count(max by (service) (hailer_service_unannounced)) or vector(0)', 'zero'),
  figure('BGP sessions down', 'count(metallb_bgp_session_up == 0) or vector(0)', 'zero'),
  figure('Daemons with refused config', 'sum(metallb_k8s_client_config_stale_bool)', 'zero'),
];

const ROWS = {
  Addresses: [
    fullness(
      'Pool use, in the fuller family',
      `max by (pool) (${use(4)} > ${use(6)} or ${use(6)} or ${use(4)})`,
      '{{pool}}',
    ),
    graph('Addresses in use', `max by (pool) (${IN_USE})`, '{{pool}}'),
    list('Waiting for an address', 'max by (service, reason) (hailer_service_waiting)', 'None'),
    list('Announced by no node', 'max by (service, reason) (hailer_service_unannounced)', 'None'),
    list('Who announces what', 'max by (service, ip, protocol, node) (metallb_speaker_announced)', 'Nothing')
      .span(24)
      .height(10),
  ],
  'Layer 2': [
    graph('Addresses per node', 'sum by (node) (hailer_l2_addresses)', '{{node}}'),
    graph('Failovers and other moves', `sum by (cause) (${increase('hailer_l2_moves_total')})`, '{{cause}}'),
    graph(
      'Time to take over, 99th percentile',
      `histogram_quantile(0.99, sum by (le) (${rate('hailer_l2_takeover_seconds_bucket')}))`,
      'p99',
      's',
    ).pointSize(8),
    graph(
      'Probe loss',
      `${rate('hailer_l2_probes_lost_total')} / ${rate('hailer_l2_probes_sent_total')}`,
      SESSION,
      'percentunit',
    ),
    graph(
      'ARP and NDP answers',
      `sum by (instance) (${rate('metallb_layer2_responses_sent')})`,
      '{{instance}}',
      'pps',
    ),
    list('Other hosts that answer for our addresses', 'max by (ip, mac) (hailer_l2_conflicts) > 0', 'None'),
  ],
  'BGP and BFD': [
    upOrDown('BGP sessions', 'metallb_bgp_session_up', SESSION),
    graph('Prefixes announced', 'metallb_bgp_announced_prefixes_total', SESSION),
    upOrDown('BFD sessions', 'metallb_bfd_session_up', SESSION),
    graph('BFD failures', increase('metallb_bfd_session_down_events'), SESSION),
  ],
  Daemons: [
    // The second metric picks Hailer's processes out of all that Prometheus scrapes.
    graph(
      'Memory',
      'process_resident_memory_bytes and on (job, instance) metallb_k8s_client_config_loaded_bool',
      '{{instance}}',
      'bytes',
    ),
    graph('Failed updates', rate('metallb_k8s_client_update_errors_total'), '{{instance}}', 'ops'),
  ],
};

export function dashboard(): object {
  const builder = new DashboardBuilder('Hailer')
    .uid('hailer')
    .tags(['hailer', 'load-balancer'])
    .time({ from: 'now-1h', to: 'now' })
    .refresh('30s')
    .tooltip(DashboardCursorSync.Crosshair)
    .withVariable(new DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'));
  for (const panel of SUMMARY) builder.withPanel(panel);
  for (const [title, panels] of Object.entries(ROWS)) {
    builder.withRow(new RowBuilder(title));
    for (const panel of panels) builder.withPanel(panel);
  }
  return builder.build();
}

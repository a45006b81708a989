import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';
import { DEFAULT_NAMESPACE } from '../../shared/api/names.ts';

export const CHART = fileURLToPath(new URL('../chart', import.meta.url));

/** Renders the chart as the release `hailer`. Throws Helm's message when it refuses the values. */
export function renderChart(values: object = {}, extraArgs: readonly string[] = []): string {
  const release = ['hailer', CHART, '--namespace', DEFAULT_NAMESPACE, '--kube-version', '1.31.0'];
  return execFileSync('helm', ['template', ...release, '--values', '-', ...extraArgs], {
    input: JSON.stringify(values),
    encoding: 'utf8',
    stdio: 'pipe',
  });
}

/** The chart's alerts as a Prometheus rule file. */
export function ruleFile(settings: object = {}): string {
  const values = { prometheus: { prometheusRule: { enabled: true, ...settings } } };
  const { spec } = parse(renderChart(values, ['--show-only', 'templates/prometheus-rule.yaml']));
  return stringify(spec, { lineWidth: 0 });
}

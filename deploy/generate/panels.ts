import { PanelBuilder as BarGauge } from '@grafana/grafana-foundation-sdk/bargauge';
import {
  BarGaugeDisplayMode,
  BigValueGraphMode,
  VizOrientation,
} from '@grafana/grafana-foundation-sdk/common';
import {
  MappingType,
  ThresholdsConfigBuilder,
  ThresholdsMode,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as StateTimeline } from '@grafana/grafana-foundation-sdk/statetimeline';
import { PanelBuilder as Table } from '@grafana/grafana-foundation-sdk/table';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';

// The dashboard's five kinds of panel.

const DATASOURCE = { type: 'prometheus', uid: '$datasource' };

function query(expr: string): DataqueryBuilder {
  return new DataqueryBuilder().expr(expr).refId('A');
}

/** The colour `base`, then each further colour from its value up. */
function colours(base: string, from: Readonly<Record<string, number>> = {}): ThresholdsConfigBuilder {
  const steps = Object.entries(from).map(([color, value]) => ({ color, value }));
  return new ThresholdsConfigBuilder()
    .mode(ThresholdsMode.Absolute)
    .steps([{ color: base, value: null }, ...steps]);
}

export function figure(title: string, expr: string, healthy: 'any' | 'zero' | 'one'): Stat {
  const thresholds = {
    any: colours('text'),
    zero: colours('green', { red: 1 }),
    one: colours('red', { green: 1, orange: 2 }),
  }[healthy];
  return new Stat()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(query(expr).instant())
    .graphMode(BigValueGraphMode.None)
    .thresholds(thresholds)
    .span(4)
    .height(4);
}

export function fullness(title: string, expr: string, legend: string): BarGauge {
  return new BarGauge()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(query(expr).instant().legendFormat(legend))
    .orientation(VizOrientation.Horizontal)
    .displayMode(BarGaugeDisplayMode.Basic)
    .unit('percentunit')
    .min(0)
    .max(1)
    .thresholds(colours('green', { orange: 0.75, red: 0.95 }))
    .span(12)
    .height(8);
}

/** One row a series, one column a label. */
export function list(title: string, expr: string, whenEmpty: string): Table {
  return new Table()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(query(expr).instant().format(PromQueryFormat.Table))
    .withTransformation({ id: 'organize', options: { excludeByName: { Time: true, Value: true } } })
    .filterable(true)
    .noValue(whenEmpty)
    .span(12)
    .height(8);
}

export function graph(title: string, expr: string, legend: string, unit = 'short'): TimeSeries {
  return new TimeSeries()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(query(expr).range().legendFormat(legend))
    .unit(unit)
    .min(0)
    .span(12)
    .height(8);
}

export function upOrDown(title: string, expr: string, legend: string): StateTimeline {
  const options = { 0: { text: 'Down', color: 'red' }, 1: { text: 'Up', color: 'green' } };
  return new StateTimeline()
    .title(title)
    .datasource(DATASOURCE)
    .withTarget(query(expr).range().legendFormat(legend))
    .mappings([{ type: MappingType.ValueToText, options }])
    .span(12)
    .height(8);
}

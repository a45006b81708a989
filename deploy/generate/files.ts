import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { dashboard } from './dashboard.ts';
import { CHART, ruleFile } from './helm.ts';
import { manifest } from './manifest.ts';
import { valuesSchema } from './values-schema.ts';

const NOTICE = '# Generated from deploy/chart by `npm run generate:deploy`. Do not edit.\n';

const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
const alertKeys = (): string[] => Object.keys(parse(readFileSync(`${CHART}/alerts.yaml`, 'utf8')));

/** Each generated file, by its path from the repository's root. The chart's own files come first. */
export const GENERATED_FILES: Readonly<Record<string, () => string>> = {
  'deploy/chart/values.schema.json': () => json(valuesSchema(alertKeys())),
  'deploy/chart/dashboard.json': () => json(dashboard()),
  'deploy/manifests/hailer.yaml': () => NOTICE + manifest(),
  'deploy/prometheus/alerts.yaml': () => NOTICE + ruleFile(),
};

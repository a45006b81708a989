import { manifest } from './manifest.ts';

const NOTICE = '# Generated from deploy/chart by `npm run generate:deploy`. Do not edit.\n';

/** Each generated file, by its path from the repository's root. The chart's own files come first. */
export const GENERATED_FILES: Readonly<Record<string, () => string>> = {
  'deploy/manifests/hailer.yaml': () => NOTICE + manifest(),
};

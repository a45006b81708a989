import { HAILER_PREFIX } from '../api/names.ts';
import type { KubeObject } from '../api/objects.ts';
import type { ConfigKind } from '../api/resources.ts';
import type { ConfigObject } from './model.ts';

export function viewConfigObject(kind: ConfigKind, raw: KubeObject & { spec?: unknown }): ConfigObject {
  const { metadata, spec } = raw;
  const annotations = Object.entries(metadata.annotations ?? {});
  return {
    kind,
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    uid: metadata.uid ?? '',
    createdAtMs: Date.parse(metadata.creationTimestamp ?? '') || 0,
    labels: metadata.labels ?? {},
    annotations: Object.fromEntries(annotations.filter(([key]) => key.startsWith(HAILER_PREFIX))),
    spec: spec ?? {},
  };
}

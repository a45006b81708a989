import type { KubeObject } from '../../shared/api/objects.ts';
import { PODS } from '../../shared/api/resources.ts';
import { sleep } from '../../shared/runtime/sleep.ts';
import type { Context } from '../context.ts';

const CHECK_MS = 30_000;
/** Someone who is migrating is waiting for the warning to go. */
const RECHECK_MS = 3000;

/** By the labels of MetalLB's manifests or of its chart. Hailer's own pods carry `app=metallb` too. */
function isMetalLbPod({ metadata: { labels = {}, deletionTimestamp } }: KubeObject): boolean {
  const component = labels.component ?? labels['app.kubernetes.io/component'];
  return (
    labels['app.kubernetes.io/part-of'] !== 'hailer' &&
    (labels.app === 'metallb' || labels['app.kubernetes.io/name'] === 'metallb') &&
    (component === 'controller' || component === 'speaker') &&
    deletionTimestamp === undefined
  );
}

/** Reports the names of MetalLB's running pods in the namespace, until the signal aborts. */
export async function watchForMetalLb(
  { client, namespace }: Context,
  signal: AbortSignal,
  onPods: (names: readonly string[]) => void,
): Promise<void> {
  const target = { resource: PODS, namespace, fieldSelector: 'status.phase=Running' };
  while (!signal.aborted) {
    const names: string[] = [];
    const onPod = (pod: KubeObject): void => {
      if (isMetalLbPod(pod)) names.push(pod.metadata.name);
    };
    if ((await client.list(target, onPod, { signal })).ok) onPods(names.sort());
    await sleep(names.length > 0 ? RECHECK_MS : CHECK_MS, signal);
  }
}

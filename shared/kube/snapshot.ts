import { type KubeObject, keyOf } from '../api/objects.ts';
import type { Resource } from '../api/resources.ts';
import type { ApiError, KubeClient } from './client.ts';
import { putInSource } from './informer.ts';
import { ClusterStore, type Scope } from './store.ts';

export interface Snapshot {
  readonly store: ClusterStore;
  /** The resources that could not be listed. The store lacks them. */
  readonly gaps: readonly { readonly resource: Resource; readonly error: ApiError }[];
}

/** Reads the cluster once, exactly as the controller sees it. */
export async function loadSnapshot(client: KubeClient, scope: Omit<Scope, 'node'>): Promise<Snapshot> {
  const store = new ClusterStore(scope);
  const gaps = await Promise.all(
    store.sources.map(async (source) => {
      const { target } = source;
      const onItem = (raw: KubeObject): void => putInSource(source, keyOf(raw.metadata), raw);
      let result = await client.list(target, onItem);
      // Someone who may not read configuration everywhere may still read the part that counts.
      if (!result.ok && result.error.status === 403 && target.resource.apiVersion.startsWith('metallb.io/')) {
        result = await client.list({ ...target, namespace: scope.namespace }, onItem);
      }
      return result.ok ? [] : [{ resource: target.resource, error: result.error }];
    }),
  );
  return { store, gaps: gaps.flat() };
}

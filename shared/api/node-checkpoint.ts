// How a large cluster spares each speaker the status that every kubelet posts.
//
// Beside its digest of Leases, the controller says that at some revision the Nodes had some digest. A speaker whose
// own view has that digest needs none of the events up to there, and watches again only when the two differ.
import { createHash } from 'node:crypto';
import type { NodeView } from './node.ts';
import type { Labels } from './selector.ts';

/** Below this the watch costs under 5 kB/s, which is not worth depending on the controller for. */
export const MIN_NODES_FOR_CHECKPOINT = 100;

export interface NodeCheckpoint {
  readonly digest: string;
  readonly revision: string;
}

export function nodeDigest(nodes: ReadonlyMap<string, NodeView>): string {
  const hash = createHash('sha256');
  for (const name of [...nodes.keys()].sort()) hash.update(JSON.stringify(nodes.get(name)));
  return hash.digest('hex');
}

/** For the ConfigMap whose `time` is being set to this. */
export function writeCheckpoint({ digest, revision }: NodeCheckpoint, time: string): Labels {
  return { nodes: `${time} ${revision} ${digest}` };
}

/** A controller that publishes none renews `time` alone, and so voids the one that it found. */
export function readCheckpoint(data: Labels | undefined): NodeCheckpoint | undefined {
  const [time, revision, digest] = data?.nodes?.split(' ') ?? [];
  return time === data?.time && revision && digest ? { digest, revision } : undefined;
}

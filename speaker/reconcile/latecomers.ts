import type { Cluster } from '../../shared/plan/cluster.ts';

/** How long after its own start a speaker waits for others. Some nodes never run one. */
export const LATECOMERS_MS = 3000;

/** Whether a node is up without a speaker, and so may be starting one. */
export function hasLatecomers({ nodes, speakers }: Pick<Cluster, 'nodes' | 'speakers'>): boolean {
  return [...nodes.values()].some(({ name, ready }) => ready && !speakers.get(name)?.alive);
}

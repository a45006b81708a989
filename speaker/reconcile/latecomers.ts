import type { Cluster } from '../../shared/plan/cluster.ts';

/** Whether a node is up without a speaker, and so may be starting one. */
export function hasLatecomers({ nodes, speakers }: Pick<Cluster, 'nodes' | 'speakers'>): boolean {
  return [...nodes.values()].some(({ name, ready }) => ready && !speakers.get(name)?.alive);
}

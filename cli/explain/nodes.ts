// Why each node announces an address or does not, and who is next in line.
import { sessionsCarrying } from '../../shared/plan/announcement.ts';
import type { Cluster, Protocol } from '../../shared/plan/cluster.ts';
import { EXCLUSION_TEXT } from '../../shared/plan/exclusions.ts';
import type { Election } from '../../shared/plan/planner.ts';
import { type Candidate, type Fitness, type LastResort, rankCandidates } from '../../shared/plan/rank.ts';
import type { BgpCandidate } from '../../shared/plan/routes.ts';
import { describeWait } from '../../shared/plan/waits.ts';
import { compareText, listInWords } from '../../shared/runtime/words.ts';
import type { Delivery } from '../diagnosis/situation.ts';
import type { Target } from './target.ts';

export interface NodeRole {
  readonly node: string;
  readonly role: 'announcing' | 'next' | 'standby' | 'waiting' | 'excluded';
  /** Stable CamelCase, for a node that is excluded. */
  readonly reason: string | null;
  readonly why: string;
  /** The Service's usable pods there. */
  readonly pods: number;
}

export interface Announcement {
  readonly protocol: Protocol;
  readonly address: string;
  readonly advertisements: readonly string[];
  /** Those that announce, then those that could in their order, then the rest. */
  readonly nodes: readonly NodeRole[];
}

type Role = Omit<NodeRole, 'pods'>;

const role = (node: string, name: Role['role'], ...why: readonly (string | false)[]): Role => ({
  node,
  role: name,
  reason: null,
  why: why.filter(Boolean).join('; '),
});

function excludedRoles(
  { candidates, excluded }: Election<{ readonly node: string; readonly running: boolean }>,
  announcing: readonly string[],
): Role[] {
  const stopped = candidates.filter(({ running, node }) => !running && !announcing.includes(node));
  return [...excluded, ...stopped.map(({ node }) => [node, 'no-speaker'] as const)]
    .sort(([a], [b]) => compareText(a, b))
    .map(([node, exclusion]) => ({
      node,
      role: 'excluded',
      reason: EXCLUSION_TEXT[exclusion].reason,
      why: EXCLUSION_TEXT[exclusion].cause,
    }));
}

const LAST_RESORT_TEXT: Record<LastResort, string> = {
  departing: 'going down',
  draining: 'drained',
  'waiver-ended': 'excluded by its label',
  'outside-subnet': "has no interface in the address's subnet",
  'not-delivering': 'does not deliver traffic',
};

export function handicaps({ running, canForward, lastResort }: Fitness): (string | false)[] {
  return [
    !running && 'its speaker has stopped',
    lastResort !== undefined && `${LAST_RESORT_TEXT[lastResort]}, so a last resort`,
    !canForward && 'its service proxy is not ready',
  ];
}

function layer2Roles(
  cluster: Cluster,
  { address, rankAddress, owner }: Delivery,
  election: NonNullable<Delivery['layer2']>,
): Role[] {
  const ranked = rankCandidates(rankAddress, election.candidates);
  const scored = ranked.some(({ score }) => score > 0);
  const waitsOf = (node: string): string[] =>
    (cluster.speakers.get(node)?.report.waits ?? [])
      .filter((wait) => wait.address === address)
      .map((wait) => describeWait(wait.reason, wait.node));
  const remarks = (candidate: Candidate): (string | false)[] => [
    scored && `preference score ${candidate.score}`,
    ...waitsOf(candidate.node),
    ...handicaps(candidate),
  ];
  const standbys = ranked
    .filter(({ node, running }) => running && node !== owner?.node)
    .map((candidate, index) => {
      if (index > 0) return role(candidate.node, 'standby', 'further back in line', ...remarks(candidate));
      const why = owner ? `takes over if ${owner.node} fails` : 'ranks first, and has not taken the address';
      return role(candidate.node, 'next', why, ...remarks(candidate));
    });
  if (!owner) return [...standbys, ...excludedRoles(election, [])];
  let why = ranked.length > 1 ? `ranks first for this address` : 'the only candidate';
  if (ranked[0]?.node !== owner.node) why = 'already has the address, and moving it would break connections';
  return [
    role(owner.node, 'announcing', why, ...remarks(owner)),
    ...standbys,
    ...excludedRoles(election, [owner.node]),
  ];
}

function bgpRoles(
  cluster: Cluster,
  { address, bgpAnnouncers }: Delivery,
  election: NonNullable<Delivery['bgp']>,
): Role[] {
  const roleOf = (candidate: BgpCandidate): Role => {
    const { node, peers } = candidate;
    const up = sessionsCarrying(cluster, candidate, address).map(({ peer }) => peer);
    const down = peers.filter((peer) => !up.includes(peer));
    const remarks = [
      down.length > 0 && `no session carries it to ${listInWords(down)}`,
      ...handicaps(candidate),
    ];
    if (bgpAnnouncers.includes(candidate))
      return role(node, 'announcing', `to ${listInWords(up)}`, ...remarks);
    return role(node, 'waiting', ...remarks, !remarks.some(Boolean) && 'has not confirmed the route yet');
  };
  const roles = election.candidates.filter(({ running }) => running).map(roleOf);
  return [
    ...roles.sort((a, b) => compareText(a.role, b.role) || compareText(a.node, b.node)),
    ...excludedRoles(election, []),
  ];
}

export function announcementsOf({ situation: { store }, service, assessment }: Target): Announcement[] {
  const { usable } = store.endpointsOf(service.key);
  return (assessment?.deliveries ?? []).flatMap((delivery) => {
    const { address, layer2, bgp, served } = delivery;
    const describe = (
      protocol: Protocol,
      advertisements: readonly string[],
      roles: readonly Role[],
    ): Announcement => ({
      protocol,
      address,
      advertisements,
      // With no pod anywhere there is no election, and nothing to say of single nodes.
      nodes: served.length > 0 ? roles.map((each) => ({ ...each, pods: usable.get(each.node) ?? 0 })) : [],
    });
    return [
      ...(layer2 ? [describe('layer2', layer2.advertisements, layer2Roles(store, delivery, layer2))] : []),
      ...(bgp ? [describe('bgp', bgp.advertisements, bgpRoles(store, delivery, bgp))] : []),
    ];
  });
}

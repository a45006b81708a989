// Promises 3 to 6, 8 and 10, checked on all that the wire showed from one settled state to the next.
import type { Failure } from './causes.ts';
import { same, type Violation } from './cluster.ts';
import { REQUEST } from './delivery.ts';
import { type Disturbance, HEALING_MS, HOLD_TIME_MS, harmsLan, lastedMs } from './disturbance.ts';

/** A frame that tells the LAN to send an address's traffic to `node`. */
export interface Sighting {
  readonly address: string;
  readonly node: string;
  readonly atMs: number;
  /** The observer's question that it answers. A gratuitous frame has none. */
  readonly question?: { readonly number: number; readonly atMs: number };
}

/** A change to the router's kernel table. */
export interface RouteChange {
  readonly address: string;
  readonly nodes: readonly string[];
  readonly deleted: boolean;
}

export interface Round {
  readonly disturbances: readonly Disturbance[];
  readonly configBroken: boolean;
  /** Who answered for each layer 2 address when the round began. */
  readonly owners: ReadonlyMap<string, string>;
  /** The router's next hops for each routed address then. */
  readonly nextHops: ReadonlyMap<string, readonly string[]>;
  /** The addresses of Local Services then. */
  readonly local: ReadonlySet<string>;
  /** For each address of a Cluster Service, the nodes that had its pods then. */
  readonly pods: ReadonlyMap<string, readonly string[]>;
  readonly everCandidate: ReadonlyMap<string, ReadonlySet<string>>;
  readonly alwaysCandidate: ReadonlyMap<string, readonly string[]>;
  readonly sightings: readonly Sighting[];
  readonly routeChanges: readonly RouteChange[];
  /** Clients' requests that failed, in order. Whether they were allowed to is judged elsewhere. */
  readonly failures: readonly Pick<Failure, 'address' | 'atMs'>[];
  /** Datagrams lost by the stream to each address of the Services that nobody edits. */
  readonly lost: ReadonlyMap<string, number>;
  /** The busy connections to those addresses that broke, though they had to survive. */
  readonly broken: ReadonlyMap<string, number>;
}

type Way = Pick<Round, 'disturbances' | 'owners' | 'sightings' | 'everCandidate'>;

/** The speakers' graces are 10 s and 2 min, and BGP's hold time is 9 s, of which 3 may have passed. */
const MUST_RIDE_OUT_MS = { speaker: 7000, restart: 100_000, bgp: 5000 };
/** In a handover the new owner speaks first, so two may answer for a moment: but not this many questions in a row. */
export const DOUBLE_ANSWERS = 8;
/** How long delivery probes must go unanswered. */
const SILENT_MS = 5000;
const PROMPT_ANSWER_MS = 1000;

export function judgeRound(round: Round): Violation[] {
  return [
    doubleAnswers,
    needlessMoves,
    strayAnnouncers,
    lostTraffic,
    brokenConnections,
    changedRoutes,
  ].flatMap((check) => check(round));
}

const harmsSessions = (each: Disturbance): boolean =>
  each.segment !== 'second' && (harmsLan(each) || each.kind === 'gateway' || each.kind === 'renumbering');

/**
 * What the next round inherits. TCP backs off while the LAN drops its segments, so a BGP session may still run
 * into its hold time after the LAN is whole again.
 */
export function aftermath(disturbances: readonly Disturbance[], nowMs: number): Disturbance[] {
  return disturbances
    .filter((each) => harmsSessions(each) && each.toMs + HOLD_TIME_MS > nowMs)
    .map(({ fault, toMs }) => ({ fault, kind: 'router', fromMs: toMs, toMs: toMs + HOLD_TIME_MS }));
}

/** Which promise a needless change on the wire breaks depends on what provoked it. */
function blame({ disturbances, configBroken }: Round): Violation['promise'] {
  if (disturbances.some(({ kind }) => kind === 'api')) return 5;
  return configBroken ? 8 : 4;
}

function doubleAnswers({ sightings, disturbances }: Round): Violation[] {
  const isWhole = (atMs: number): boolean =>
    !disturbances.some((each) => harmsLan(each) && atMs >= each.fromMs && atMs <= each.toMs + HEALING_MS);
  const answers = new Map<string, Map<number, Set<string>>>();
  for (const { address, node, atMs, question } of sightings) {
    if (!question || !isWhole(question.atMs) || atMs - question.atMs > PROMPT_ANSWER_MS) continue;
    const byQuestion = answers.get(address) ?? new Map<number, Set<string>>();
    answers.set(address, byQuestion);
    byQuestion.set(question.number, (byQuestion.get(question.number) ?? new Set<string>()).add(node));
  }
  return [...answers].flatMap(([address, byQuestion]): Violation[] => {
    for (const [number, nodes] of byQuestion) {
      const following = Array.from({ length: DOUBLE_ANSWERS }, (_, offset) =>
        byQuestion.get(number + offset),
      );
      if (following.every((each) => each && each.size > 1)) {
        const message = `${[...nodes].sort().join(' and ')} answered ${DOUBLE_ANSWERS} questions in a row for ${address}`;
        return [{ promise: 3, message }];
      }
    }
    return [];
  });
}

function mayLoseAddress(
  { local, pods }: Round,
  node: string,
  address: string,
  disturbance: Disturbance,
): boolean {
  const { kind } = disturbance;
  if (kind === 'segment') return true;
  // While a pod's node boots, one node may reach it seconds before another, which then counts as not delivering.
  if (disturbance.node !== node) {
    const hadPod = pods.get(address)?.includes(disturbance.node ?? '') ?? false;
    return kind === 'crash' && hadPod && lastedMs(disturbance) > SILENT_MS;
  }
  if (kind === 'speaker' || kind === 'restart') return lastedMs(disturbance) > MUST_RIDE_OUT_MS[kind];
  // The pods stay under the node's old name.
  if (kind === 'renaming') return local.has(address);
  return ['link', 'stall', 'reboot', 'gateway', 'proxy', 'rules', 'drain', 'api server'].includes(kind);
}

/**
 * A node that is cut off cannot tell that from being the last one alive, so it speaks for a moment when it
 * returns. That is no move, provided that the owner then announces itself to whoever believed it.
 */
function isCorrectedReturn({ disturbances, sightings }: Round, stray: Sighting, owner: string): boolean {
  const { address, node, atMs } = stray;
  const isReturning = disturbances.some(
    (each) => harmsLan(each) && each.node === node && atMs >= each.fromMs && atMs <= each.toMs + HEALING_MS,
  );
  const corrects = (each: Sighting): boolean =>
    each.address === address && each.node === owner && !each.question && each.atMs >= atMs;
  return isReturning && sightings.some(corrects);
}

/** Promise 9 asks for such a move, as when the owner's kube-proxy alone has yet to learn of a new Service. */
function followsOutage({ failures }: Round, { address, atMs }: Sighting): boolean {
  const earlier = failures.filter((each) => each.address === address && each.atMs < atMs);
  return earlier.length * REQUEST.intervalMs >= SILENT_MS && earlier[0].atMs <= atMs - SILENT_MS;
}

function needlessMoves(round: Round): Violation[] {
  return [...round.owners].flatMap(([address, owner]): Violation[] => {
    if (!round.alwaysCandidate.get(address)?.includes(owner)) return [];
    if (round.disturbances.some((each) => mayLoseAddress(round, owner, address, each))) return [];
    const other = round.sightings.find(
      (each) => each.address === address && each.node !== owner && !isCorrectedReturn(round, each, owner),
    );
    if (!other || followsOutage(round, other)) return [];
    const deed = `${other.question ? 'answered for' : 'claimed'} ${address} at ${new Date(other.atMs).toISOString()}`;
    return [{ promise: blame(round), message: `${other.node} ${deed}, though ${owner} could have kept it` }];
  });
}

function strayAnnouncers({ sightings, routeChanges, everCandidate }: Round): Violation[] {
  const routed = routeChanges
    .filter(({ deleted }) => !deleted)
    .flatMap(({ address, nodes }) => nodes.map((node) => ({ address, node })));
  const strays = [...sightings, ...routed]
    .filter(({ address, node }) => everCandidate.get(address)?.has(node) === false)
    .map(({ address, node }) => `${node} announced ${address} without a usable pod`);
  return [...new Set(strays)].map((message) => ({ promise: 6, message }));
}

function mayChangeRoutes(disturbance: Disturbance): boolean {
  const { kind } = disturbance;
  if (kind === 'speaker') return lastedMs(disturbance) > MUST_RIDE_OUT_MS.bgp;
  if (kind === 'restart') return lastedMs(disturbance) > MUST_RIDE_OUT_MS.restart;
  return harmsSessions(disturbance) || ['router', 'drain', 'proxy', 'rules', 'renaming'].includes(kind);
}

/** The nodes that the address's traffic may have gone to. */
function carriersOf({ owners, sightings, everCandidate }: Way, address: string): ReadonlySet<string> {
  const owner = owners.get(address);
  if (owner === undefined) return everCandidate.get(address) ?? new Set();
  return new Set([owner, ...sightings.filter((each) => each.address === address).map(({ node }) => node)]);
}

/** A node forwards without its speaker, so under layer 2 only a fault of the way itself may lose a packet. */
function lostTraffic(round: Round): Violation[] {
  const isExcused = (address: string): boolean => {
    const owner = round.owners.get(address);
    if (owner === undefined) return round.disturbances.some(mayChangeRoutes);
    const carriers = carriersOf(round, address);
    return round.disturbances.some(
      (each) =>
        each.kind === 'reboot' ||
        ((harmsLan(each) || each.kind === 'rules') && carriers.has(each.node ?? owner)),
    );
  };
  return [...round.lost]
    .filter(([address, count]) => count > 0 && !isExcused(address))
    .map(([address, count]) => ({
      promise: blame(round),
      message: `${count} datagrams to ${address} were lost`,
    }));
}

/** Whether its connections' nodes and pods lived, had host rules, and were never out of reach for over a second. */
export function mustKeepConnections(round: Way, address: string): boolean {
  const carriers = carriersOf(round, address);
  const isRouted = !round.owners.has(address);
  return !round.disturbances.some(({ kind, node }) => {
    if (kind === 'segment' || kind === 'loss' || kind === 'reboot') return true;
    if (node === undefined || !carriers.has(node)) return false;
    return ['link', 'rules', 'release', ...(isRouted ? ['gateway', 'renumbering'] : [])].includes(kind);
  });
}

function brokenConnections({ broken }: Round): Violation[] {
  return [...broken]
    .filter(([, count]) => count > 0)
    .map(([address, count]) => ({ promise: 10, message: `${count} connections to ${address} broke` }));
}

function changedRoutes(round: Round): Violation[] {
  if (round.disturbances.some(mayChangeRoutes)) return [];
  // BIRD writes a route again when only its attributes change, as they do when a user edits the communities.
  const isRewrite = ({ address, nodes, deleted }: RouteChange): boolean =>
    !deleted && same(nodes, round.nextHops.get(address) ?? []);
  return round.routeChanges
    .filter((change) => round.lost.has(change.address) && !isRewrite(change))
    .map(({ address, nodes, deleted }) => ({
      promise: blame(round),
      message: `the router ${deleted ? 'deleted' : 'changed'} its route to ${address} via [${nodes}]`,
    }));
}

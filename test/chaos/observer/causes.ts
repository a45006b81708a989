// When a request to a Service that says Announced may fail, and for how long, going by the manual.
import {
  type Disturbance,
  HEALING_MS,
  HOLD_TIME_MS,
  harmsLan,
  lastedMs,
  onSegment,
  segmentOf,
} from './disturbance.ts';

/** Stands for a Service's name where the address is that of `hailer vip`. */
export const API_SERVER = 'the API server';

export interface Target {
  readonly service: string;
  readonly address: string;
  readonly way: 'on the link' | 'by the gateway' | 'by BGP';
  readonly candidates: readonly string[];
  /** The nodes whose pods other nodes forward to. */
  readonly pods: readonly string[];
  /** When the address's Services, their policies or their pods last changed. */
  readonly editedMs: number;
}

export interface Failure extends Target {
  readonly atMs: number;
  readonly endedMs: number;
  readonly error: string;
}

/** The manual's times. Most have a second more, in which a kernel repeats a lost ARP request or solicitation. */
const BOUND_MS = {
  /** `owner-unreachable`, the slowest failover. */
  failover: 1000 + 1000,
  gateway: 2300 + 1000,
  notDelivering: 15_000 + 1000,
  /** A node that shuts down hands its addresses over and withdraws its routes first. */
  departure: 1000,
  apiServer: 1500 + 1000,
  /** A dead node's routes stay for the hold time. */
  route: HOLD_TIME_MS + 1000,
  /** kube-proxy syncs once a second, and a claim waits 2 s for it. */
  edit: 3000 + 1000,
  /** kube-proxy backs off for up to 60 s before it watches again, and once more when it is told to list. */
  staleView: 2 * 60_000,
};

const SPEAKER_AWAY = ['speaker', 'restart', 'reboot', 'renaming'];
const HOLDS_UP_EDITS = [...SPEAKER_AWAY, 'api', 'controller', 'proxy', 'rules', 'renumbering', 'router'];

/** Why the request was allowed to fail. `all` is in order of time. */
export function causeOf(failure: Failure, all: readonly Disturbance[]): string | undefined {
  const here = all.filter((each) => onSegment(each, segmentOf(failure.address)));
  for (const check of [noOtherNode, deadPod, wholeSegment, takeover, edit, noReturnPath, unprotectedMove]) {
    const cause = check(failure, here);
    if (cause) return cause;
  }
  return undefined;
}

const within = ({ atMs, endedMs }: Failure, fromMs: number, toMs: number): boolean =>
  endedMs >= fromMs && atMs <= toMs;

const lasts = (each: Disturbance, failure: Failure): boolean =>
  within(failure, each.fromMs, each.toMs + recoveryMs(each, failure));

const isOfCandidate = ({ node = '' }: Disturbance, { candidates }: Target): boolean =>
  candidates.includes(node);

/** Gaps between BGP attempts double, so a session returns within as long as it was away, after the hold time. */
function recoveryMs(disturbance: Disturbance, { way }: Target): number {
  return way === 'by BGP' ? BOUND_MS.route + lastedMs(disturbance) : HEALING_MS;
}

/** When something that takes `boundMs` is due, if it can only go on while nothing holds it up. */
function dueMs(fromMs: number, boundMs: number, holdUps: readonly Disturbance[], target: Target): number {
  return holdUps.reduce((due, each) => {
    const overMs = each.toMs + (each.kind === 'api' ? BOUND_MS.staleView : recoveryMs(each, target));
    return each.fromMs <= due && overMs >= fromMs ? Math.max(due, overMs + boundMs) : due;
  }, fromMs + boundMs);
}

function keepsFromServing({ kind }: Disturbance, { way, service }: Target): boolean {
  if (kind === 'api server') return service === API_SERVER;
  if (kind === 'rules') return service !== API_SERVER;
  if (kind === 'gateway') return way !== 'on the link';
  if (kind === 'link' || kind === 'stall' || kind === 'reboot' || kind === 'crash') return true;
  return way === 'by BGP' && (kind === 'renumbering' || SPEAKER_AWAY.includes(kind));
}

function noOtherNode(failure: Failure, here: readonly Disturbance[]): string | undefined {
  const lasting = here.filter((each) => isOfCandidate(each, failure) && lasts(each, failure));
  const outage = lasting.findLast((each) => keepsFromServing(each, failure));
  const isOut = (node: string): boolean =>
    lasting.some(
      (each) => each.node === node && (keepsFromServing(each, failure) || SPEAKER_AWAY.includes(each.kind)),
    );
  return outage && failure.candidates.every(isOut)
    ? `${outage.fault}, with no other node to serve`
    : undefined;
}

/** The lab has no controller that would take a dead node's pods out of their Services. */
function deadPod(failure: Failure, here: readonly Disturbance[]): string | undefined {
  const reboot = here.findLast(
    ({ kind, node = '', fromMs, toMs }) =>
      kind === 'reboot' && failure.pods.includes(node) && within(failure, fromMs, toMs),
  );
  return reboot && `${reboot.fault}, of a pod's node`;
}

function wholeSegment(failure: Failure, here: readonly Disturbance[]): string | undefined {
  const kinds = ['segment', 'loss', ...(failure.way === 'by BGP' ? ['router'] : [])];
  // A link loses frames while it is plugged into the delay line, and out of it.
  const isReplugged = ({ kind, fromMs, toMs }: Disturbance): boolean =>
    kind === 'delay' && (within(failure, fromMs, fromMs + 1000) || within(failure, toMs - 1000, toMs));
  return here.findLast((each) => isReplugged(each) || (kinds.includes(each.kind) && lasts(each, failure)))
    ?.fault;
}

function takeover(failure: Failure, here: readonly Disturbance[]): string | undefined {
  return here.findLast((each) => {
    if (!isOfCandidate(each, failure) || !keepsFromServing(each, failure)) return false;
    const boundMs = takeoverMs(each, failure);
    if (boundMs === undefined) return false;
    const holdUps = here.filter((other) => other !== each && holdsUp(other, each));
    const endMs = each.toMs + (each.kind === 'renumbering' ? BOUND_MS.route : HEALING_MS);
    const takenMs = Math.min(dueMs(each.fromMs, boundMs, holdUps, failure), endMs);
    return within(failure, each.fromMs, takenMs) || within(failure, each.toMs, endMs);
  })?.fault;
}

/** How long the others may take to serve in the place of a node that cannot. Undefined if no request may fail. */
function takeoverMs({ kind }: Disturbance, { way, service }: Target): number | undefined {
  if (kind === 'rules') return BOUND_MS.notDelivering;
  if (kind === 'api server') return BOUND_MS.apiServer;
  if (kind === 'reboot') return service === API_SERVER ? BOUND_MS.apiServer : BOUND_MS.departure;
  if (way !== 'by BGP') return kind === 'gateway' ? BOUND_MS.gateway : BOUND_MS.failover;
  return kind === 'speaker' || kind === 'restart' || kind === 'renaming' ? undefined : BOUND_MS.route;
}

/** Any takeover needs the successor's speaker. Delivery probes also need the API server, and a whole segment. */
function holdsUp(other: Disturbance, outage: Disturbance): boolean {
  if (outage.kind === 'rules')
    return (
      harmsLan(other) ||
      [...SPEAKER_AWAY, 'api', 'release', 'drain', 'gateway', 'renumbering'].includes(other.kind)
    );
  if (outage.kind === 'gateway') return [...SPEAKER_AWAY, 'release'].includes(other.kind);
  return other.node !== outage.node && SPEAKER_AWAY.includes(other.kind);
}

function edit(failure: Failure, here: readonly Disturbance[]): string | undefined {
  const { editedMs } = failure;
  if (within(failure, editedMs, editedMs + BOUND_MS.edit)) return 'an edit';
  const holdUps = here.filter((each) => harmsLan(each) || HOLDS_UP_EDITS.includes(each.kind));
  const isHeldUp = within(failure, editedMs, dueMs(editedMs, BOUND_MS.edit, holdUps, failure));
  return isHeldUp ? 'an edit that a fault holds up' : undefined;
}

/** A released speaker has no host rules, so its node replies to routed clients by the LAN. */
function noReturnPath(failure: Failure, here: readonly Disturbance[]): string | undefined {
  if (segmentOf(failure.address) !== 'second' || failure.way !== 'by the gateway') return undefined;
  const release = here.findLast(
    (each) => each.kind === 'release' && isOfCandidate(each, failure) && lasts(each, failure),
  );
  return release && `${release.fault}, without a return path`;
}

/** Nor does its node pass on a connection that was under way when a drain moved the address there. */
function unprotectedMove(failure: Failure, here: readonly Disturbance[]): string | undefined {
  const during = (kind: Disturbance['kind']): Disturbance | undefined =>
    here.findLast(
      (each) => each.kind === kind && isOfCandidate(each, failure) && within(failure, each.fromMs, each.toMs),
    );
  const release = failure.error === 'ECONNRESET' && during('drain') ? during('release') : undefined;
  return release && `${release.fault}, in a move without host rules`;
}

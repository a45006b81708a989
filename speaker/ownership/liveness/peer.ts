// Is a peer alive? Its kernel and its speaker are judged apart, since a kernel forwards without a speaker.
// A kernel is judged by counting unanswered probes, never by the time since an answer.
import { BEAT, HOLD_DOWN, NEVER, PROBE, TICK } from '../timing.ts';
import { type BeatState, type LinkStatus, NO_STATUS } from '../wire/packets.ts';

/** Where a speaker said that it would be back. Without beats, a Lease's word may be about a restart long past. */
type Farewell = 'beat' | 'lease';

/** A run of unanswered rounds. One that is `suspect` still counts as alive, and one that is `sought` as unknown. */
interface Suspect {
  readonly kind: 'suspect' | 'sought';
  readonly sinceMs: number;
  readonly misses: number;
  readonly firstMissMs: number;
  /** The misses at which a witness was first and last heard. */
  readonly witnessed: { readonly first: number; readonly last: number } | undefined;
  /** ARP is answered though echo is not: a firewall has come up, or the fabric answers for a dead host. */
  readonly doubtful: boolean;
}

export type Kernel =
  | { readonly kind: 'unknown'; readonly sinceMs: number }
  | { readonly kind: 'alive'; readonly sinceMs: number }
  | Suspect
  /** Silent while a witness answered. `certain`: we had reason to think ourselves on the clients' side. */
  | { readonly kind: 'dead'; readonly sinceMs: number; readonly certain: boolean }
  /** Silent like everyone else, so the fault may be ours. */
  | { readonly kind: 'unreachable'; readonly sinceMs: number };

export interface Speaker {
  readonly kind: 'unknown' | 'starting' | 'live' | 'silent';
  /** When it last became live, or ceased to be. Its grace counts from then. */
  readonly sinceMs: number;
  readonly heardMs: number;
  readonly farewell: Farewell | undefined;
  /** Of the boot in which it was last live. */
  readonly bootId: string;
}

export interface PeerState {
  readonly kernel: Kernel;
  readonly speaker: Speaker;
  /** Whether its messages arrive, or did until its speaker stopped. Some networks carry only IP and ARP. */
  readonly beats: boolean;
  readonly answeredMs: number;
  /** Since it last answered us, only others have heard it. */
  readonly vouchedFor: boolean;
  /** Since it last answered us, another speaker has missed it too. */
  readonly accused: boolean;
  readonly status: LinkStatus;
  readonly gatewayLostMs: number;
  /** The longest recent run of misses that it came back from. */
  readonly stall: { readonly misses: number; readonly atMs: number };
  readonly deaths: { readonly count: number; readonly atMs: number };
}

/** A round of probes went unanswered. */
interface Miss {
  readonly kind: 'miss';
  /** Another host answered during it. */
  readonly witnessed: boolean;
  readonly echoes: boolean;
  readonly timeoutMs: number;
  readonly stableMs: number;
  /** Whether another speaker is there to vouch for it, or to miss it too. */
  hasSecondOpinion(): boolean;
  onClientSideSince(sinceMs: number): boolean;
}

export type PeerEvent =
  | Miss
  | { readonly kind: 'answer'; readonly echoes: boolean }
  /** It answered ARP or NDP, which proves nothing of a node that is known to echo. */
  | { readonly kind: 'weak-answer' }
  /** It answers another node, so the fault lies between the two of us and its clients are served. */
  | { readonly kind: 'vouch' }
  | { readonly kind: 'alarm' }
  | { readonly kind: 'status'; readonly status: LinkStatus }
  /** It has done what only a live node does, or it is we who were deaf. */
  | { readonly kind: 'acquit' }
  | { readonly kind: 'probing-stopped' }
  | { readonly kind: 'beat'; readonly state: BeatState; readonly bootId: string }
  /** It goes on counting after the Lease has changed, which a new speaker writes before its first beat. */
  | { readonly kind: 'lease-said-restarting' }
  | { readonly kind: 'calls-unanswered' }
  | { readonly kind: 'our-link-up' }
  | { readonly kind: 'messages'; readonly arrive: boolean };

/** A stall widens the timeout to this many times its length. */
const WIDENING = 3;
const SPEAKER_AFTER = { starting: 'starting', ready: 'live', restarting: 'silent' } as const;

export function unknownPeer(bootId: string, nowMs: number): PeerState {
  return {
    kernel: { kind: 'unknown', sinceMs: 0 },
    speaker: { kind: 'unknown', sinceMs: nowMs, heardMs: nowMs, farewell: undefined, bootId },
    beats: false,
    answeredMs: NEVER,
    vouchedFor: false,
    accused: false,
    status: NO_STATUS,
    gatewayLostMs: NEVER,
    stall: { misses: 0, atMs: 0 },
    deaths: { count: 0, atMs: NEVER },
  };
}

export function step(peer: PeerState, event: PeerEvent, nowMs: number): PeerState {
  const { kernel, speaker } = peer;
  switch (event.kind) {
    case 'miss':
      return isGone(peer) ? peer : onMiss(peer, event, nowMs);
    case 'answer': {
      // A silence in which witnesses answered is one that could have led to a false verdict.
      const stalled =
        kernel.kind === 'suspect' &&
        kernel.witnessed &&
        event.echoes &&
        kernel.misses > recentStall(peer, nowMs);
      const stall = stalled ? { misses: kernel.misses, atMs: nowMs } : peer.stall;
      return { ...alive(peer, nowMs), stall, answeredMs: nowMs, vouchedFor: false, accused: false };
    }
    case 'weak-answer':
      return kernel.kind === 'suspect' ? { ...peer, kernel: { ...kernel, doubtful: true } } : peer;
    case 'vouch':
      return missesOf(peer) > 0 ? { ...endRun(peer), vouchedFor: true } : peer;
    case 'alarm':
      return { ...peer, accused: true };
    case 'status':
      return {
        ...peer,
        status: event.status,
        gatewayLostMs: hasLostGateway(peer) ? nowMs : peer.gatewayLostMs,
      };
    case 'probing-stopped':
      return endRun(peer);
    case 'acquit':
      if (!isGone(peer)) return peer;
      return peer.answeredMs === NEVER
        ? { ...peer, kernel: { kind: 'unknown', sinceMs: nowMs } }
        : alive(peer, nowMs);
    case 'beat': {
      const { state } = event;
      const farewell = ({ starting: speaker.farewell, ready: undefined, restarting: 'beat' } as const)[state];
      const bootId = state === 'ready' ? event.bootId : speaker.bootId;
      return {
        ...peer,
        speaker: { ...become(speaker, SPEAKER_AFTER[state], nowMs), heardMs: nowMs, farewell, bootId },
      };
    }
    case 'lease-said-restarting':
      return speaker.kind === 'live' || speaker.farewell
        ? peer
        : { ...peer, speaker: { ...speaker, farewell: 'lease' } };
    case 'calls-unanswered':
      return { ...peer, speaker: become(speaker, 'silent', nowMs) };
    case 'our-link-up':
      return restartGrace(peer, nowMs);
    case 'messages':
      return peer.beats === event.arrive ? peer : { ...peer, beats: event.arrive };
  }
}

function onMiss(peer: PeerState, miss: Miss, nowMs: number): PeerState {
  const suspect = countMiss(peer.kernel, miss, nowMs);
  const { misses, firstMissMs, witnessed, doubtful } = suspect;
  const needed = suspect.kind === 'sought' ? PROBE.seekingRounds : missesNeeded(peer, miss, nowMs);
  if (misses < needed) return { ...peer, kernel: suspect };

  // One witness early and one late: our own link neither came back just now, nor has just failed.
  const half = Math.floor(needed / 2);
  const isWitnessed = witnessed && misses - witnessed.first >= half && misses - witnessed.last <= half;
  const isPatient = nowMs - firstMissMs >= PROBE.patienceMs;
  if (suspect.kind === 'sought')
    return isWitnessed ? { ...peer, kernel: { kind: 'dead', sinceMs: nowMs, certain: false } } : endRun(peer);
  // The fault may lie between the two of us, and the speaker that would say so may be slow.
  const isSeconded = peer.accused || nowMs - firstMissMs >= PROBE.widestMs || !miss.hasSecondOpinion();
  if (isWitnessed && isSeconded && (isPatient || !doubtful)) {
    const isAgain = nowMs - peer.deaths.atMs <= HOLD_DOWN.forgottenAfter * miss.stableMs;
    return {
      ...peer,
      kernel: { kind: 'dead', sinceMs: nowMs, certain: miss.onClientSideSince(firstMissMs) },
      deaths: { count: isAgain ? peer.deaths.count + 1 : 1, atMs: nowMs },
    };
  }
  return { ...peer, kernel: isPatient ? { kind: 'unreachable', sinceMs: nowMs } : suspect };
}

function countMiss(kernel: Kernel, { witnessed }: Miss, nowMs: number): Suspect {
  // What was heard in the first round may have been sent before the fault.
  if (!('misses' in kernel))
    return {
      kind: kernel.kind === 'unknown' ? 'sought' : 'suspect',
      sinceMs: kernel.sinceMs,
      misses: 1,
      firstMissMs: nowMs,
      witnessed: undefined,
      doubtful: false,
    };
  const misses = kernel.misses + 1;
  if (!witnessed) return { ...kernel, misses };
  return { ...kernel, misses, witnessed: { first: kernel.witnessed?.first ?? misses, last: misses } };
}

function missesNeeded(peer: PeerState, { echoes, timeoutMs }: Miss, nowMs: number): number {
  if (!echoes) return Math.max(PROBE.arpRounds, Math.ceil(timeoutMs / PROBE.arpRoundMs));
  const widest = PROBE.widestMs / TICK.fastMs;
  // Every run of misses then ends only by a vouch, and one that is late must not condemn the peer.
  const widened = peer.vouchedFor
    ? widest
    : Math.min(widest, Math.floor(WIDENING * recentStall(peer, nowMs)));
  return Math.max(widened, 1 + Math.ceil((timeoutMs - PROBE.answerMs) / TICK.fastMs));
}

function recentStall({ stall }: PeerState, nowMs: number): number {
  return stall.misses * 2 ** ((stall.atMs - nowMs) / PROBE.wideningHalfLifeMs);
}

function endRun(peer: PeerState): PeerState {
  const { kernel } = peer;
  if (!('misses' in kernel)) return peer;
  return {
    ...peer,
    kernel: { kind: kernel.kind === 'sought' ? 'unknown' : 'alive', sinceMs: kernel.sinceMs },
  };
}

function alive(peer: PeerState, nowMs: number): PeerState {
  if (verdictOf(peer) === 'alive') return endRun(peer);
  return { ...restartGrace(peer, nowMs), kernel: { kind: 'alive', sinceMs: nowMs } };
}

/** The speaker's silence so far may have been our own deafness. */
function restartGrace(peer: PeerState, nowMs: number): PeerState {
  return { ...peer, speaker: { ...peer.speaker, sinceMs: nowMs } };
}

function become(speaker: Speaker, kind: Speaker['kind'], nowMs: number): Speaker {
  if (kind === speaker.kind) return speaker;
  const isStillAway = speaker.kind !== 'live' && speaker.kind !== 'unknown' && kind !== 'live';
  return { ...speaker, kind, sinceMs: isStillAway ? speaker.sinceMs : nowMs };
}

export type Verdict = Exclude<Kernel['kind'], Suspect['kind']>;

export function verdictOf({ kernel }: PeerState): Verdict {
  if (kernel.kind === 'sought') return 'unknown';
  return kernel.kind === 'suspect' ? 'alive' : kernel.kind;
}

export function missesOf({ kernel }: PeerState): number {
  return 'misses' in kernel ? kernel.misses : 0;
}

export function isGone({ kernel }: PeerState): boolean {
  return kernel.kind === 'dead' || kernel.kind === 'unreachable';
}

/** Both its kernel and its speaker answer. */
export function isHealthy(peer: PeerState): boolean {
  return peer.speaker.kind === 'live' && !isGone(peer);
}

/** Known not to be taking addresses. Without beats, only its Lease could say that of its speaker. */
export function isAbsent(peer: PeerState): boolean {
  return isGone(peer) || (peer.beats && peer.speaker.kind === 'silent');
}

export function hasLostGateway({ status }: PeerState): boolean {
  return status.gateways[4] === 'lost' || status.gateways[6] === 'lost';
}

/** Its beats have ceased, though its kernel has gone on answering. */
export function lostBeats(peer: PeerState): boolean {
  const quietMs = peer.answeredMs - Math.max(peer.speaker.sinceMs, peer.speaker.heardMs);
  return isAbsent(peer) && !isGone(peer) && quietMs >= BEAT.blockedMs;
}

/** When it will have been healthy for long enough to be preferred. */
export function stableAtMs({ kernel, speaker, deaths, gatewayLostMs }: PeerState, stableMs: number): number {
  const doublings = Math.min(HOLD_DOWN.maxDoublings, Math.max(0, deaths.count - 1));
  return Math.max(speaker.sinceMs, kernel.sinceMs, gatewayLostMs) + stableMs * 2 ** doublings;
}

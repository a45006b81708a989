// One BFD session in asynchronous mode (RFC 5880 §6.8). No I/O: it is told the time and the jitter.
import { type ControlPacket, DIAGNOSTIC, type State } from './codec.ts';

export interface Settings {
  readonly transmitUs: number;
  readonly receiveUs: number;
  /** How fast the peer may send echoes through this node; zero forbids them. */
  readonly echoReceiveUs: number;
  readonly detectMultiplier: number;
  readonly passive: boolean;
}

interface Intervals {
  readonly transmitUs: number;
  readonly receiveUs: number;
}

/** Why the session last left Up. */
export type Loss =
  | { readonly kind: 'timeout'; readonly detectionMs: number }
  | { readonly kind: 'echo-failed' }
  | { readonly kind: 'peer-down'; readonly diagnostic: number }
  | { readonly kind: 'peer-admin-down' };

export interface Session {
  readonly discriminator: number;
  readonly settings: Settings;
  readonly state: State;
  readonly diagnostic: number;
  /** What our packets say. */
  readonly advertised: Intervals;
  /** What our timers use. During a Poll Sequence it is the safer of old and new (§6.8.3). */
  readonly inForce: Intervals;
  /** `ended` lasts until a packet without Final, so that a late Final cannot end the next sequence. */
  readonly poll: 'none' | 'running' | 'ended';
  /** The peer's last packet, until a Detection Time has passed without another. */
  readonly remote: ControlPacket | undefined;
  readonly heardAtMs: number;
  readonly sentAtMs: number;
  /** In [0, 1); drawn anew for each gap between packets. */
  readonly jitter: number;
  readonly loss: Loss | undefined;
  /** In AdminDown: how many more times to say so, and how far apart. */
  readonly farewell: { readonly left: number; readonly gapMs: number };
}

export interface Now {
  readonly nowMs: number;
  readonly jitter: number;
}

export interface Step {
  readonly next: Session;
  readonly send: readonly ControlPacket[];
}

/** §6.8.3: no faster while the session is not Up. */
const SLOW_TRANSMIT_US = 1_000_000;
const FAREWELL_REPEATS = 2;
const MAX_FAREWELL_GAP_MS = 300;

export function newSession(discriminator: number, settings: Settings): Session {
  const intervals = wantedIntervals('Down', settings);
  return {
    discriminator,
    settings,
    state: 'Down',
    diagnostic: DIAGNOSTIC.none,
    advertised: intervals,
    inForce: intervals,
    poll: 'none',
    remote: undefined,
    heardAtMs: Number.NEGATIVE_INFINITY,
    sentAtMs: Number.NEGATIVE_INFINITY,
    jitter: 0,
    loss: undefined,
    farewell: { left: 0, gapMs: 0 },
  };
}

/** §6.8.6, for a packet that has passed the checks and belongs to this session. */
export function onPacket(session: Session, packet: ControlPacket, now: Now): Step {
  if (session.state === 'AdminDown') {
    const understood = packet.state === 'Down' || packet.state === 'AdminDown';
    return quiet(understood ? { ...session, farewell: { left: 0, gapMs: 0 } } : session);
  }
  const heard = advancePoll({ ...session, remote: packet, heardAtMs: now.nowMs }, packet.final);
  const next = negotiate(transition(heard, packet));
  // The Final tells any new state too, and §6.5 allows no extra packet for a Poll of our own.
  if (packet.poll) return { next, send: [{ ...controlPacket(next), poll: false, final: true }] };
  return next.state === session.state ? quiet(next) : transmit(next, now);
}

/** The caller reads the clock, then drains its socket, then calls this: a pause must not look like silence. */
export function onTimer(session: Session, now: Now): Step {
  if (now.nowMs >= detectAtMs(session)) {
    const forgotten = { ...session, remote: undefined };
    if (session.state === 'Down') return quiet(forgotten);
    const loss = { kind: 'timeout', detectionMs: detectionTimeMs(session) } as const;
    return transmit(negotiate(goDown(forgotten, DIAGNOSTIC.detectionTimeExpired, loss)), now);
  }
  if (now.nowMs < transmitAtMs(session)) return quiet(session);
  if (session.state !== 'AdminDown') return transmit(session, now);
  return transmit({ ...session, farewell: { ...session.farewell, left: session.farewell.left - 1 } }, now);
}

export function onSettings(session: Session, settings: Settings): Step {
  const next = negotiate({ ...session, settings });
  // §6.6: a peer in Demand mode learns of a change only from a Poll Sequence.
  const isNews =
    settings.detectMultiplier !== session.settings.detectMultiplier ||
    settings.echoReceiveUs !== session.settings.echoReceiveUs;
  return quiet(isNews && isPeerOnDemand(next) ? { ...next, poll: 'running' } : next);
}

/** §6.8.5. */
export function onEchoFailed(session: Session, now: Now): Step {
  if (session.state !== 'Up') return quiet(session);
  return transmit(negotiate(goDown(session, DIAGNOSTIC.echoFailed, { kind: 'echo-failed' })), now);
}

/** §6.8.16. A peer that missed it would take our silence for a failure, so it is repeated until answered. */
export function onAdminDown(session: Session, now: Now): Step {
  const farewell = {
    left: session.state === 'Up' || session.state === 'Init' ? FAREWELL_REPEATS : 0,
    gapMs: Math.min(transmitIntervalMs(session), MAX_FAREWELL_GAP_MS),
  };
  const diagnostic = DIAGNOSTIC.administrativelyDown;
  return transmit(negotiate({ ...session, state: 'AdminDown', diagnostic, farewell }), now);
}

export function hasEnded(session: Session): boolean {
  return session.state === 'AdminDown' && session.farewell.left === 0;
}

/** When `onTimer` is next needed. */
export function deadlineMs(session: Session): number {
  return Math.min(detectAtMs(session), transmitAtMs(session));
}

/** §6.8.4. */
export function detectionTimeMs({ remote, inForce }: Session): number {
  if (remote === undefined) return Number.POSITIVE_INFINITY;
  return (remote.detectMultiplier * Math.max(inForce.receiveUs, remote.desiredMinTxUs)) / 1000;
}

/** 75 to 90% of the interval, which §6.8.7 allows for any multiplier and which leaves room for a late timer. */
export function jittered(intervalMs: number, jitter: number): number {
  return intervalMs * (0.75 + 0.15 * jitter);
}

function detectAtMs(session: Session): number {
  if (session.remote === undefined || session.state === 'AdminDown') return Number.POSITIVE_INFINITY;
  return session.heardAtMs + detectionTimeMs(session);
}

function transmitIntervalMs({ inForce, remote }: Session): number {
  return Math.max(inForce.transmitUs, remote?.requiredMinRxUs ?? 0) / 1000;
}

/** §6.8.7. Derived, not stored, so that a shorter interval takes effect at once. */
function transmitAtMs(session: Session): number {
  const { state, remote, farewell, sentAtMs } = session;
  if (state === 'AdminDown') return farewell.left > 0 ? sentAtMs + farewell.gapMs : Number.POSITIVE_INFINITY;
  const onDemand = isPeerOnDemand(session) && session.poll !== 'running';
  if (mustWaitForPeer(session) || remote?.requiredMinRxUs === 0 || onDemand) return Number.POSITIVE_INFINITY;
  return sentAtMs + jittered(transmitIntervalMs(session), session.jitter);
}

function isPeerOnDemand({ state, remote }: Session): boolean {
  return state === 'Up' && remote?.state === 'Up' && remote.demand;
}

function mustWaitForPeer({ settings, remote }: Session): boolean {
  return settings.passive && remote === undefined;
}

function transition(session: Session, { state: remoteState, diagnostic }: ControlPacket): Session {
  const up: Session = { ...session, state: 'Up', diagnostic: DIAGNOSTIC.none, loss: undefined };
  const signaled = (loss: Loss): Session => goDown(session, DIAGNOSTIC.neighborSignaledDown, loss);
  switch (remoteState) {
    case 'AdminDown':
      return session.state === 'Down' ? session : signaled({ kind: 'peer-admin-down' });
    case 'Down':
      return session.state === 'Up'
        ? signaled({ kind: 'peer-down', diagnostic })
        : { ...session, state: 'Init' };
    case 'Init':
      return up;
    case 'Up':
      return session.state === 'Init' ? up : session;
  }
}

function goDown(session: Session, diagnostic: number, loss: Loss): Session {
  return { ...session, state: 'Down', diagnostic, loss: session.state === 'Up' ? loss : session.loss };
}

function advancePoll(session: Session, final: boolean): Session {
  if (session.poll === 'running' && final) return { ...session, poll: 'ended', inForce: session.advertised };
  return session.poll === 'ended' && !final ? { ...session, poll: 'none' } : session;
}

/** Moves the intervals towards the settings: at once while not Up, else by one Poll Sequence at a time. */
function negotiate(session: Session): Session {
  const wanted = wantedIntervals(session.state, session.settings);
  if (session.state !== 'Up') return { ...session, advertised: wanted, inForce: wanted, poll: 'none' };
  const { advertised, inForce } = session;
  const unchanged = wanted.transmitUs === advertised.transmitUs && wanted.receiveUs === advertised.receiveUs;
  if (unchanged || session.poll !== 'none') return session;
  return {
    ...session,
    poll: 'running',
    advertised: wanted,
    inForce: {
      transmitUs: Math.min(inForce.transmitUs, wanted.transmitUs),
      receiveUs: Math.max(inForce.receiveUs, wanted.receiveUs),
    },
  };
}

function wantedIntervals(state: State, { transmitUs, receiveUs }: Settings): Intervals {
  return { transmitUs: state === 'Up' ? transmitUs : Math.max(transmitUs, SLOW_TRANSMIT_US), receiveUs };
}

function transmit(session: Session, { nowMs, jitter }: Now): Step {
  if (mustWaitForPeer(session)) return quiet(session);
  return { next: { ...session, sentAtMs: nowMs, jitter }, send: [controlPacket(session)] };
}

function quiet(next: Session): Step {
  return { next, send: [] };
}

function controlPacket(session: Session): ControlPacket {
  return {
    state: session.state,
    diagnostic: session.diagnostic,
    poll: session.poll === 'running',
    final: false,
    demand: false,
    authenticated: false,
    // The peer names our discriminator for one more Detection Time, during which a passive successor
    // of this session could not hear it. So the last packets make that time short.
    detectMultiplier: session.state === 'AdminDown' ? 1 : session.settings.detectMultiplier,
    myDiscriminator: session.discriminator,
    yourDiscriminator: session.remote?.myDiscriminator ?? 0,
    desiredMinTxUs: session.advertised.transmitUs,
    requiredMinRxUs: session.advertised.receiveUs,
    requiredMinEchoRxUs: session.settings.echoReceiveUs,
  };
}

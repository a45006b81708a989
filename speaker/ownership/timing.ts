// Every duration of layer 2, in milliseconds, with what it depends on.
import { LATECOMERS_MS } from '../engines.ts';

/** What flags set. */
export interface Settings {
  /** How long a node may leave probes unanswered. */
  readonly timeoutMs: number;
  /** The same where a bond or Wi-Fi is at either end. */
  readonly bondTimeoutMs: number;
  /** The same where a VM's network card is. */
  readonly vmTimeoutMs: number;
  /** How long after its last answer a node that is taken for dead is still probed as an owner is. */
  readonly returnMs: number;
  /** How long a node whose kernel answers keeps its addresses without a speaker. */
  readonly graceMs: number;
  /** The same after the speaker said that it would be back. */
  readonly restartGraceMs: number;
  /** How long a preferred node must be healthy before it is given anything. */
  readonly stableMs: number;
  /** How long a speaker listens, after its start or its link's, before it claims. */
  readonly startWaitMs: number;
  readonly refreshMs: number;
  /** Packets a second while addresses move or are new. */
  readonly burstRate: number;
  /** Packets a second otherwise. */
  readonly restRate: number;
  readonly arpInspection: boolean;
  /** Whether to answer for an owner whose speaker is silent. */
  readonly standIn: boolean;
}

export const NEVER = Number.NEGATIVE_INFINITY;
export const FOREVER = Number.POSITIVE_INFINITY;

export const TICK = {
  /** The pace of all work that is in a hurry, and so the grain of every other duration. */
  fastMs: 10,
  /** The pace of all else. */
  slowMs: 100,
  /** The pace while layer 2 has no address and uses no link, as with BGP alone. */
  idleMs: 1000,
  /** A tick that is later than this was paused, and the excess does not count as time. */
  maxLatenessMs: 40,
  /** Timers fire this much early or late. */
  slackMs: 2,
  /** News of peers comes in gusts. Addresses that wait are looked at once for a whole gust. */
  peerNewsMs: 200,
  findingsMs: 1000,
  /** Between two looks at all peers' links, for each of them. Well under `BEAT.perNodeMs`. */
  censusPerPeerMs: 1,
};

/** A failover takes up to `ownerMs` until the first miss, and then the timeout. */
export const PROBE = {
  /** Half of it adds to the average outage, and a speaker's CPU at rest goes by it. */
  ownerMs: 50,
  /** How long the first round is given. After a miss, rounds follow at the fast tick. */
  answerMs: 20,
  /** For owners that do not echo, are gone, or are reached only by others. */
  slowOwnerMs: 250,
  /** For nodes that own nothing. They are probed only to have witnesses and proven kinds at hand. */
  bystanderMs: 1000,
  /** Without echo, rounds are this far apart: ARP has to stay under the limits of switches. */
  arpRoundMs: 150,
  arpRounds: 6,
  /** How long a verdict waits when the evidence is doubtful. Longer than all the ARP rounds. */
  patienceMs: 1000,
  /** For a peer that has never been heard, though it should be on our segment. A little more than `patienceMs`. */
  seekingRounds: 8,
  /** A snapshot, a live migration or a hypervisor's bond silences a VM for up to 800 ms. */
  vmTimeoutMs: 1000,
  /** Host rules keep a silent node's connections for a little over 1 s. Its next beat could come too late. */
  returnMs: 1500,
  /** A bad link widens the timeout to this at most, and the extra fades. So does a late second opinion. */
  widestMs: 600,
  wideningHalfLifeMs: 30_000,
  /** Kinds of probe that were never answered are tried again, at a gap that doubles from one to the other. */
  firstTrialMs: 250,
  lastTrialMs: 5000,
};

/**
 * A lost gateway moves an address after a poll at rest, `lostAfter` urgent polls of the owner's and `reachedAfter`
 * of its successor's: about 2.3 s. Polls slow down in a large cluster, to spare the router.
 */
export const GATEWAY = {
  /** How often it is asked for its MAC: while it is needed as a witness, while unknown, and once known. */
  witnessMs: 40,
  unknownMs: 5000,
  knownMs: 60_000,
  atRest: { minMs: 450, perNodeMs: 10 },
  urgent: { minMs: 190, perNodeMs: 4 },
  lost: { minMs: 1000, perNodeMs: 4 },
  lostAfter: 6,
  /** By now every peer has either reached it, or missed it too. */
  slowAfter: 15,
  /** When it returns for all, the owner must notice first: so more than one poll, and after a miss, two slow ones. */
  reachedAfter: 3,
  recoveryMs: 2500,
};

/** A crashed speaker counts as silent after a beat, `overdueMs` and all the hails: about 1 s. */
export const BEAT = {
  minMs: 400,
  /** All speakers on a link together send at most 200 a second. */
  perNodeMs: 5,
  overdueMs: 200,
  hails: { gapMs: 90, count: 5 },
  /** In place of hails, where only ARP and NDP pass. */
  asks: { gapMs: 400, count: 3 },
  /** Several beats: those of a peer that has just come back into reach would have arrived. */
  blockedMs: 2000,
};

/** The check for a foreign host. Three questions as in RFC 5227 §2.1.1, on a LAN's time scale, and a wait. */
const QUERY_GAPS_MS = [0, 40, 40, 60];
const CHECK_MS = QUERY_GAPS_MS.reduce((sum, ms) => sum + ms);

export const CONFLICT = {
  queryGapsMs: QUERY_GAPS_MS,
  /** A check that the rate cap holds back longer than this finishes after the claim. */
  deadlineMs: 2 * CHECK_MS,
  auditMs: 2500,
  recheckMs: 1000,
  /** RFC 5227 §2.4's DEFEND_INTERVAL. */
  defendMs: 10_000,
  /** How long a MAC stays known as a host's or as a proxy's. */
  verdictMs: 300_000,
};

/** Each claim and release is sent this often, since the next beat may be too late to stop a second claimant. */
export const CLAIM_GAPS_MS = [0, 40, 160];

/** Gratuitous ARP or NA, at 0, 0.02, 0.25, 1.1, 3 and 5 s. */
export const BURST_GAPS_MS = [0, 20, 230, 850, 1900, 2000];

export const SYNC = {
  pullMs: 150,
  /** How long a claim waits for inventories that are on their way. */
  inventoryMs: 3000,
  /** After it has listened, a speaker needs a check's deadline and a little more to resume what it owned. */
  resumeMs: CONFLICT.deadlineMs + 120,
  /** Where only ARP and NDP pass: two announcements this close together crossed, and neither is the later. */
  crossingMs: 1000,
  /** Ample time for a successor to notice our return, also if its kernel has to repeat a question. */
  returnMs: 3000,
};

/** What each better candidate is given, as in VRRP. */
export const TURN = {
  /** Longer than all copies of its claim take. */
  failoverMs: 300,
  /** Also how long an owner is given to make an offer. */
  plannedMs: 1000,
  /** One that sends no beats may be starting, and awaiting others. */
  withoutBeatsMs: LATECOMERS_MS,
  /** MetalLB's speaker is being replaced by ours. */
  otherSpeakerMs: 5000,
  /** An owner that was never heard, and whose Lease has expired. */
  unheardOwnerMs: 1000,
};

/** How long a claim waits for a service proxy. */
export const PROXY = {
  /** Our own, when no other candidate is fit either. It usually needs only moments. */
  nobodyFitMs: 2000,
  /** Our own, when another is fit. That one claims by itself, unless our view of it is stale. */
  someoneFitMs: 30_000,
  /** A better candidate's, for a new address. Shorter than `nobodyFitMs`. */
  betterNodeMs: 1500,
};

export const OFFER = { earlyMs: 150, early: 20, lateMs: 2000, perSuccessor: 4 };

export const PROBATION = {
  /** A provisional claim becomes firm after this long among witnesses, uncontested. Several beats. */
  durationMs: 2000,
  witnessMs: 500,
  /** A client's sign of life is a single packet, so it has to count for longer than the probation. */
  witnessCountsMs: 3000,
};

/** In units of `stableMs`. Each failure soon after another doubles a preferred node's wait. */
export const HOLD_DOWN = { maxDoublings: 3, forgottenAfter: 20 };

export const NOTICE = {
  /** Nothing is reported that a slow start would explain. */
  patienceMs: 5000,
  /** Waits that last this long go on the Lease, for `hailer explain`. */
  waitMs: 2000,
  /** Several audits. */
  kernelAnswersMs: 6 * CONFLICT.auditMs,
};

// When an owner forfeits its addresses.
import type { TakeCause } from './decision.ts';
import type { Neighbor } from './neighbor.ts';
import { beatIntervalMs } from './presence.ts';
import type { Station } from './station.ts';

const UNHEARD_OWNER_MS = 1000;

export interface Loss {
  readonly cause: TakeCause;
  readonly atMs: number;
  readonly firm: boolean;
}

/** The loss lies in the future while a grace runs. */
export function lossOf(owner: Neighbor, { settings }: Station): Loss | undefined {
  const { detector, peer, via, speakerSinceMs } = owner;
  if (!owner.heard) {
    const atMs = speakerSinceMs + UNHEARD_OWNER_MS;
    return owner.leaseAlive ? undefined : { cause: 'owner-dead', atMs, firm: false };
  }
  // What our own dead link hides from us is not lost.
  if (!via?.link.up) return undefined;
  if (detector.verdict === 'dead')
    return { cause: 'owner-dead', atMs: detector.verdictMs, firm: owner.deathIsCertain };
  if (detector.verdict === 'unreachable') {
    // While its beats still arrive, it is this node that is not heard.
    const atMs = Math.max(detector.verdictMs, owner.speakerHeardMs + 2 * beatIntervalMs(via));
    return { cause: 'owner-unreachable', atMs, firm: false };
  }
  if (owner.speaker !== 'silent') return undefined;
  const firm = detector.reachesKernel && detector.misses === 0;
  if (peer.bootId !== owner.bootId) return { cause: 'owner-rebooted', atMs: speakerSinceMs, firm };
  const isRestarting = (owner.saidRestarting || peer.restarting) && peer.nodeReady && !owner.departed;
  const graceMs = Math.max(settings.graceMs, isRestarting ? settings.restartGraceMs : 0);
  return { cause: 'speaker-dead', atMs: speakerSinceMs + graceMs, firm };
}

import type { Candidate } from '../../shared/plan/rank.ts';
import type { Directory } from './directory.ts';
import type { Entry, Ledger } from './ledger.ts';
import type { Neighbor } from './neighbor.ts';
import type { Segment } from './segment.ts';
import type { Station } from './station.ts';
import type { PlannedCause } from './succession.ts';

export type TakeCause =
  | PlannedCause
  | 'assigned'
  | 'resumed'
  | 'unowned'
  | 'owner-dead'
  | 'owner-unreachable'
  | 'owner-rebooted'
  | 'speaker-dead';

/** Until then, or until there is news of a neighbor. */
export interface Wait {
  readonly kind: 'wait';
  readonly untilMs: number;
  readonly neverHeard?: Candidate;
}

export type Decision =
  | { readonly kind: 'rest' }
  | Wait
  | { readonly kind: 'check'; readonly segment: Segment }
  | { readonly kind: 'take'; readonly segment: Segment; readonly cause: TakeCause; readonly firm: boolean }
  | { readonly kind: 'offer'; readonly to: Neighbor };

export interface View {
  readonly station: Station;
  readonly directory: Directory;
  readonly ledger: Ledger;
  /** Whether a foreign host answers for the address, or may. */
  hasStranger(entry: Entry): boolean;
}

export const REST: Decision = { kind: 'rest' };
export const FOR_NEWS = Number.POSITIVE_INFINITY;

export function wait(untilMs: number): Wait {
  return { kind: 'wait', untilMs };
}

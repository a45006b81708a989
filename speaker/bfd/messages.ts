// What the engine on the main thread and the driver in the worker say to each other.
import type { BfdProfile } from '../../shared/config/model.ts';
import type { BfdStatus, BfdTarget } from '../engines.ts';

export interface Counters {
  controlIn: number;
  controlOut: number;
  echoIn: number;
  echoOut: number;
  upEvents: number;
  downEvents: number;
}

export interface Statistics {
  readonly sessions: ReadonlyMap<number, Readonly<Counters>>;
  /** Packets dropped, by reason. */
  readonly drops: ReadonlyMap<string, number>;
}

export type ToDriver =
  | { readonly type: 'open'; readonly id: number; readonly target: BfdTarget }
  | { readonly type: 'profile'; readonly id: number; readonly profile: BfdProfile }
  | { readonly type: 'close'; readonly id: number }
  | { readonly type: 'count' };

export type FromDriver =
  | { readonly type: 'status'; readonly id: number; readonly status: BfdStatus }
  | { readonly type: 'closed'; readonly id: number }
  | { readonly type: 'counted'; readonly statistics: Statistics };

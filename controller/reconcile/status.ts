// What is written to a Service.
import { ALLOCATED_CONDITION, ANNOUNCED_CONDITION, POOL_ANNOTATION } from '../../shared/api/names.ts';
import type { Condition } from '../../shared/api/objects.ts';
import { SERVICES } from '../../shared/api/resources.ts';
import type { ServiceView } from '../../shared/api/service.ts';
import type { Target } from '../../shared/kube/client.ts';
import type { Allocation } from '../../shared/plan/allocation/decision.ts';
import { NO_ADDRESS, type Verdict } from '../../shared/plan/announcement.ts';

/** A condition without its type and time. */
export interface Statement {
  readonly status: 'True' | 'False';
  readonly reason: string;
  readonly message: string;
}

/** For each part: a value sets it, null removes it, and undefined leaves it alone. */
export interface StatusChange {
  readonly addresses?: readonly string[];
  readonly pool?: string | null;
  readonly allocated?: Statement | null;
  readonly announced?: Statement | null;
}

export function statusTarget({ namespace, name }: ServiceView): Target {
  return { resource: SERVICES, namespace, name, subresource: 'status' };
}

export function conditionOf({ conditions }: ServiceView, type: string): Condition | undefined {
  return conditions.find((condition) => condition.type === type);
}

/** Warnings are part of the message, since Events expire within the hour. */
export function allocatedStatement({ allocated, reason, message, warnings }: Allocation): Statement {
  return {
    status: allocated ? 'True' : 'False',
    reason,
    message: [message, ...warnings.map((warning) => warning.message)].join(' '),
  };
}

export function announcedStatement({ announced, reason, message }: Verdict): Statement {
  return { status: announced ? 'True' : 'False', reason, message };
}

/** Undefined if the Service already says it. */
export function news(service: ServiceView, type: string, wanted: Statement): Statement | undefined {
  const current = conditionOf(service, type);
  const same =
    current?.status === wanted.status &&
    current.reason === wanted.reason &&
    current.message === wanted.message;
  return same ? undefined : wanted;
}

/** The pool of its first address, if the annotation does not say so yet. */
export function poolNews(service: ServiceView, { addresses, grants }: Allocation): string | null | undefined {
  const wanted = addresses.length === 0 ? null : grants[0]?.pool?.name;
  return wanted === (service.recordedPool ?? null) ? undefined : wanted;
}

/** A change of addresses carries everything that follows from it, so that it takes one write. */
export function addressChange(service: ServiceView, allocation: Allocation): StatusChange {
  const { addresses } = allocation;
  let announced: Statement | null | undefined;
  if (!service.ours) announced = null;
  else if (addresses.length === 0) announced = announcedStatement(NO_ADDRESS);
  // What it said was about other addresses. It stays away until the new ones have had time to be announced.
  else if (!addresses.some((address) => service.addresses.includes(address))) announced = null;
  return {
    addresses,
    pool: poolNews(service, allocation),
    allocated: service.ours ? allocatedStatement(allocation) : null,
    announced,
  };
}

/**
 * A strategic merge patch that applies to this version of the Service only, and leaves other writers'
 * conditions alone. `restamp` renews the transition time, so that the patch changes something.
 */
export function statusPatch(
  service: ServiceView,
  change: StatusChange,
  wallClockMs: number,
  restamp = false,
): object {
  const now = new Date(wallClockMs).toISOString().replace(/\.\d+/, '');
  const entry = (type: string, statement: Statement | null | undefined): object[] => {
    const current = conditionOf(service, type);
    if (!statement) return statement === null && current ? [{ type, $patch: 'delete' }] : [];
    const lasts = current?.status === statement.status && !restamp;
    return [{ type, ...statement, lastTransitionTime: lasts ? current.lastTransitionTime : now }];
  };
  const conditions = [
    ...entry(ALLOCATED_CONDITION, change.allocated),
    ...entry(ANNOUNCED_CONDITION, change.announced),
  ];
  const { addresses, pool } = change;
  return {
    metadata: {
      uid: service.uid,
      resourceVersion: service.resourceVersion,
      ...(pool !== undefined && { annotations: { [POOL_ANNOTATION]: pool } }),
    },
    status: {
      ...(addresses && {
        loadBalancer: { ingress: addresses.length > 0 ? addresses.map((ip) => ({ ip })) : null },
      }),
      ...(conditions.length > 0 && { conditions }),
    },
  };
}

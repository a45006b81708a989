// The Service that is being explained, with the details that the daemons have no use for.
import { belongsTo, endpointsIn, endpointUse, viewSlice } from '../../shared/api/endpoints.ts';
import { type RawService, type ServiceView, viewService } from '../../shared/api/service.ts';
import { familyOf, parseIp } from '../../shared/net/ip.ts';
import { compareText } from '../../shared/runtime/words.ts';
import { groupBy } from '../diagnosis/finding.ts';
import type { Assessment, Situation } from '../diagnosis/situation.ts';

export interface Pod {
  readonly name: string | null;
  readonly address: string;
  readonly node: string | null;
  readonly state: 'ready' | 'terminating' | 'unready';
  /** Whether traffic is sent to it. */
  readonly usable: boolean;
}

export interface Target {
  readonly situation: Situation;
  readonly service: ServiceView;
  readonly spec: NonNullable<RawService['spec']>;
  /** Undefined when it is not Hailer's to serve. */
  readonly assessment: Assessment | undefined;
  /** Undefined when its EndpointSlices may not be read. */
  readonly pods: readonly Pod[] | undefined;
}

/** A dual-stack pod is listed once, under the Service's first family. */
function podsOf({ slices, store }: Situation, { key, uid, families }: ServiceView): Pod[] {
  const { terminatingOnly } = store.endpointsOf(key);
  const all = slices
    .get(key)
    .filter((slice) => belongsTo(viewSlice(slice), uid))
    .flatMap(endpointsIn);
  const ofFirstFamily = all.filter(({ addresses }) => {
    const address = parseIp(addresses[0] ?? '');
    return address && familyOf(address) === families[0];
  });
  const pods = (ofFirstFamily.length > 0 ? ofFirstFamily : all).map((endpoint): Pod => {
    const { addresses, conditions, nodeName = null, targetRef } = endpoint;
    const use = endpointUse(endpoint);
    return {
      name: targetRef?.name ?? null,
      address: addresses[0] ?? '',
      node: nodeName,
      state: use ?? (conditions?.terminating ? 'terminating' : 'unready'),
      usable: use === (terminatingOnly ? 'terminating' : 'ready'),
    };
  });
  // An endpoint that moves between slices is in both for a while.
  return groupBy(pods, ({ node, name, address }) => `${node} ${name} ${address}`)
    .map((copies) => copies.find(({ usable }) => usable) ?? copies[0])
    .sort((a, b) => compareText(a.node ?? '', b.node ?? '') || compareText(a.address, b.address));
}

export function targetOf(situation: Situation, raw: RawService): Target {
  const service = viewService(raw, situation.hailer.lbClass);
  const hidden = situation.gaps.some(
    ({ resource, onlyIn }) => resource === 'endpointslices' && onlyIn !== service.namespace,
  );
  return {
    situation,
    service,
    spec: raw.spec ?? {},
    assessment: situation.assessments.find((each) => each.service.key === service.key),
    pods: hidden ? undefined : podsOf(situation, service),
  };
}

/** The nodes that have a usable pod. */
export function podNodesOf({ pods = [] }: Target): string[] {
  return [...new Set(pods.flatMap(({ node, usable }) => (usable && node ? node : [])))];
}

export function withPort(address: string, port: number | string): string {
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

import { isDeepStrictEqual } from 'node:util';
import { METALLB_PREFIX } from '../../api/names.ts';
import type { ServicePort, ServiceView } from '../../api/service.ts';
import type { Ip } from '../../net/ip.ts';
import type { Refusal } from './decision.ts';
import { sharingKeyOf, wantedAddresses } from './requests.ts';

export type Clash = 'foreign' | 'key' | 'port' | 'policy' | 'selector';

function commonPort(a: ServiceView, b: ServiceView): ServicePort | undefined {
  return a.ports.find((own) =>
    b.ports.some(({ port, protocol }) => port === own.port && protocol === own.protocol),
  );
}

/** Under Local, the pods decide which nodes may announce. */
function backendsOf({ local, selector }: ServiceView): object {
  return local ? selector : {};
}

/** Why two Services cannot both hold an address, or undefined if they can. */
export function clashBetween(a: ServiceView, b: ServiceView, address: Ip): Clash | undefined {
  if (!a.ours || !b.ours) return 'foreign';
  const key = sharingKeyOf(a);
  if (key === '' || key !== sharingKeyOf(b)) return 'key';
  if (commonPort(a, b)) return 'port';
  if ((!a.local && !b.local) || isDeepStrictEqual(backendsOf(a), backendsOf(b))) return undefined;
  if (a.local !== b.local) return 'policy';
  // Different pods narrow the nodes that can announce, so that happens only to those who ask for it.
  return [a, b].some((service) => wantedAddresses(service).includes(address)) ? undefined : 'selector';
}

/** Whether an edit left alone everything that `clashBetween` reads. */
export function sameSharingTerms(before: ServiceView, after: ServiceView): boolean {
  const terms = (service: ServiceView): unknown => [
    service.ours,
    sharingKeyOf(service),
    service.ports,
    service.local,
    backendsOf(service),
    wantedAddresses(service),
  ];
  return isDeepStrictEqual(terms(before), terms(after));
}

export function describeClash(service: ServiceView, holder: ServiceView, address: Ip): Refusal {
  const held = `${address} is held by Service ${holder.key}`;
  const conflict = (message: string): Refusal => ({
    reason: 'SharingConflict',
    message: `${held}, ${message}`,
  });
  switch (clashBetween(service, holder, address)) {
    case 'foreign':
      return {
        reason: 'AddressInUse',
        message: `${held}, which this Hailer does not manage. Request another address, or free that one.`,
      };
    case 'port': {
      const port = commonPort(service, holder);
      return conflict(
        `which also uses port ${port?.port}/${port?.protocol}. Services that share an address need different ports.`,
      );
    }
    case 'policy':
      return conflict(
        `whose externalTrafficPolicy is ${holder.local ? 'Local' : 'Cluster'}. Give both Services the same policy.`,
      );
    case 'selector':
      return conflict(
        `which selects other pods under externalTrafficPolicy Local. Request the address in ${METALLB_PREFIX}loadBalancerIPs, or give both Services the same selector.`,
      );
    default:
      return {
        reason: sharingKeyOf(service) === '' ? 'AddressInUse' : 'SharingConflict',
        message: `${held}. Request another address, or give both Services the same ${METALLB_PREFIX}allow-shared-ip value to share it.`,
      };
  }
}

// Short ways to write Services and pools for tests of the allocator and the controller.
import { type ServiceView, viewService } from '../../shared/api/service.ts';
import { NOTHING_ACCEPTED } from '../../shared/config/accepted.ts';
import { viewConfigObject } from '../../shared/config/object.ts';
import { resolveConfig } from '../../shared/config/resolve.ts';

export const NAMESPACE = 'metallb-system';

export interface ServiceSketch extends Partial<Omit<ServiceView, 'ports' | 'addresses'>> {
  /** In its status. */
  readonly has?: readonly string[];
  /** The annotation loadBalancerIPs. */
  readonly wants?: string;
  readonly pool?: string;
  readonly share?: string;
  readonly ports?: readonly number[];
}

export const PREFER = { families: [4, 6], ipFamilyPolicy: 'PreferDualStack' } as const;
export const REQUIRE = { families: [4, 6], ipFamilyPolicy: 'RequireDualStack' } as const;

export function serviceView(name: string, sketch: ServiceSketch = {}): ServiceView {
  const { has = [], wants, pool, share, ports = [80], namespace = 'default', annotations, ...rest } = sketch;
  const requests = { loadBalancerIPs: wants, 'address-pool': pool, 'allow-shared-ip': share };
  const given = Object.entries(requests).flatMap(([key, value]) =>
    value === undefined ? [] : [[`metallb.io/${key}`, value]],
  );
  const raw = {
    metadata: {
      name,
      namespace,
      uid: `uid-${name}`,
      resourceVersion: '1',
      annotations: { ...Object.fromEntries(given), ...annotations },
    },
    spec: { type: 'LoadBalancer', clusterIP: '10.96.0.1', ports: ports.map((port) => ({ port })) },
    status: { loadBalancer: { ingress: has.map((ip) => ({ ip })) } },
  };
  return { ...viewService(raw, undefined), ...rest };
}

export function poolObject(name: string, addresses: string, spec: object = {}, namespace = NAMESPACE) {
  return viewConfigObject('IPAddressPool', {
    metadata: { name, namespace, uid: `uid-${name}` },
    spec: { addresses: addresses.split(' '), ...spec },
  });
}

export function configOf(...objects: ReturnType<typeof poolObject>[]) {
  return resolveConfig(NAMESPACE, objects, NOTHING_ACCEPTED).config;
}

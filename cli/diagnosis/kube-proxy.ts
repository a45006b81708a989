// What forwards from a node to the pods, and how it is set up.
import { parse } from 'yaml';
import { type Facts, SYSTEM_NAMESPACE } from '../facts/gather.ts';
import { describeWorkload, running } from '../facts/workloads.ts';
import { flagIn } from '../installation.ts';
import type { Subject } from '../suggest.ts';

export interface ProxySettings {
  readonly mode: string | undefined;
  readonly strictArp: boolean;
  readonly clusterCidrs: readonly string[];
  /** Where they are set. */
  readonly source: Subject | undefined;
}

/** Data planes that can do kube-proxy's job, and then leave its health port closed. */
const REPLACEMENTS = /(^|\/)(cilium(-ci)?|calico[/-]node|kube-router|antrea[\w-]*|ovn-kube[\w-]*|kube-ovn)$/;

export function proxyReplacement({ workloads }: Facts): string | undefined {
  const [found] = running(workloads, REPLACEMENTS);
  return found && describeWorkload(found.workload);
}

function fromConfigMap({ proxyConfig = {} }: Facts): ProxySettings | undefined {
  for (const text of Object.values(proxyConfig).filter((each) => each.includes('KubeProxyConfiguration'))) {
    try {
      const { mode, ipvs, clusterCIDR } = parse(text, { logLevel: 'error' });
      return {
        mode: typeof mode === 'string' ? mode : undefined,
        strictArp: ipvs?.strictARP === true,
        clusterCidrs: typeof clusterCIDR === 'string' ? clusterCIDR.split(',') : [],
        source: { kind: 'ConfigMap', namespace: SYSTEM_NAMESPACE, name: 'kube-proxy' },
      };
    } catch {
      // kube-proxy cannot read it either, which shows as an unhealthy proxy.
    }
  }
  return undefined;
}

/** kube-proxy ignores its flags when it has a configuration file. */
export function kubeProxySettings(facts: Facts): ProxySettings {
  const [found] = running(facts.workloads, /(^|\/)kube-proxy(-\w+)?$/);
  const flag = (name: string): string | undefined => found && flagIn([found.container], name);
  const file = !found || flag('config') ? fromConfigMap(facts) : undefined;
  return (
    file ?? {
      mode: flag('proxy-mode'),
      strictArp: flag('ipvs-strict-arp') === 'true',
      clusterCidrs: flag('cluster-cidr')?.split(',') ?? [],
      source: found?.workload,
    }
  );
}

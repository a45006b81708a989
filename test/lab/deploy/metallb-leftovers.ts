import { type KubeObject, NAMESPACE } from '../harness/api.ts';
import { readManifests } from '../harness/lab.ts';

// What an installation of MetalLB consists of, less its programs. Nothing serves its webhooks.

const clientConfig = { service: { name: 'metallb-webhook-service', namespace: NAMESPACE } };

export function metallbCrds(folder: string): KubeObject[] {
  const crds = readManifests(folder);
  for (const { spec } of crds.filter((crd) => crd.spec.names.kind === 'BGPPeer'))
    spec.conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
  return crds;
}

export function metallbWorkloads(labels: Record<string, string>): KubeObject[] {
  const metadata = (name: string): KubeObject => ({ name, namespace: NAMESPACE, labels });
  const workload = (kind: string, component: string): KubeObject => {
    const matchLabels = { ...labels, component };
    const containers = [{ name: component, image: `metallb/${component}` }];
    const template = { metadata: { labels: matchLabels }, spec: { containers } };
    return {
      apiVersion: 'apps/v1',
      kind,
      metadata: metadata(component),
      spec: { selector: { matchLabels }, template },
    };
  };
  return [
    workload('Deployment', 'controller'),
    workload('DaemonSet', 'speaker'),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: metadata('controller') },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: metadata('speaker') },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: metadata(clientConfig.service.name),
      spec: { ports: [{ port: 443 }] },
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('metallb-excludel2') },
  ];
}

export const METALLB_WEBHOOK = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'metallb-webhook-configuration' },
  webhooks: [
    {
      name: 'pools.metallb.io',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig,
      rules: [
        {
          apiGroups: ['metallb.io'],
          apiVersions: ['*'],
          resources: ['ipaddresspools'],
          operations: ['UPDATE'],
        },
      ],
    },
  ],
};

/** A ServiceL2Status or ServiceBGPStatus of a speaker pod that is gone. */
export function metallbStatus(kind: string, name: string, serviceName: string, node: string): KubeObject {
  const labels = {
    'metallb.io/node': node,
    'metallb.io/service-name': serviceName,
    'metallb.io/service-namespace': 'default',
  };
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'Pod', name: `speaker-${node}`, uid: crypto.randomUUID() },
  ];
  return {
    apiVersion: 'metallb.io/v1beta1',
    kind,
    metadata: { name, namespace: NAMESPACE, labels, ownerReferences },
    status: { node, serviceName, serviceNamespace: 'default' },
  };
}

// The parts of Kubernetes' own validation that a load balancer's manifests run into.
import { z } from 'zod';
import { isDnsSubdomain, isLabelKey, isLabelValue, LABEL_RULE } from '../../shared/config/selectors.ts';

const anything = z.unknown().optional();
const text = z.string().optional();

function isDnsLabel(name: string): boolean {
  return name.length <= 63 && !name.includes('.') && isDnsSubdomain(name);
}

const dnsLabel = z
  .string()
  .refine(
    isDnsLabel,
    "is not a valid name. Use up to 63 lower-case letters, digits and '-', with no '-' at an end.",
  );
const KEY_RULE = `is not valid. ${LABEL_RULE}, after an optional "domain/".`;
const labels = z.record(
  z.string().refine(isLabelKey, KEY_RULE),
  z.string().refine(isLabelValue, `is not a label value. ${LABEL_RULE}.`),
);

export const metadata = z.strictObject({
  name: z
    .string()
    .refine(
      isDnsSubdomain,
      "is not a valid name. Use lower-case letters, digits, '-' and '.', with a letter or digit at each end.",
    ),
  namespace: z
    .string()
    .refine(
      (name) => name === '' || isDnsLabel(name),
      "is not a valid namespace. Use lower-case letters, digits and '-'.",
    )
    .optional(),
  labels: labels.optional(),
  annotations: z
    .record(
      z.string().refine((key) => isLabelKey(key.toLowerCase()), KEY_RULE),
      z.string(),
    )
    .optional(),
  creationTimestamp: text,
  uid: text,
  resourceVersion: text,
  generateName: text,
  generation: anything,
  selfLink: anything,
  deletionTimestamp: anything,
  deletionGracePeriodSeconds: anything,
  finalizers: anything,
  ownerReferences: anything,
  managedFields: anything,
});

/** A status in a file is dropped on the way in, so it is not checked. */
export const envelope = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata,
  status: anything,
});

const policy = z.enum(['Cluster', 'Local']).optional();

const serviceSpec = z.strictObject({
  type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer', 'ExternalName']).optional(),
  selector: labels.optional(),
  ports: z
    .array(
      z.strictObject({
        name: text,
        port: z.int().min(1).max(65_535),
        protocol: z.enum(['TCP', 'UDP', 'SCTP']).optional(),
        targetPort: anything,
        nodePort: z.int().optional(),
        appProtocol: text,
      }),
    )
    .optional(),
  clusterIP: text,
  clusterIPs: z.array(z.string()).optional(),
  ipFamilies: z.array(z.enum(['IPv4', 'IPv6'])).optional(),
  ipFamilyPolicy: z.enum(['SingleStack', 'PreferDualStack', 'RequireDualStack']).optional(),
  loadBalancerIP: text,
  loadBalancerClass: text,
  loadBalancerSourceRanges: z.array(z.string()).optional(),
  allocateLoadBalancerNodePorts: z.boolean().optional(),
  externalTrafficPolicy: policy,
  internalTrafficPolicy: policy,
  healthCheckNodePort: z.int().optional(),
  externalIPs: z.array(z.string()).optional(),
  externalName: text,
  publishNotReadyAddresses: z.boolean().optional(),
  sessionAffinity: text,
  sessionAffinityConfig: anything,
  trafficDistribution: text,
});

export const serviceManifest = envelope.extend({
  metadata: metadata.extend({ name: dnsLabel }),
  spec: serviceSpec
    .refine(({ type, ports = [] }) => type !== 'LoadBalancer' || ports.length > 0, {
      path: ['ports'],
      error: 'A LoadBalancer needs at least one port. Add one.',
      params: { whole: true },
    })
    .optional(),
  // Addresses in an export from a cluster count as held.
  status: z
    .object({ loadBalancer: z.object({ ingress: z.array(z.object({ ip: text })).optional() }).optional() })
    .optional(),
});

export const namespaceManifest = envelope.extend({ spec: anything });

export type ServiceManifest = z.output<typeof serviceManifest>;

import { type CheckInput, check } from '../../../../cli/check/check.ts';
import { emptyWorld } from '../../../../cli/check/world.ts';

/** One line a document, so that line numbers are easy to see: the nth object is on line 2n - 1. */
export const yaml = (...documents: string[]) => documents.join('\n---\n');

export function manifest(kind: string, name: string, spec = '', metadata = '') {
  const apiVersion =
    { Service: 'v1', Namespace: 'v1', BGPPeer: 'metallb.io/v1beta2' }[kind] ?? 'metallb.io/v1beta1';
  return `{apiVersion: ${apiVersion}, kind: ${kind}, metadata: {name: ${name}, ${metadata}}, spec: {${spec}}}`;
}

export const pool = (addresses = '10.0.0.10-10.0.0.19', spec = '', name = 'lan') =>
  manifest('IPAddressPool', name, `addresses: [${addresses}], ${spec}`);
export const L2 = manifest('L2Advertisement', 'l2');
export const peer = (spec = '', name = 'router', address = '10.0.0.1') =>
  manifest('BGPPeer', name, `myASN: 64512, peerASN: 64512, peerAddress: ${address}, ${spec}`);
export const service = (name: string, annotations = '', spec = '', port = 80) =>
  manifest(
    'Service',
    name,
    `type: LoadBalancer, ports: [{port: ${port}}], ${spec}`,
    `annotations: {${annotations}}`,
  );

export function checkText(text: string, options: Partial<CheckInput> = {}) {
  const world = emptyWorld('metallb-system', undefined);
  const result = check({
    files: [{ name: 'f.yaml', text }],
    world,
    isLive: false,
    serviceNamespace: 'default',
    ...options,
  });
  return {
    ...result,
    verdicts: result.diagnostics.map(({ line, severity, reason }) => `${line ?? '-'} ${severity} ${reason}`),
    messages: result.diagnostics.map(({ message }) => message).join('\n'),
    addresses: Object.fromEntries(
      result.services.map(({ service, addresses }) => [service, addresses.join(' ')]),
    ),
  };
}

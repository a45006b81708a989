import { NOTHING_ACCEPTED, readAccepted, writeAccepted } from '../../../../shared/config/accepted.ts';
import { formatRange } from '../../../../shared/config/addresses.ts';
import type { Config, ConfigObject } from '../../../../shared/config/model.ts';
import { resolveConfig } from '../../../../shared/config/resolve.ts';

export const NAMESPACE = 'metallb-system';

type Extra = Partial<ConfigObject>;

export function object(
  kind: ConfigObject['kind'],
  name: string,
  spec: unknown,
  extra: Extra = {},
): ConfigObject {
  const uid = `uid-${kind}-${name}`;
  return {
    kind,
    name,
    namespace: NAMESPACE,
    uid,
    createdAtMs: 0,
    labels: {},
    annotations: {},
    spec,
    ...extra,
  };
}

export const pool = (name: string, addresses: unknown, spec = {}, extra?: Extra) =>
  object('IPAddressPool', name, { addresses, ...spec }, extra);
export const l2 = (spec = {}, extra?: Extra) => object('L2Advertisement', 'l2', spec, extra);
export const bgp = (name: string, spec = {}, extra?: Extra) => object('BGPAdvertisement', name, spec, extra);
export const peer = (spec = {}, name = 'router') =>
  object('BGPPeer', name, { myASN: 64512, peerASN: 64513, peerAddress: '10.0.0.1', ...spec });
export const community = (name: string, aliases: Record<string, string>, extra?: Extra) =>
  object(
    'Community',
    name,
    { communities: Object.entries(aliases).map(([name, value]) => ({ name, value })) },
    extra,
  );

/** The configuration after each state in turn, with what was accepted passing through its stored form. */
export function after(...states: readonly (readonly ConfigObject[])[]): Config {
  let result = resolveConfig(NAMESPACE, [], NOTHING_ACCEPTED);
  for (const objects of states) {
    result = resolveConfig(NAMESPACE, objects, readAccepted(writeAccepted(result.accepted)));
  }
  return result.config;
}

export const resolve = (...objects: ConfigObject[]) => after(objects);

export const rangesOf = ({ pools }: Config) =>
  Object.fromEntries(pools.map(({ name, ranges }) => [name, ranges.map(formatRange).join(' ')]));

export const verdicts = ({ problems }: Config) =>
  problems.map(({ severity, object, reason }) => `${severity} ${object.name} ${reason}`);

import { readFileSync } from 'node:fs';
import { messageOf } from '../../shared/runtime/errors.ts';
import { type KubeObject, NAMESPACE, objectsIn } from '../lab/harness/api.ts';
import { pool, type ServiceOptions } from '../lab/harness/objects.ts';
import { DemoProblem, say } from './narrate.ts';

export const OWN_POOLS = [pool('lan', ['10.1.1.10-10.1.1.99', 'fd00:1::1:10-fd00:1::1:99'])];

/** Only the pools: the file's advertisements and peers name interfaces and routers that the lab does not have. */
export function readPools(file: string): KubeObject[] {
  let objects: KubeObject[];
  try {
    objects = objectsIn(readFileSync(file, 'utf8')).flatMap((object) => object.items ?? object);
  } catch (error) {
    throw new DemoProblem(`Cannot read ${file}: ${messageOf(error)}`);
  }
  const pools = objects.filter(({ kind }) => kind === 'IPAddressPool');
  if (pools.length === 0)
    throw new DemoProblem(
      `${file} has no IPAddressPool. For MetalLB's old ConfigMap, run "hailer convert" first.`,
    );
  const others = new Set(objects.map(({ kind }) => kind).filter((kind) => kind !== 'IPAddressPool'));
  if (others.size > 0) say(`Using only the pools of ${file}, not its ${[...others].join(', ')}.`);
  return pools.map(({ apiVersion, kind, metadata, spec }) => ({
    apiVersion,
    kind,
    metadata: { name: metadata?.name, namespace: NAMESPACE, labels: metadata?.labels },
    spec,
  }));
}

/** What a Service has to ask for to get addresses from these pools. */
export function requestFor(pools: readonly KubeObject[]): ServiceOptions {
  const open = pools.filter(({ spec }) => !spec?.serviceAllocation);
  const automatic = open.filter(({ spec }) => spec?.autoAssign !== false);
  const [chosen] = [...automatic, ...open, ...pools];
  const entries: string[] = [chosen?.spec?.addresses ?? []].flat().map(String);
  const families = (['IPv4', 'IPv6'] as const).filter((family) =>
    entries.some((entry) => entry.includes(':') === (family === 'IPv6')),
  );
  return {
    families: families.length > 0 ? families : undefined,
    pool: automatic.length > 0 ? undefined : chosen?.metadata.name,
  };
}

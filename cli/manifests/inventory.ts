// Sorts manifests into what Hailer reads, refusing those that the API server would.
import type { z } from 'zod';
import { keyOf } from '../../shared/api/objects.ts';
import { CONFIG_RESOURCES, type ConfigKind } from '../../shared/api/resources.ts';
import { peerSpec, peerSpecV1beta1 } from '../../shared/api/schemas/bgp.ts';
import { KIND_SCHEMAS } from '../../shared/api/schemas/kinds.ts';
import type { Labels } from '../../shared/api/selector.ts';
import { isRecord } from '../../shared/config/accepted.ts';
import type { ConfigObject } from '../../shared/config/model.ts';
import { viewConfigObject } from '../../shared/config/object.ts';
import { quote } from '../../shared/config/problem.ts';
import { closestWord } from '../../shared/runtime/spelling.ts';
import { envelope, namespaceManifest, type ServiceManifest, serviceManifest } from './core-schemas.ts';
import { type Diagnostic, errorAt, type Located, warningAt } from './diagnostic.ts';
import type { Manifest } from './objects.ts';
import { checkShape } from './shape.ts';

export interface Inventory {
  /** By `identityOf`, in the order read. */
  readonly config: Map<string, Located<ConfigObject>>;
  /** By `namespace/name`, in the order read. */
  readonly services: Map<string, Located<ServiceManifest>>;
  readonly namespaces: Map<string, Labels>;
  /** Objects that are not Hailer's business. */
  readonly others: Manifest[];
  readonly diagnostics: Diagnostic[];
}

/** Where objects go that name no namespace. */
export interface Namespaces {
  readonly config: string;
  readonly services: string;
}

const KINDS = KIND_SCHEMAS.map(({ resource }) => resource.kind);
const CONVERT_HINT = 'Run `hailer convert` on this file to get the objects that replace it.';

const SCHEMAS = new Map<string, z.ZodType<z.output<typeof envelope> & { spec?: unknown }>>(
  KIND_SCHEMAS.flatMap(({ resource, versions }) =>
    Object.entries(versions).map(([apiVersion, fields]) => [
      `${apiVersion} ${resource.kind}`,
      envelope.extend({ ...fields, status: envelope.shape.status }),
    ]),
  ),
);
// The API server drops a mistyped field of a v1beta1 peer without a word. Here it is reported.
SCHEMAS.set(
  'metallb.io/v1beta1 BGPPeer',
  envelope.extend({ spec: peerSpec.extend({ peerPort: peerSpecV1beta1.shape.peerPort }).optional() }),
);

export function identityOf({
  kind,
  namespace,
  name,
}: Pick<ConfigObject, 'kind' | 'namespace' | 'name'>): string {
  return `${kind}/${namespace}/${name}`;
}

export function subjectOf({ value: { kind, metadata } }: Manifest): string {
  const name = isRecord(metadata) && typeof metadata.name === 'string' ? metadata.name : '';
  return `${typeof kind === 'string' ? kind : 'Object'} ${name}`.slice(0, 300).trim();
}

export function legacyConfigOf({ value: { data } }: Manifest): string | undefined {
  const text = isRecord(data) ? data.config : undefined;
  const isLegacy =
    typeof text === 'string' &&
    /(?<![\w-])(address[-_]pools?|peer-address|bgp-communities|bfd-profiles)["']? *:/.test(text);
  return isLegacy ? text : undefined;
}

/** For a manifest that no schema fits: what was meant, if it was meant for Hailer at all. */
function misnamed(manifest: Manifest): Diagnostic | undefined {
  const { value, placeOf } = manifest;
  const apiVersion = String(value.apiVersion ?? '');
  const kind = String(value.kind ?? '');
  const subject = subjectOf(manifest);
  const unknown = (field: string, text: string): Diagnostic =>
    errorAt(placeOf([field]), 'UnknownKind', `${subject}: ${field}: ${text}`);
  if (legacyConfigOf(manifest) !== undefined) {
    return warningAt(
      placeOf([]),
      'LegacyFormat',
      `${subject}: Hailer does not read this format. ${CONVERT_HINT}`,
    );
  }
  if ('address-pools' in value)
    return errorAt(placeOf([]), 'LegacyFormat', `This is the old format. ${CONVERT_HINT}`);

  // Other projects have a BGPPeer or a Service too, under a group of their own.
  const group = apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
  const ourGroup = /^(metal+b|hailer)\b/i.test(group || apiVersion);
  if (group !== '' && !ourGroup) return undefined;
  if (kind === 'AddressPool') {
    return errorAt(
      placeOf(['kind']),
      'LegacyFormat',
      `${subject}: This kind no longer exists. ${CONVERT_HINT}`,
    );
  }
  if (kind === 'MetalLB') return undefined;
  const meant = closestWord(kind, [...KINDS, 'Service']);
  if (meant === undefined || (!ourGroup && meant.toLowerCase() !== kind.toLowerCase())) {
    return ourGroup
      ? unknown('kind', `${quote(value.kind)} is not known. Use one of ${KINDS.join(', ')}.`)
      : undefined;
  }
  if (meant !== kind) return unknown('kind', `${quote(kind)} is not known. Did you mean ${quote(meant)}?`);
  const served = KIND_SCHEMAS.find(({ resource }) => resource.kind === kind)?.resource.apiVersion ?? 'v1';
  return unknown(
    'apiVersion',
    `${apiVersion ? `${quote(apiVersion)} has no ${kind}` : 'This is missing'}. Write ${served}.`,
  );
}

function put<Value>(
  inventory: Inventory,
  shelf: Map<string, Located<Value>>,
  key: string,
  manifest: Manifest,
  value: Value,
): void {
  const earlier = shelf.get(key)?.placeOf([]);
  if (earlier !== undefined) {
    const message = `${subjectOf(manifest)}: This replaces the one at ${earlier.file}:${earlier.line}. Rename or remove one.`;
    inventory.diagnostics.push(warningAt(manifest.placeOf(['metadata', 'name']), 'DefinedTwice', message));
  }
  shelf.set(key, { ...manifest, value });
}

function add(inventory: Inventory, manifest: Manifest, namespaces: Namespaces): void {
  const { apiVersion, kind } = manifest.value;
  const checked = <Schema extends z.ZodType>(schema: Schema): z.output<Schema> | undefined => {
    const result = checkShape(schema, manifest, subjectOf(manifest));
    if (!result.ok) inventory.diagnostics.push(...result.error);
    return result.ok ? result.value : undefined;
  };
  const schema = SCHEMAS.get(`${apiVersion} ${kind}`);

  if (apiVersion === 'v1' && kind === 'Service') {
    const service = checked(serviceManifest);
    if (service === undefined) return;
    const metadata = { ...service.metadata, namespace: service.metadata.namespace || namespaces.services };
    put(inventory, inventory.services, keyOf(metadata), manifest, { ...service, metadata });
  } else if (apiVersion === 'v1' && kind === 'Namespace') {
    const { name, labels } = checked(namespaceManifest)?.metadata ?? {};
    if (name !== undefined)
      inventory.namespaces.set(name, { ...labels, 'kubernetes.io/metadata.name': name });
  } else if (schema !== undefined && CONFIG_RESOURCES.some((resource) => resource.kind === kind)) {
    const raw = checked(schema);
    if (raw === undefined) return;
    const { name, namespace, labels, annotations } = raw.metadata;
    const metadata = { name, namespace: namespace || namespaces.config, labels, annotations };
    const object = viewConfigObject(kind as ConfigKind, { metadata, spec: raw.spec });
    put(inventory, inventory.config, identityOf(object), manifest, object);
  } else {
    const diagnostic = schema === undefined ? misnamed(manifest) : undefined;
    if (diagnostic === undefined) inventory.others.push(manifest);
    else inventory.diagnostics.push(diagnostic);
  }
}

export function takeInventory(manifests: readonly Manifest[], namespaces: Namespaces): Inventory {
  const inventory: Inventory = {
    config: new Map(),
    services: new Map(),
    namespaces: new Map(),
    others: [],
    diagnostics: [],
  };
  for (const manifest of manifests) add(inventory, manifest, namespaces);
  return inventory;
}

// The last accepted revision of each configuration object, and its stored form in a ConfigMap.
import { ACCEPTED_VERSION, parseAcceptedSpecs } from '../api/config-maps.ts';
import type { ConfigKind } from '../api/resources.ts';
import type { Labels } from '../api/selector.ts';
import { memoize } from '../runtime/memo.ts';
import { compareText } from '../runtime/words.ts';

/** All that an edit can change about what an object means. */
export interface Revision {
  /** Only a pool's labels mean anything, so others have none here. */
  readonly labels: Labels;
  readonly annotations: Labels;
  /** A BGPPeer's is without its `password`. */
  readonly spec: unknown;
  readonly hasPassword: boolean;
}

export interface AcceptedSpec extends Revision {
  readonly kind: ConfigKind;
  readonly name: string;
  /** An object that is deleted and made again has nothing to fall back on. */
  readonly uid: string;
  /** The BFD profile or community aliases that it refers to, by name, so that it outlives their deletion. */
  readonly borrowed: Readonly<Record<string, unknown>>;
}

/** By `acceptedKey`. */
export type AcceptedSpecs = ReadonlyMap<string, AcceptedSpec>;

export const NOTHING_ACCEPTED: AcceptedSpecs = new Map();

/** A ConfigMap holds 1 MiB. */
const MAX_STORED_BYTES = 1_000_000;

export function acceptedKey({ kind, name }: Pick<AcceptedSpec, 'kind' | 'name'>): string {
  return `${kind}/${name}`;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Damaged entries are skipped. The specs of the others are validated again before they are used. */
export function readAccepted(data: Labels | undefined): AcceptedSpecs {
  const entries = parseAcceptedSpecs(data).flatMap((entry) => (entry.ok ? entry.value : []));
  return new Map(entries.map((entry) => [acceptedKey(entry), entry]));
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
}

const storedFormOf = memoize((entry: AcceptedSpec) => {
  const key = `${entry.kind}.${entry.uid || entry.name}`;
  const text = JSON.stringify({ version: ACCEPTED_VERSION, ...entry }, withSortedKeys);
  return { key, text, bytes: Buffer.byteLength(key + text) };
});

/** Equal input gives equal text. If the whole would not fit in a ConfigMap, the largest entries are left out. */
export const writeAccepted = memoize((accepted: AcceptedSpecs): Labels => {
  const entries = [...accepted.values()].map(storedFormOf);
  entries.sort((a, b) => a.bytes - b.bytes || compareText(a.key, b.key));
  const data: Record<string, string> = {};
  let totalBytes = 0;
  for (const { key, text, bytes } of entries) {
    totalBytes += bytes;
    if (totalBytes <= MAX_STORED_BYTES) data[key] = text;
  }
  return data;
});

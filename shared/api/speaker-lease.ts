import type { V1Lease } from '@kubernetes/client-node';
import { type Ip, parseIp } from '../net/ip.ts';
import type { Link } from '../net/link.ts';
import { parseMac } from '../net/mac.ts';
import { parsePrefix } from '../net/prefix.ts';
import { REPORT_ANNOTATION, SPEAKER_LEASE_PREFIX } from './names.ts';
import type { Wire } from './objects.ts';
import type { SpeakerReport } from './report.ts';

export type RawLease = Wire<V1Lease>;

export interface SpeakerLease {
  readonly node: string;
  readonly renewedAtMs: number;
  readonly durationMs: number;
  readonly report: SpeakerReport;
}

export const BLANK_REPORT: SpeakerReport = {
  version: '',
  state: 'running',
  bootId: '',
  links: [],
  forwarding: { proxy: 'absent', ready: false, unreadyServices: [] },
  excludeLabel: 'honour',
  waiver: [],
  conflicts: [],
  survey: { free: [], taken: [] },
  sessions: [],
  notices: [],
};

const isIp = (text: Ip): boolean => parseIp(text) === text;
const isText = (value: unknown): boolean => typeof value === 'string';

function isLink({ name, mac, memberMacs, addresses, gateways }: Link): boolean {
  return (
    isText(name) &&
    [mac, ...memberMacs].every((text) => parseMac(text) === text) &&
    addresses.every(({ address, length }) => parsePrefix(`${address}/${length}`)?.address === address) &&
    gateways.every(isIp)
  );
}

/** Anyone who may edit Leases can write here, and every daemon reads it: a damaged report is ignored. */
function parseReport(text: string): SpeakerReport | undefined {
  try {
    const report: SpeakerReport = { ...BLANK_REPORT, ...JSON.parse(text) };
    const { links, forwarding, waiver, conflicts, survey, sessions, notices } = report;
    const sound =
      links.every(isLink) &&
      forwarding.unreadyServices.every(isText) &&
      (waiver === 'all' || waiver.every(isIp)) &&
      [...conflicts, ...survey.taken].every(({ address, mac }) => isIp(address) && isText(mac)) &&
      survey.free.every(isIp) &&
      sessions.every(({ peer, families }) => isText(peer) && Array.isArray(families)) &&
      notices.every(({ reason, message }) => isText(reason) && isText(message));
    return sound ? report : undefined;
  } catch {
    return undefined;
  }
}

export function viewSpeakerLease({ metadata, spec }: RawLease): SpeakerLease | undefined {
  const report = parseReport(metadata.annotations?.[REPORT_ANNOTATION] ?? '');
  if (!report || !metadata.name.startsWith(SPEAKER_LEASE_PREFIX)) return undefined;
  return {
    node: metadata.name.slice(SPEAKER_LEASE_PREFIX.length),
    renewedAtMs: Date.parse(spec?.renewTime ?? '') || 0,
    durationMs: (spec?.leaseDurationSeconds ?? 0) * 1000,
    report,
  };
}

/** A Lease's times need exactly six decimals. */
export function microTime(ms: number): string {
  return new Date(ms).toISOString().replace('Z', '000Z');
}

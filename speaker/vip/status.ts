// What a member says of itself: on /status, in its log and as metrics.
import type { VipStatus } from '../../shared/api/vip.ts';
import { HEALTH } from '../../shared/api/vip.ts';
import type { Ip } from '../../shared/net/ip.ts';
import type { Logger } from '../../shared/observe/log.ts';
import type { Metrics } from '../../shared/observe/metrics.ts';
import { listInWords } from '../../shared/runtime/words.ts';
import type { L2Findings } from '../engines.ts';
import type { Kernel } from './kernel.ts';
import type { VipMachine } from './machine.ts';

type Notice = VipStatus['notices'][number];

export interface Facts {
  readonly machine: Pick<VipMachine, 'members' | 'duplicates'>;
  readonly ownerOf: (ip: Ip) => string | undefined;
  readonly findings: L2Findings | undefined;
  /** Those of the addresses that are on a link of this node. */
  readonly configured: readonly Ip[];
  /** Why connections cannot be listed, or the route written. */
  readonly faults: Readonly<Kernel['faults']>;
}

export function statusOf(facts: Facts): VipStatus {
  const { members } = facts.machine;
  const [own] = members;
  return {
    member: own.name,
    link: own.link.name,
    addresses: own.addresses.map((address) => ({ address, owner: facts.ownerOf(address) })),
    members: members.map(({ name, health, running }) => ({ name, health, running })),
    conflicts: facts.findings?.conflicts.map(({ address, mac }) => ({ address, mac })) ?? [],
    notices: noticesOf(facts),
  };
}

function noticesOf({ machine, findings, configured, faults }: Facts): Notice[] {
  const [own, ...others] = machine.members;
  const differing = others.filter(({ addresses }) => String(addresses) !== String(own.addresses));
  const routeFault = faults.route ?? faults.neighbour;
  const notices: (Notice | false)[] = [
    configured.length > 0 && {
      reason: 'AddressOnLink',
      cause: `An interface of ${own.name} has ${listInWords(configured)}, so that node answers whoever the owner is.`,
      fix: 'Stop kube-vip or keepalived there, and remove the address with "ip address del".',
    },
    machine.duplicates.length > 0 && {
      reason: 'DuplicateName',
      cause: `Several members are named ${listInWords(machine.duplicates)}, so there is no failover to or from them.`,
      fix: 'Give each node a host name of its own, or use --node-name.',
    },
    differing.length > 0 && {
      reason: 'AddressesDiffer',
      cause: `${own.name} keeps other addresses than ${listInWords(differing.map(({ name }) => name))}.`,
      fix: 'Give every member the same --address flags.',
    },
    routeFault !== undefined && {
      reason: 'RouteFailed',
      cause: `${own.name} failed to ${routeFault}.`,
      fix: 'Stop hailer vip there until that is mended.',
    },
    faults.connections !== undefined && {
      reason: 'ConnectionsUnknown',
      cause: `${own.name} failed to ${faults.connections}, so its idle clients would not notice a move.`,
      fix: 'Load the kernel module tcp_diag.',
    },
  ];
  const ofLayer2 = (findings?.notices ?? []).map(({ reason, message, cause = message, fix = '' }) =>
    reason === 'KernelAnswersArp'
      ? {
          reason: 'FormerOwnerAnswers',
          cause: `Another member's kernel answers ARP for ${own.addresses[0]}, which ${own.name} owns.`,
          fix: 'Start hailer vip on the former owner, or run "ip route flush table local proto 72" there.',
        }
      : { reason, cause, fix },
  );
  return [...notices.filter((notice) => notice !== false), ...ofLayer2];
}

const HEALTH_LINES = {
  ready: 'is ready',
  unsteady: 'has just begun to fail, or to pass',
  unready: 'is not ready',
  absent: 'does not listen, or is shutting down',
};

/** Moves are in layer 2's own lines. */
export function logDifference(log: Logger, before: VipStatus | undefined, after: VipStatus): void {
  for (const { name, health } of after.members)
    if (before?.members.find((member) => member.name === name)?.health !== health)
      log.info({ member: name, health }, `The API server of ${name} ${HEALTH_LINES[health]}`);
  for (const { address, mac } of after.conflicts)
    if (!before?.conflicts.some((known) => known.address === address && known.mac === mac))
      log.warn(
        { address, mac },
        `${mac} answers for ${address}, and is no member. Free the address, or choose another.`,
      );
  for (const { reason, cause, fix } of after.notices)
    if (!before?.notices.some((known) => known.cause === cause)) log.warn({ reason }, `${cause} ${fix}`);
}

export function addMetrics(metrics: Metrics, status: () => VipStatus): void {
  metrics.gauge(
    { name: 'hailer_vip_owner', help: '1 while this node owns the address.', labelNames: ['ip'] },
    () => {
      const { addresses, member } = status();
      return addresses.map(({ address, owner }) => [{ ip: address }, Number(owner === member)]);
    },
  );
  metrics.gauge(
    {
      name: 'hailer_vip_members',
      help: "Running members, by their API server's health.",
      labelNames: ['health'],
    },
    () =>
      HEALTH.options.map((health) => [
        { health },
        status().members.filter((member) => member.running && member.health === health).length,
      ]),
  );
  metrics.gauge(
    { name: 'hailer_vip_problems', help: '1 for each thing that is wrong.', labelNames: ['reason'] },
    () => status().notices.map(({ reason }) => [{ reason }, 1]),
  );
}

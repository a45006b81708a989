// What the echo pod's answers mean. No I/O.
import type { Ip } from '../../shared/net/ip.ts';
import { parsePrefix, prefixContains } from '../../shared/net/prefix.ts';
import type { Result } from '../../shared/runtime/result.ts';
import { listInWords } from '../../shared/runtime/words.ts';
import { masquerades } from '../diagnosis/data-plane.ts';
import { type Finding, finding, groupBy, nodeSubject } from '../diagnosis/finding.ts';
import type { Situation } from '../diagnosis/situation.ts';
import type { Facts } from '../facts/gather.ts';
import type { Sighting } from './probe.ts';

export interface Attempt {
  readonly via: 'external' | 'nodePort';
  /** `ADDRESS:PORT`. */
  readonly target: string;
  readonly outcome: 'preserved' | 'rewritten' | 'unreachable';
  readonly sentFrom: Ip | null;
  readonly seen: Ip | null;
  /** Whose address a rewritten one is, or why there was no answer. */
  readonly detail: string | null;
  /** The node to which a rewritten address belongs. */
  readonly node: string | null;
}

const GATEWAY = "the nodes' default gateway";

interface Holder {
  readonly node: string | null;
  readonly detail: string;
}

export function holderOf({ store, nodes }: Facts, address: Ip): Holder {
  const links = [...store.speakers.values()].flatMap(({ node, report }) =>
    report.links.map((link) => ({ node, link })),
  );
  const onLink = links.find(({ link }) => link.addresses.some((prefix) => prefix.address === address));
  if (onLink) return { node: onLink.node, detail: `${onLink.node}'s address on ${onLink.link.name}` };
  const node = [...store.nodes.values()].find(({ addresses }) => addresses.includes(address))?.name;
  if (node) return { node, detail: `${node}'s address` };
  for (const [name, { spec }] of nodes) {
    const range = spec?.podCIDRs?.find((cidr) =>
      [parsePrefix(cidr) ?? []].flat().some((prefix) => prefixContains(prefix, address)),
    );
    if (range) return { node: name, detail: `${name}'s address in its pod range ${range}` };
  }
  const isGateway = links.some(({ link }) => link.gateways.includes(address));
  return { node: null, detail: isGateway ? GATEWAY : 'an address that no node reports' };
}

export function attemptOf(
  facts: Facts,
  via: Attempt['via'],
  target: string,
  result: Result<Sighting, string>,
): Attempt {
  if (!result.ok)
    return {
      via,
      target,
      outcome: 'unreachable',
      sentFrom: null,
      seen: null,
      detail: result.error,
      node: null,
    };
  const { sentFrom, seen } = result.value;
  if (seen === sentFrom)
    return { via, target, outcome: 'preserved', sentFrom, seen, detail: null, node: null };
  const { detail, node } = holderOf(facts, seen);
  return { via, target, outcome: 'rewritten', sentFrom, seen, detail, node };
}

const wayOf = ({ via, target }: Attempt): string =>
  `${via === 'external' ? 'the external address' : 'the NodePort'} ${target}`;

function unreachable(attempts: readonly Attempt[], podNode: string): Finding[] {
  const failed = attempts.filter(({ outcome }) => outcome === 'unreachable');
  if (failed.length === 0) return [];
  const onlyExternal = failed.length < attempts.length && failed.every(({ via }) => via === 'external');
  const onlyNodePort = failed.length < attempts.length && !onlyExternal;
  let fix = `Run this from a machine that can reach ${podNode}. If this one can, check kube-proxy and the firewall there, and the namespace's NetworkPolicies.`;
  if (onlyExternal)
    fix =
      'The pod and kube-proxy work. Check that this machine has a route to the pool, and that switches and hypervisors let the node answer for another address.';
  if (onlyNodePort)
    fix =
      "Hailer does not need NodePorts. If you do, check the node's firewall and kube-proxy's nodePortAddresses.";
  return [
    finding({
      severity: onlyNodePort ? 'warning' : 'error',
      reason: 'Unreachable',
      subject: nodeSubject(podNode),
      message: `The echo pod cannot be reached from here through ${listInWords(failed.map(wayOf))}.`,
      evidence: failed.map(({ target, detail }) => `${target}: ${detail}.`),
      fix,
    }),
  ];
}

function rewritten(situation: Situation, group: readonly [Attempt, ...Attempt[]], podNode: string): Finding {
  const [{ sentFrom, seen, detail, node }] = group;
  const subject = nodeSubject(node ?? podNode);
  const evidence = [`Through ${listInWords(group.map(wayOf))}, sent from ${sentFrom}.`];
  const cni = masquerades(situation).find(({ severity }) => severity !== 'note');
  if (detail === GATEWAY && !cni) {
    const message = `The pod saw ${seen}, ${detail}. That router masquerades the traffic before it reaches the cluster.`;
    return finding({
      severity: 'error',
      reason: 'ClientAddressRewritten',
      subject,
      message,
      evidence,
      fix: 'Have the router route or port-forward to the pool without source NAT.',
    });
  }
  const culprit = node
    ? 'the CNI or a NAT rule on that node masquerades it'
    : "a CNI's bridge or tunnel, or a NAT or proxy on the way, put its own there";
  return finding({
    severity: 'error',
    reason: 'ClientAddressRewritten',
    subject,
    message: `The pod saw ${seen}, ${detail}. kube-proxy leaves the source alone under externalTrafficPolicy: Local, so ${culprit}.`,
    evidence: [...evidence, ...(cni?.evidence ?? [])],
    fix:
      cni?.fix ??
      `Look for the masquerade rule on ${subject.name} (nft list ruleset, or iptables-save -t nat), and have its owner exempt traffic to local pods.`,
    commands: cni?.commands ?? [],
  });
}

export function judgeAttempts(
  situation: Situation,
  attempts: readonly Attempt[],
  podNode: string,
): Finding[] {
  const inside = attempts.map(({ sentFrom }) => sentFrom && holderOf(situation, sentFrom).node).find(Boolean);
  if (inside) {
    return [
      finding({
        severity: 'warning',
        reason: 'TestedFromInside',
        subject: nodeSubject(inside),
        message:
          'This test ran inside the cluster. kube-proxy takes such traffic straight to a pod, so it says nothing about outside clients.',
        evidence: [`It was sent from an address of ${inside}.`],
        fix: 'Run it on a machine that is not a node.',
      }),
    ];
  }
  const changed = groupBy(
    attempts.filter(({ outcome }) => outcome === 'rewritten'),
    ({ seen }) => seen ?? '',
  );
  return [...changed.map((group) => rewritten(situation, group, podNode)), ...unreachable(attempts, podNode)];
}

// The chains of Hailer's table in one family. No I/O.
import { type Chain, CT_STATE, type Rule, type Statement } from '../host/nft-model.ts';
import { type Layout, MARKS } from './layout.ts';
import { SETS } from './sets.ts';
import {
  ACCEPT,
  COUNT,
  DROP,
  goto,
  icmp,
  inState,
  is,
  jump,
  NDP_REDIRECT,
  PROTOCOLS,
  TCP,
  within,
} from './statements.ts';
import { STRAY_ENTRY, strayChains } from './strays.ts';

/** Conntrack is at -200, iptables' mangle at -150, and kube-proxy's NAT at -100. */
const PRIORITY = { beforeMangle: -160, afterMangle: -140, afterProxy: -90 };

/**
 * The kernel redirects before the forward chain can drop a packet, with the MAC that it last knew for the address.
 * After a failover that is the dead node's, and Linux clients believe it. IPv4's redirects carry no MAC.
 */
const REDIRECTS: Chain = {
  name: 'redirects',
  base: { type: 'filter', hook: 'output', priority: PRIORITY.afterMangle },
  rules: [[...NDP_REDIRECT, within({ ...SETS.addresses, key: ['redirect-daddr'] }), COUNT, DROP]],
};

export function chainsOf(layout: Layout): Chain[] {
  const replies = replyRouting(layout);
  return [
    {
      name: 'prerouting',
      base: { type: 'filter', hook: 'prerouting', priority: PRIORITY.afterMangle },
      rules: [...STRAY_ENTRY, ...replies.entry],
    },
    // The kernel runs a NAT chain only for a flow's first packet, and only if no earlier one has translated it.
    {
      name: 'untranslated',
      base: { type: 'nat', hook: 'prerouting', priority: PRIORITY.afterProxy },
      rules: [[within(SETS.addresses), within(SETS.links), goto('answer')]],
    },
    {
      name: 'answer',
      rules: [
        [...icmp(layout.family, 'echo-request'), { kind: 'redirect' }],
        // IPVS takes its packets later.
        ...Object.values(PROTOCOLS).map((protocol) => [is('l4proto', protocol), within(SETS.ports), ACCEPT]),
        [TCP, COUNT, { kind: 'reject', with: 'tcp-reset' }],
        [COUNT, { kind: 'reject', with: 'port-unreachable' }],
      ],
    },
    // What conntrack calls invalid meets no NAT chain, and would go back and forth to the router until its TTL ends.
    {
      name: 'forward',
      base: { type: 'filter', hook: 'forward', priority: PRIORITY.afterMangle },
      rules: [[inState(CT_STATE.invalid), within(SETS.addresses), within(SETS.links), COUNT, DROP]],
    },
    ...(layout.family === 6 ? [REDIRECTS] : []),
    ...strayChains(layout),
    ...replies.chains,
  ];
}

/** A connection whose replies would leave by another link than it came by gets that link's mark. */
function replyRouting({ replyRoutes }: Layout): { entry: Rule[]; chains: Chain[] } {
  if (replyRoutes.length === 0) return { entry: [], chains: [] };
  const { mask, first } = MARKS;
  const setMark = (field: 'mark' | 'ct-mark', value: number): Statement => ({
    kind: 'set-bits',
    field,
    mask,
    value,
  });
  const isMarked = [is('ct-mark', first, first), within({ ...SETS.addresses, key: ['ct-original-daddr'] })];
  const restore = [...isMarked, jump('restore-mark')];
  // Or a tunnel's outer packet would inherit the mark, and be routed by it.
  const clear = (hook: 'input' | 'postrouting'): Chain => ({
    name: hook,
    base: { type: 'filter', hook, priority: PRIORITY.beforeMangle },
    rules: [[...isMarked, setMark('mark', 0)]],
  });
  return {
    entry: [[inState(CT_STATE.new), within(SETS.addresses), within(SETS.links), jump('note-link')], restore],
    chains: [
      {
        name: 'note-link',
        rules: replyRoutes.map(({ link, mark }) => [
          is('iif', link.index),
          { kind: 'compare', field: 'fib-saddr-oif', op: '!=', value: link.index },
          setMark('ct-mark', mark),
        ]),
      },
      {
        name: 'restore-mark',
        rules: replyRoutes.map(({ mark }) => [is('ct-mark', mark, mask), setMark('mark', mark)]),
      },
      {
        name: 'output',
        base: { type: 'route', hook: 'output', priority: PRIORITY.afterMangle },
        rules: [[is('ct-direction', 1), ...restore]],
      },
      clear('input'),
      clear('postrouting'),
    ],
  };
}

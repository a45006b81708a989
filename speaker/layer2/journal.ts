// The log's account of peers and moves.
import type { Logger } from '../../shared/observe/log.ts';
import { listInWords } from '../../shared/runtime/words.ts';
import type { OwnershipChange } from '../engines.ts';
import type { PeerNews } from '../ownership/machine.ts';

const PEER_LINES: Readonly<Record<PeerNews['state'], readonly [level: keyof Logger, words: string]>> = {
  unknown: ['debug', 'has not been heard yet'],
  alive: ['info', 'answers probes'],
  dead: ['warn', 'no longer answers probes'],
  unreachable: ['warn', 'no longer answers probes, and nor does any witness: this node may be cut off'],
  starting: ['debug', 'has a speaker that is starting'],
  live: ['info', 'has a live speaker'],
  silent: ['info', 'has a silent speaker'],
};

export function logPeerNews(log: Logger, { node, link, state }: PeerNews): void {
  const [level, words] = PEER_LINES[state];
  log[level]({ peer: node, link, state }, `${node} ${words}`);
}

/** One line for all addresses that change together for one cause. */
export function logChanges(log: Logger, changes: readonly OwnershipChange[]): void {
  const groups = new Map<string, { readonly first: OwnershipChange; readonly addresses: string[] }>();
  for (const change of changes) {
    const key = `${change.cause} ${change.otherNode}`;
    const group = groups.get(key) ?? { first: change, addresses: [] };
    group.addresses.push(change.address);
    groups.set(key, group);
  }
  for (const { first, addresses } of groups.values()) {
    const { owned, cause, otherNode } = first;
    const other = otherNode === undefined ? '' : ` ${owned ? 'from' : 'to'} ${otherNode}`;
    log.info(
      { cause, peer: otherNode, count: addresses.length },
      `${owned ? 'Took' : 'Gave up'} ${listInWords(addresses)}${other}`,
    );
  }
}

import { expect, test } from 'vitest';
import { applyFiles, emptyWorld } from '../../../../cli/check/world.ts';
import { takeInventory } from '../../../../cli/manifests/inventory.ts';
import { readManifests } from '../../../../cli/manifests/objects.ts';
import { viewNode } from '../../../../shared/api/node.ts';
import { checkText, L2, manifest, peer, pool, service, yaml } from './build.ts';

const BGP = manifest('BGPAdvertisement', 'bgp');
const WEB = service('web').replace(/\}$/, ', status: {loadBalancer: {ingress: [{ip: 10.0.0.10}]}}}');
const WEST = 'nodeSelectors: [{matchLabels: {zone: west}}]';

/** A cluster with one node, in the east, and the Service `web`. */
function cluster(...documents: string[]) {
  const { manifests } = readManifests([{ name: 'live', text: yaml(pool(), WEB, ...documents) }]);
  const inventory = takeInventory(manifests, { config: 'metallb-system', services: 'default' });
  const nodes = new Map([['node1', viewNode({ metadata: { name: 'node1', labels: { zone: 'east' } } })]]);
  return applyFiles({ ...emptyWorld('metallb-system', undefined), nodes }, inventory, false);
}

test.each([
  ['an advertisement selects no node', [L2], manifest('L2Advertisement', 'l2', WEST), ['- error Silenced']],
  ['the only peer selects no node', [BGP, peer()], peer(WEST), ['- error Silenced']],
  ['one of two protocols stops', [L2, BGP, peer()], peer(WEST), ['- warning ProtocolDropped']],
  [
    'the Service asks for another address',
    [L2],
    service('web', 'metallb.io/loadBalancerIPs: 10.0.0.15'),
    ['1 warning Renumbered'],
  ],
  [
    'a new Service asks for a held address',
    [L2],
    service('new', 'metallb.io/loadBalancerIPs: 10.0.0.10'),
    ['1 error AddressInUse'],
  ],
  ['a new pool overlaps a live one', [L2], pool('10.0.0.0/24', '', 'a'), ['1 error Overlap']],
  ['a live object was already at fault', [L2, pool('junk', '', 'bad')], L2, []],
])('against a cluster where %s', (_name, live, change, expected) => {
  expect(checkText(change, { world: cluster(...live), isLive: true }).verdicts).toEqual(expected);
});

test('--prune deletes nothing on account of a file that could not be read', () => {
  const options = { world: cluster(L2), isLive: true, prune: true };
  expect(checkText(yaml(L2, pool(undefined, 'typo: 1')), options).verdicts).toEqual(['3 error UnknownField']);
});

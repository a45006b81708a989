import { expect, test } from 'vitest';
import { Directory } from '../../../../speaker/ownership/directory.ts';
import { Entry } from '../../../../speaker/ownership/ledger.ts';
import type { Segment } from '../../../../speaker/ownership/segment.ts';
import { Station } from '../../../../speaker/ownership/station.ts';
import { World } from '../../../sim/world/world.ts';

test("when a peer's NIC goes into a bridge, answers from its MAC count for the bridge", () => {
  const world = new World({ nodes: 2 });
  const [ours, theirs] = world.nodes;
  const directory = new Directory(new Station(ours.name, world.settings));
  const peer = { node: theirs.name, leaseAlive: true, restarting: false, nodeReady: true, bootId: '1' };
  directory.setLinks([ours.link]);
  directory.setPeers([{ ...peer, links: [theirs.link] }]);
  directory.find(theirs.name, 'eth0')?.entries.add(new Entry(world.addService()));

  directory.setPeers([{ ...peer, links: [{ ...theirs.link, name: 'br0' }] }]);
  const segment = directory.segments.get('eth0') as Segment;
  expect(directory.identify(segment, theirs.link.mac)?.link.name).toBe('br0');
});

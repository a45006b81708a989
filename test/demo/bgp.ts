import type { Echo } from '../lab/harness/echo.ts';
import type { Lab } from '../lab/harness/lab.ts';
import { bgpAdvertisement, l2Advertisement, pool, service } from '../lab/harness/objects.ts';
import { until } from '../lab/harness/until.ts';
import { Bird, routerPeer } from '../lab/routers/index.ts';
import { heading, say } from './narrate.ts';

const REQUESTS = 60;

export async function showBgp(lab: Lab): Promise<void> {
  heading('Every node announces a second Service to a BIRD router over BGP');
  const router = await new Bird(lab.router).start({ neighbors: lab.nodes });
  await lab.apply(
    l2Advertisement('l2', { ipAddressPools: ['lan'] }),
    pool('routed', ['10.200.0.10-10.200.0.99'], { autoAssign: false }),
    bgpAdvertisement('bgp', { ipAddressPools: ['routed'] }),
    routerPeer(lab.router.ipv4),
  );
  const [address = ''] = await lab.deploy(service('shop', { policy: 'Local', pool: 'routed' }), lab.nodes);
  const installed = async (): Promise<boolean> =>
    Object.keys(await router.forwarding(address)).length === lab.nodes.length;
  await until('the router has a path through every node', installed);
  say(`router$ ip route show ${address}\n${await lab.router.ip(`route show ${address}`)}`);

  heading(`A client behind the router, ${lab.remote.ipv4}, makes ${REQUESTS} requests`);
  const echoes: Echo[] = [];
  while (echoes.length < REQUESTS)
    echoes.push(await until('a pod answers', () => lab.remote.http(address, 80, 500)));
  for (const { name } of lab.nodes) {
    const clients = echoes.filter(({ node }) => node === name).map(({ client }) => client);
    say(
      `${clients.length} reach the pod on ${name}, which sees the client as ${[...new Set(clients)].join(', ')}`,
    );
  }
}

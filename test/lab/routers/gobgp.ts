import type { KubeObject } from '../harness/api.ts';
import { type Path, Router, type Settings } from './router.ts';

const ESTABLISHED = 6;
const ATTRIBUTE = { asPath: 2, nextHop: 3, med: 4, localPref: 5, communities: 8, reach: 14, large: 32 };

function configuration({ asn, port, neighbors, config }: Settings, routerId: string): string {
  const sessions = neighbors.map(
    (neighbor) => `
[[neighbors]]
config = { neighbor-address = "${neighbor.address}", peer-as = ${neighbor.asn}, auth-password = "${neighbor.password ?? ''}" }
transport = { config = { passive-mode = true } }
timers = { config = { idle-hold-time-after-reset = 1 } }
ebgp-multihop = { config = { enabled = ${neighbor.multihop ?? false}, multihop-ttl = 16 } }
graceful-restart = { config = { enabled = ${neighbor.gracefulRestart} } }
${neighbor.families
  .map(
    (family) => `[[neighbors.afi-safis]]
config = { afi-safi-name = "ipv${family}-unicast" }
mp-graceful-restart = { config = { enabled = ${neighbor.gracefulRestart} } }`,
  )
  .join('\n')}`,
  );
  return [
    `[global.config]\nas = ${asn}\nrouter-id = "${routerId}"\nport = ${port}`,
    ...sessions,
    config,
  ].join('\n');
}

function pathOf({ attrs, stale }: KubeObject): Path {
  const attribute = (name: keyof typeof ATTRIBUTE): KubeObject | undefined =>
    attrs.find(({ type }: KubeObject) => type === ATTRIBUTE[name]);
  return {
    nextHop: (attribute('nextHop') ?? attribute('reach'))?.nexthop,
    asPath: attribute('asPath')?.as_paths?.flatMap(({ asns }: KubeObject) => asns) ?? [],
    localPref: attribute('localPref')?.value,
    med: attribute('med')?.metric,
    communities:
      attribute('communities')?.communities.map((value: number) => `${value >>> 16}:${value & 0xffff}`) ?? [],
    largeCommunities:
      attribute('large')?.value.map((value: KubeObject) => Object.values(value).join(':')) ?? [],
    stale: stale === true,
  };
}

export class GoBgp extends Router {
  gobgp(...words: readonly string[]): Promise<string> {
    return this.host.run(['gobgp', ...words]);
  }

  async established(): Promise<string[]> {
    const neighbors: KubeObject[] = JSON.parse(await this.gobgp('--json', 'neighbor')) ?? [];
    return neighbors
      .flatMap(({ state }) => (state.session_state === ESTABLISHED ? state.neighbor_address : []))
      .sort();
  }

  async prefixes(): Promise<string[]> {
    const tables = await Promise.all([4, 6].map((family) => this.#table(family)));
    return tables.flatMap(Object.keys).sort();
  }

  protected async readPaths(prefix: string): Promise<Path[]> {
    return (await this.#table(prefix.includes(':') ? 6 : 4, prefix))[prefix]?.map(pathOf) ?? [];
  }

  protected async launch(settings: Settings): Promise<void> {
    const file = this.host.sandbox.writeFile(
      `${this.folder}/gobgpd.toml`,
      configuration(settings, this.host.ipv4),
    );
    const process = this.spawn(['gobgpd', '-f', file, '--api-hosts=127.0.0.1:50051', '--pprof-disable']);
    const added = (): number =>
      process.lines.filter((line) => line.includes('Add a peer configuration')).length;
    await process.until(
      'GoBGP has its neighbours',
      () => added() >= settings.neighbors.length && this.established(),
    );
  }

  async #table(family: number, ...prefix: readonly string[]): Promise<KubeObject> {
    return JSON.parse(await this.gobgp('--json', 'global', 'rib', '-a', `ipv${family}`, ...prefix));
  }
}

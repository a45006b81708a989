import { connect, isIP } from 'node:net';
import type { KubeObject } from '../harness/api.ts';
import { type Path, Router, type Settings } from './router.ts';

type Daemon = 'zebra' | 'bgpd' | 'bfdd';

/** A reply on a daemon's vty socket ends with three zero bytes and a status. */
const TRAILER_BYTES = 4;

function configuration({ asn, neighbors, config }: Settings, routerId: string): string {
  const sessions = neighbors.flatMap((neighbor) =>
    [
      `${isIP(neighbor.address) ? '' : 'interface '}remote-as ${neighbor.asn}`,
      'passive',
      neighbor.password && `password ${neighbor.password}`,
      neighbor.multihop && 'ebgp-multihop',
      neighbor.bfd && 'bfd',
      !neighbor.gracefulRestart && 'graceful-restart-disable',
    ].flatMap((line) => (line ? `neighbor ${neighbor.address} ${line}` : [])),
  );
  const families = ([4, 6] as const).flatMap((family) => [
    `address-family ipv${family} unicast`,
    ...neighbors
      .filter(({ families }) => families.includes(family))
      .map(({ address }) => `neighbor ${address} activate`),
    'exit-address-family',
  ]);
  return [
    `router bgp ${asn}`,
    `bgp router-id ${routerId}`,
    'no bgp ebgp-requires-policy',
    'no bgp default ipv4-unicast',
    'no bgp network import-check',
    'coalesce-time 0',
    ...sessions,
    ...families,
    ...neighbors.flatMap(({ address, extra = [] }) => extra.map((line) => `neighbor ${address} ${line}`)),
    config,
    '',
  ].join('\n');
}

/** zebra, bgpd and bfdd. A neighbour's `address` may be an interface, for unnumbered peering. */
export class Frr extends Router {
  /** One vtysh, which runs the commands in turn. */
  vtysh(...commands: readonly string[]): Promise<string> {
    return this.host.run([...this.#vtysh, ...commands.flatMap((command) => ['-c', command])]);
  }

  configure(...lines: readonly string[]): Promise<string> {
    return this.vtysh('configure terminal', ...lines);
  }

  /** The JSON of a `show` command, straight from one daemon: far quicker than vtysh. */
  async show(what: string, daemon: Daemon = what.startsWith('bfd') ? 'bfdd' : 'bgpd'): Promise<KubeObject> {
    return JSON.parse(await this.#ask(daemon, `show ${what} json`));
  }

  /** All that FRR knows of one neighbour. */
  async neighbor(address: string): Promise<KubeObject> {
    return (await this.show(`bgp neighbors ${address}`))[address];
  }

  async established(): Promise<string[]> {
    const neighbors = Object.entries<KubeObject>(await this.show('bgp neighbors'));
    return neighbors.flatMap(([name, { bgpState }]) => (bgpState === 'Established' ? name : [])).sort();
  }

  async prefixes(): Promise<string[]> {
    const tables = await Promise.all([4, 6].map((family) => this.show(`bgp ipv${family} unicast`)));
    return tables.flatMap(({ routes = {} }) => Object.keys(routes)).sort();
  }

  protected async readPaths(prefix: string): Promise<Path[]> {
    const { paths = [] } = await this.show(`bgp ipv${prefix.includes(':') ? 6 : 4} unicast ${prefix}`);
    return paths.map((path: KubeObject) => ({
      nextHop: path.nexthops[0].ip,
      asPath: path.aspath.segments.flatMap(({ list }: KubeObject) => list),
      localPref: path.locPrf,
      med: path.metric,
      communities: path.community?.string.replace('graceful-shutdown', '65535:0').split(' ') ?? [],
      largeCommunities: path.largeCommunity?.list ?? [],
      stale: path.stale === true,
    }));
  }

  protected async launch(settings: Settings): Promise<void> {
    const { sandbox } = this.host;
    const file = sandbox.writeFile(`${this.folder}/frr.conf`, configuration(settings, this.host.ipv4));
    sandbox.writeFile(`${this.folder}/vtysh.conf`, '');
    await this.host.run(`rm -f ${this.folder}/*.vty ${this.folder}/*.api; chown -R frr:frr ${this.folder}`);
    await this.#run('zebra');
    await Promise.all([
      this.#run('bgpd', `--bgp_port=${settings.port}`),
      this.#run('bfdd', `--bfdctl=${this.folder}/bfdd.sock`),
    ]);
    await this.host.run([...this.#vtysh, '--inputfile', file]);
  }

  get #vtysh(): string[] {
    return ['vtysh', '--vty_socket', this.folder, '--config_dir', this.folder];
  }

  async #ask(daemon: Daemon, command: string): Promise<string> {
    const socket = connect(this.host.sandbox.outside(`${this.folder}/${daemon}.vty`));
    socket.write(`enable\0${command}\0`);
    let replies = Buffer.alloc(0);
    for await (const chunk of socket) {
      replies = Buffer.concat([replies, chunk]);
      const trailerAt = replies.length - TRAILER_BYTES;
      if (trailerAt >= TRAILER_BYTES && replies.readUIntBE(trailerAt, 3) === 0) break;
    }
    // The reply to `enable` is a bare trailer.
    return replies.subarray(TRAILER_BYTES, -TRAILER_BYTES).toString();
  }

  async #run(daemon: Daemon, ...flags: readonly string[]): Promise<void> {
    const process = this.spawn(
      [
        // Each daemon leaves a folder for crash logs in /var/tmp.
        ...['unshare', '--mount', 'sh', '-c', 'mount -t tmpfs frr /var/tmp && exec "$0" "$@"'],
        `/usr/lib/frr/${daemon}`,
        '--config_file=/dev/null',
        `--pid_file=${this.folder}/${daemon}.pid`,
        `--socket=${this.folder}/zserv.api`,
        `--vty_socket=${this.folder}`,
        '--vty_port=0',
        '--log=stdout',
        '--log-level=warnings',
        ...flags,
      ],
      daemon,
    );
    await process.until(`${daemon} answers`, () => this.#ask(daemon, 'show version'));
  }
}

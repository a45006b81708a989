import { isIPv6 } from 'node:net';
import { type Path, Router, type Settings } from './router.ts';

function configuration({ asn, port, neighbors, config }: Settings, routerId: string): string {
  const sessions = neighbors.map((neighbor, index) => {
    const statements = [
      `description "${neighbor.address}"`,
      `local port ${port} as ${asn}`,
      `neighbor ${neighbor.address} ${neighbor.asn === 'external' ? '' : 'as '}${neighbor.asn}`,
      'passive',
      'error wait time 1, 1',
      neighbor.multihop ? 'multihop' : 'direct',
      neighbor.password && `password "${neighbor.password}"`,
      neighbor.bfd && 'bfd',
      !neighbor.gracefulRestart && 'graceful restart off',
      ...(neighbor.extra ?? []),
      ...neighbor.families.map((family) => {
        const extended =
          family === 4 && isIPv6(neighbor.address.replace(/%.*/, '')) ? 'extended next hop;' : '';
        return `ipv${family} { import all; export none; ${extended} }`;
      }),
    ];
    return `protocol bgp neighbor${index} { ${statements.filter(Boolean).join('; ')}; }`;
  });
  const needsBfd = neighbors.some(({ bfd }) => bfd) && !config.includes('protocol bfd');
  return [
    `router id ${routerId};`,
    'log stderr { info, remote, warning, error, auth, fatal, bug };',
    'protocol device {}',
    ...[4, 6].map(
      (family) => `protocol kernel { merge paths; ipv${family} { export where source = RTS_BGP; }; }`,
    ),
    needsBfd ? 'protocol bfd {}' : '',
    ...sessions,
    config,
    '',
  ].join('\n');
}

function pathOf(text: string): Path {
  const field = (name: string): string | undefined => new RegExp(`BGP\\.${name}: ?(.*)`).exec(text)?.[1];
  const number = (name: string): number | undefined => (field(name) ? Number(field(name)) : undefined);
  const tuples = (name: string): string[] =>
    [...(field(name) ?? '').matchAll(/\((.*?)\)/g)].map(([, tuple = '']) => tuple.replace(/, ?/g, ':'));
  return {
    nextHop: field('next_hop')?.replace(/^:: /, '').split(' ')[0] ?? '',
    asPath: field('as_path')?.split(' ').filter(Boolean).map(Number) ?? [],
    localPref: number('local_pref'),
    med: number('med'),
    communities: tuples('community'),
    largeCommunities: tuples('large_community'),
    stale: false,
  };
}

/** BIRD 2. The protocol of the nth neighbour is `neighborN`, counting from 0. */
export class Bird extends Router {
  /** birdc's output, errors included. */
  async birdc(command: string): Promise<string> {
    const { stdout, stderr } = await this.host.tryRun(['birdc', '-s', `${this.folder}/bird.ctl`, command]);
    if (!stdout.startsWith('BIRD')) throw new Error(`birdc: ${stderr || stdout}`);
    return stdout;
  }

  async established(): Promise<string[]> {
    const sessions = (await this.birdc('show protocols all')).matchAll(/Established\s+Description: +(\S+)/g);
    return [...sessions].map(([, address = '']) => address).sort();
  }

  async prefixes(): Promise<string[]> {
    return ((await this.birdc('show route where source = RTS_BGP')).match(/^\S+\/\d+/gm) ?? []).sort();
  }

  protected async readPaths(prefix: string): Promise<Path[]> {
    return (await this.birdc(`show route ${prefix} all`)).split('BGP.origin').slice(1).map(pathOf);
  }

  protected async launch(settings: Settings): Promise<void> {
    const file = this.host.sandbox.writeFile(
      `${this.folder}/bird.conf`,
      configuration(settings, this.host.ipv4),
    );
    const process = this.spawn(['bird', '-f', '-c', file, '-s', `${this.folder}/bird.ctl`]);
    await process.until('BIRD answers', () => this.birdc('show status'));
  }
}

import { type Host, until } from '../index.ts';

/** Records the IPv4 routes that a router's kernel loses, however briefly. */
export async function watchKernelRoutes(host: Host): Promise<{ deleted(): Promise<string[]> }> {
  const monitor = host.spawn(['ip', '-4', 'monitor', 'route']);
  // A marker route shows that the monitor listens, and later that it has caught up.
  const mark = (marker: string) =>
    until('the monitor has seen the marker', async () => {
      await host.ip(`route add blackhole ${marker}`, `route delete blackhole ${marker}`);
      return monitor.lines.some((line) => line.includes(marker));
    });
  await mark('10.255.0.1');
  return {
    async deleted() {
      await mark('10.255.0.2');
      await monitor.stop();
      return monitor.lines.flatMap((line) => /^Deleted ([\d./]+)/.exec(line)?.[1] ?? []);
    },
  };
}

import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { onTestFinished } from 'vitest';
import { readLinks } from '../../../speaker/host/links.ts';
import { PacketSocket } from '../../../speaker/host/packet-socket.ts';
import { connectTcp } from '../../../speaker/host/tcp.ts';
import { inNamespace } from '../harness/netns.ts';
import { type Host, type Lab, withCapabilities } from '../index.ts';

/** Opens something in a host's namespace, and closes it when the test ends. */
export function openIn<T extends { close(): void }>(host: Host, open: () => T): T {
  const opened = inNamespace(host.namespacePath, open);
  onTestFinished(() => opened.close());
  return opened;
}

export function linkOf(host: Host, name = 'eth0') {
  return inNamespace(host.namespacePath, readLinks).find((link) => link.name === name);
}

/** IEEE 802's EtherType for local experiments: no kernel sends or answers it. */
export const TEST_TYPE = 0x88b5;

export function testFrame(to: string, text: string, vlan?: number): Buffer {
  const tag = vlan === undefined ? '' : `8100${vlan.toString(16).padStart(4, '0')}`;
  const header = `${to.replaceAll(':', '')}0200000000fe${tag}${TEST_TYPE.toString(16)}`;
  return Buffer.concat([Buffer.from(header, 'hex'), Buffer.from(text)]);
}

/** A packet socket that keeps the text of each test frame. */
export function listen(host: Host, { name = 'eth0', ...options } = {}) {
  const link = linkOf(host, name);
  const texts: string[] = [];
  const onFrame = (frame: Buffer) => {
    if (frame.readUInt16BE(12) === TEST_TYPE) texts.push(frame.toString('utf8', 14));
  };
  const socket = openIn(
    host,
    () => new PacketSocket({ link, etherType: TEST_TYPE, filter: [], onFrame, ...options }),
  );
  return { socket, texts };
}

export async function connectFrom(host: Host, target, signal?: AbortSignal) {
  const socket = await inNamespace(host.namespacePath, () => connectTcp(target, signal));
  onTestFinished(() => void socket.destroy());
  return socket;
}

/** Gives the command that plays a scene of a file in programs/, with NET_RAW alone. */
export function scenesIn(lab: Lab) {
  const koffi = createRequire(import.meta.url).resolve('koffi');
  return async (program: string, scene: string, capabilities = ['net_raw']): Promise<string[]> => {
    const { outputFiles } = await build({
      entryPoints: [fileURLToPath(new URL(`programs/${program}.ts`, import.meta.url))],
      bundle: true,
      format: 'esm',
      platform: 'node',
      alias: { koffi },
      external: [koffi],
      write: false,
    });
    const file = lab.sandbox.writeFile(`${program}.mjs`, outputFiles[0].text);
    return withCapabilities(capabilities, [process.execPath, '--expose-gc', file, scene]);
  };
}

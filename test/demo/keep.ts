import { chmodSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { HAILER } from '../lab/harness/daemon.ts';
import type { Lab } from '../lab/harness/lab.ts';
import { LAB_DIR } from '../lab/harness/sandbox.ts';
import { repoRoot, toolPath } from '../setup/paths.mjs';
import { heading, say } from './narrate.ts';

/** Opens the lab to the user, until this process is ended. */
export async function keep(lab: Lab, address: string): Promise<never> {
  await lab.client.addLink(lab.management, { name: 'mgmt0' });
  const script = (name: string, body: string): string => {
    const path = lab.sandbox.writeFile(name, `#!/bin/sh\n${body}\n`);
    chmodSync(lab.sandbox.outside(path), 0o755);
    return path;
  };
  script('bin/hailer', `exec ${HAILER.map(quoted).join(' ')} "$@"`);
  const shell = script(
    'shell',
    `cd ${quoted(repoRoot)}
    [ $# -gt 0 ] || set -- bash --norc
    export PATH=${quoted(`${LAB_DIR}/bin:${toolPath()}`)} KUBECONFIG=${lab.kubeconfig} HOME=${LAB_DIR} no_proxy='*' NO_PROXY='*'
    exec ip netns exec ${lab.client.name} env PS1='client# ' "$@"`,
  );
  await lab.api.watch('Service', ({ metadata, spec }, type) => {
    if (type !== 'ADDED' || !spec.ipFamilies || !spec.ports) return;
    lab.placePods(`${metadata.namespace}/${metadata.name}`, lab.nodes).catch((error) => say(error.message));
  });

  heading('The lab stays up until you press Ctrl-C here');
  say(`In another terminal, open a shell on the client:

  sudo nsenter --target ${lab.sandbox.pid} --mount --pid ${shell}

and try:

  kubectl get services
  curl http://${isIPv6(address) ? `[${address}]` : address}/
  hailer explain web
  kubectl create service loadbalancer mine --tcp=80

A new Service gets an echo pod on every node.`);
  return new Promise(() => {});
}

function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

import { chmodSync, existsSync, mkdtempSync, readdirSync } from 'node:fs';
import { LAB_DIR, Lab, NAMESPACE } from '../lab/index.ts';
import { Builder, IMAGE, PAUSE_IMAGE } from './build.ts';
import { KubeletNode, removeNodes } from './kubelet-node.ts';

/** A whole cluster of two nodes that hold Hailer's image under the tags `old` and `new`. */
export class Cluster {
  readonly lab = new Lab({
    apiOnly: true,
    crds: false,
    rbac: false,
    families: ['IPv4'],
    apiServerFlags: ['--disable-admission-plugins='],
  });
  // Images are too large for the lab's folder, which is in memory.
  readonly #folder = mkdtempSync(`/var/tmp/hailer-image-${process.pid}-`);
  readonly builder = new Builder(this.#folder);
  readonly nodes = [1, 2].map((index) => new KubeletNode(this.lab, index, this.#folder));

  async start(): Promise<void> {
    await removeInterruptedRuns();
    chmodSync(this.#folder, 0o755);
    await this.builder.prepare();
    await this.builder.build(`${IMAGE}:old`);
    const archives = [await this.builder.save(PAUSE_IMAGE), await this.builder.save(`${IMAGE}:old`)];
    await this.lab.start();
    this.#startControllers();
    await Promise.all(this.nodes.map((node) => node.create()));
    await this.#routeToPods();
    await Promise.all(this.nodes.map((node) => node.boot(archives)));
    await Promise.all(this.nodes.map((node) => node.ctr(`images tag ${IMAGE}:old ${IMAGE}:new`)));
  }

  async stop(): Promise<void> {
    await this.lab.stop();
    await removeNodes(this.#folder);
  }

  helm(...args: readonly string[]): Promise<string> {
    const command = ['helm', `--kubeconfig=${this.lab.kubeconfig}`, `--namespace=${NAMESPACE}`, ...args];
    return this.lab.controlPlane.host.run(command, { timeoutMs: 240_000 });
  }

  async logs(): Promise<string> {
    const parts = [
      this.lab.kubectl(['get', 'pods,events', '-A']),
      ...this.nodes.map((node) => node.podLogs()),
    ];
    return [this.lab.logs(12), ...(await Promise.all(parts))].join('\n');
  }

  #startControllers(): void {
    const common = [`--kubeconfig=${this.lab.kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
    const { host } = this.lab.controlPlane;
    host.spawn(['kube-scheduler', ...common]);
    host.spawn([
      'kube-controller-manager',
      ...common,
      `--root-ca-file=${LAB_DIR}/api.crt`,
      `--service-account-private-key-file=${LAB_DIR}/api.key`,
      `--flex-volume-plugin-dir=${LAB_DIR}/volume-plugins`,
    ]);
  }

  async #routeToPods(): Promise<void> {
    for (const host of [this.lab.controlPlane.host, ...this.nodes])
      for (const node of this.nodes)
        if (node !== host) await host.ip(`route add ${node.podRange} via ${node.links[1]?.ipv4}`);
  }
}

async function removeInterruptedRuns(): Promise<void> {
  for (const name of readdirSync('/var/tmp')) {
    const pid = /^hailer-image-(\d+)-/.exec(name)?.[1];
    if (pid && !existsSync(`/proc/${pid}`)) await removeNodes(`/var/tmp/${name}`);
  }
}

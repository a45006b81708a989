import { randomUUID } from 'node:crypto';
import { Api, type Endpoint, NAMESPACE } from './api.ts';
import type { Host } from './host.ts';
import type { LabProcess } from './process.ts';
import { LAB_DIR } from './sandbox.ts';

export const API_PORT = 6443;
export const ETCD_URL = 'http://127.0.0.1:2379';

// Both wait for controllers that the lab does not run.
const NO_ADMISSION = '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition';

/** Go programs need less CPU with fewer garbage collections, and with one thread where several labs share the cores. */
export const LIGHT_GO = { GOGC: '400', ...(process.env.VITEST && { GOMAXPROCS: '1' }) };

/** etcd and kube-apiserver on one host. There is no controller manager, so nothing is garbage-collected. */
export class ControlPlane {
  readonly host: Host;
  readonly api: Api;
  readonly endpoint: Endpoint;
  readonly adminToken = randomUUID();
  apiServer: LabProcess | undefined;
  etcd: LabProcess | undefined;
  certificate = '';
  key = '';
  readonly #flags: readonly string[];
  readonly #tokens = new Map<string, string>();

  constructor(host: Host, flags: readonly string[]) {
    this.host = host;
    this.#flags = flags;
    this.endpoint = { host, address: host.ipv4, port: API_PORT, ca: () => this.certificate };
    this.api = new Api(this.endpoint, this.adminToken);
  }

  async start(): Promise<void> {
    const { sandbox, ipv4 } = this.host;
    const identity = async (): Promise<void> => {
      await this.host.run(
        `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=lab \
          -addext subjectAltName=IP:${ipv4},IP:10.96.0.1,IP:127.0.0.1 -keyout api.key -out api.crt`,
        { cwd: LAB_DIR },
      );
      this.certificate = sandbox.readFile('api.crt');
      this.key = sandbox.readFile('api.key');
      sandbox.writeFile('tokens.csv', `${this.adminToken},admin,admin,system:masters\n`);
    };
    await Promise.all([identity(), this.startEtcd()]);
    await this.startApiServer();
  }

  /** Remembered, so that a daemon can be started while the API server is down. */
  async tokenFor(serviceAccount: string): Promise<string> {
    const token = this.#tokens.get(serviceAccount) ?? (await this.api.tokenFor(serviceAccount));
    this.#tokens.set(serviceAccount, token);
    return token;
  }

  /** Call it after deleting the ServiceAccounts, which voids their tokens. */
  forgetTokens(): void {
    this.#tokens.clear();
  }

  /** Writes a kubeconfig and returns its path in the lab. */
  kubeconfig(name: string, token: string, port = API_PORT): string {
    const cluster = {
      server: `https://${this.host.ipv4}:${port}`,
      'certificate-authority-data': Buffer.from(this.certificate).toString('base64'),
    };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'lab', cluster }],
      users: [{ name, user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: name } }],
      'current-context': 'lab',
    };
    return this.host.sandbox.writeFile(`${name}.kubeconfig`, JSON.stringify(config));
  }

  /** Words to put before a command, so that it finds a pod's service account and variables. */
  asInPod(name: string, token: string, port = API_PORT): string[] {
    for (const [file, text] of Object.entries({ token, namespace: NAMESPACE, 'ca.crt': this.certificate }))
      this.host.sandbox.writeFile(`${name}.account/${file}`, text);
    const mount = 'mkdir -p "$1" && mount --bind "$0" "$1" && shift && exec env "$@"';
    return [
      ...['unshare', '--mount', 'sh', '-c', mount],
      ...[`${LAB_DIR}/${name}.account`, '/run/secrets/kubernetes.io/serviceaccount'],
      ...[`KUBERNETES_SERVICE_HOST=${this.host.ipv4}`, `KUBERNETES_SERVICE_PORT=${port}`],
    ];
  }

  async startEtcd(): Promise<void> {
    if (this.etcd?.running) return;
    const flags = [
      `--data-dir=${LAB_DIR}/etcd`,
      `--listen-client-urls=${ETCD_URL}`,
      `--advertise-client-urls=${ETCD_URL}`,
      '--listen-peer-urls=http://127.0.0.1:2380',
    ];
    // etcd 3.4 starts on Arm only when told to.
    const env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};
    this.etcd = this.host.spawn(['etcd', ...flags], { name: 'etcd', env: { ...LIGHT_GO, ...env } });
    await this.etcd.until('etcd answers', () => this.host.fetch(`${ETCD_URL}/version`));
  }

  async startApiServer(): Promise<void> {
    if (this.apiServer?.running) return;
    const flags = [
      `--etcd-servers=${ETCD_URL}`,
      `--advertise-address=${this.host.ipv4}`,
      `--secure-port=${API_PORT}`,
      `--tls-cert-file=${LAB_DIR}/api.crt`,
      `--tls-private-key-file=${LAB_DIR}/api.key`,
      `--token-auth-file=${LAB_DIR}/tokens.csv`,
      '--authorization-mode=RBAC',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${LAB_DIR}/api.crt`,
      `--service-account-signing-key-file=${LAB_DIR}/api.key`,
      '--allow-privileged',
      ...(this.#flags.some((flag) => flag.startsWith('--disable-admission-plugins')) ? [] : [NO_ADMISSION]),
      ...this.#flags,
    ];
    this.apiServer = this.host.spawn(['kube-apiserver', ...flags], { name: 'kube-apiserver', env: LIGHT_GO });
    await this.apiServer.until('the API server is ready', () => this.api.request('GET', '/readyz'));
    await this.api.apply(
      ['default', NAMESPACE].map((name) => ({ kind: 'Namespace', apiVersion: 'v1', metadata: { name } })),
    );
  }

  async stopApiServer(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    await this.apiServer?.stop(signal);
    this.api.agent.destroy();
  }

  /** Takes a snapshot of etcd's volume. The function restores it with no revision bump, and restarts the API server. */
  async snapshotEtcd(): Promise<(beforeApiServer?: () => Promise<void>) => Promise<void>> {
    await this.etcd?.freeze();
    await this.host.run(`cp -a ${LAB_DIR}/etcd ${LAB_DIR}/snapshot`);
    await this.etcd?.thaw();
    return async (beforeApiServer) => {
      await Promise.all([this.stopApiServer(), this.stopEtcd()]);
      await this.host.run(`rm -r ${LAB_DIR}/etcd && mv ${LAB_DIR}/snapshot ${LAB_DIR}/etcd`);
      await this.startEtcd();
      await beforeApiServer?.();
      await this.startApiServer();
    };
  }

  async stopEtcd(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    await this.etcd?.stop(signal);
  }
}

import type { Resource } from '../shared/api/resources.ts';
import type { ClusterFlags } from './cluster.ts';
import { PROGRAM } from './command.ts';
import { shellAppend, shellCommand, shellJson } from './output/shell.ts';

export interface Subject {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
}

/** Writes commands for the user. They carry the user's own flags, so they act on the cluster that was read. */
export class Suggest {
  readonly #kubectlFlags: readonly string[];
  readonly #hailerFlags: readonly string[];

  constructor({ kubeconfig, context, hailerNamespace, lbClass }: ClusterFlags) {
    const given = (flags: Record<string, string | undefined>): string[] =>
      Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
    this.#kubectlFlags = given({ kubeconfig, context });
    this.#hailerFlags = given({
      kubeconfig,
      context,
      'hailer-namespace': hailerNamespace,
      'lb-class': lbClass,
    });
  }

  hailer(...args: readonly string[]): string {
    return shellCommand(...PROGRAM, ...args, ...this.#hailerFlags);
  }

  kubectl(...args: readonly string[]): string {
    return shellCommand('kubectl', ...this.#kubectlFlags, ...args);
  }

  /** `kubectl -n NAMESPACE VERB KIND/NAME ARGS`. */
  on(verb: string, { kind, namespace, name }: Subject, ...args: readonly string[]): string {
    // Calico has a BGPPeer too.
    const type = kind === 'BGPPeer' ? 'bgppeer.metallb.io' : kind.toLowerCase();
    return this.kubectl(
      ...(namespace ? ['-n', namespace] : []),
      ...verb.split(' '),
      `${type}/${name}`,
      ...args,
    );
  }

  /** A list of operations is a JSON patch; an object is merged. */
  patch(subject: Subject, patch: object): string {
    return shellAppend(
      this.on('patch', subject, ...(Array.isArray(patch) ? ['--type=json'] : []), '-p'),
      shellJson(patch),
    );
  }

  create({ apiVersion, kind }: Resource, namespace: string, name: string, spec: unknown): string {
    const object = { apiVersion, kind, metadata: { name, namespace }, spec };
    // Unlike a here-document, this can be pasted with any indent.
    return `printf %s ${shellJson(object)} |\n  ${this.kubectl('create', '-f', '-')}`;
  }
}

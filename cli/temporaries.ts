import type { KubeObject } from '../shared/api/objects.ts';
import type { ApiResult, Target } from '../shared/kube/client.ts';
import { SetupError } from '../shared/runtime/errors.ts';
import { sleep } from '../shared/runtime/sleep.ts';
import type { Session } from './cluster.ts';
import { Suggest } from './suggest.ts';

const DELETE_ATTEMPTS = 3;
const DELETE_TIMEOUT_MS = 5000;

/** Objects that a command creates for as long as it runs. */
export class Temporaries {
  readonly #session: Session;
  readonly #targets: Target[] = [];

  constructor(session: Session) {
    this.#session = session;
  }

  async create<T = KubeObject>(target: Target, object: object): ApiResult<T> {
    const result = await this.#session.client.create<T>(target, object);
    // A request that got no answer, or a server's error, may still have landed.
    if (result.ok || result.error.status === 0 || result.error.status >= 500) this.#targets.push(target);
    return result;
  }

  /** Throws a SetupError with the commands for what it could not delete. */
  async deleteAll(): Promise<void> {
    const left = await Promise.all(
      this.#targets.splice(0).map(async (target) => ((await this.#delete(target)) ? [] : target)),
    );
    const commands = left.flat().map((target) => this.commandToDelete(target));
    if (commands.length > 0) throw new SetupError(`Could not clean up. Run: ${commands.join('; ')}`);
  }

  /** On one line, for an error message. */
  commandToDelete({ resource, namespace, name = '' }: Target): string {
    const subject = { kind: resource.kind, namespace: namespace ?? null, name };
    return new Suggest(this.#session.flags).on('delete', subject).replaceAll(' \\\n ', '');
  }

  async #delete(target: Target): Promise<boolean> {
    for (let attempt = 0; attempt < DELETE_ATTEMPTS; attempt++) {
      await sleep(attempt * 500);
      if ((await this.#session.client.delete(target, { timeoutMs: DELETE_TIMEOUT_MS })).ok) return true;
    }
    return false;
  }
}

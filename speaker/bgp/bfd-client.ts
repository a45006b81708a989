// The BFD session that guards one peer (RFC 5882). It outlives BGP's connections while their addresses stay the same.
import type { BfdEngine, BfdSession, BfdStatus, BfdTarget } from '../engines.ts';

export interface BfdClientListener {
  onChange(): void;
  onFailure(): void;
}

function pathOf({ peer, local, link, vrf, multihop }: BfdTarget): string {
  return [peer, local, link, vrf, multihop].join();
}

export class BfdClient {
  readonly #engine: BfdEngine;
  readonly #listener: BfdClientListener;
  #running: { readonly path: string; readonly session: BfdSession } | undefined;
  #status: BfdStatus | undefined;
  #generation = 0;

  constructor(engine: BfdEngine, listener: BfdClientListener) {
    this.#engine = engine;
    this.#listener = listener;
  }

  get status(): BfdStatus | undefined {
    return this.#status;
  }

  watch(target: BfdTarget): void {
    const path = pathOf(target);
    if (this.#running?.path === path) {
      this.#running.session.setProfile(target.profile);
      return;
    }
    void this.close();
    const generation = this.#generation;
    const session = this.#engine.open(target, (status) => {
      if (generation !== this.#generation) return;
      this.#status = status;
      // Only a session that was up can fail, so a router without BFD still gets its routes (RFC 5882 §4.1).
      if (status.failed) this.#listener.onFailure();
      this.#listener.onChange();
    });
    this.#running = { path, session };
  }

  /** Resolves once AdminDown has been sent. */
  async close(): Promise<void> {
    const running = this.#running;
    this.#generation++;
    this.#running = undefined;
    this.#status = undefined;
    await running?.session.close();
  }
}

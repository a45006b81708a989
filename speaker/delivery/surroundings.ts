// The cluster, reduced to what the prober asks of it. No I/O.
import type { Observation } from '../../shared/api/report.ts';
import type { Ip } from '../../shared/net/ip.ts';
import type { AddressPlan, Planner } from '../../shared/plan/planner.ts';
import { rankCandidates } from '../../shared/plan/rank.ts';
import { layer2OwnerOf, type Path, pathTo, watchedBy } from './paths.ts';
import type { Surroundings, Target } from './prober.ts';

const RIVALS_ASKED = 2;
/** With more candidates than this, asking all standbys would add up at the pods. */
const MAX_STANDBYS = 10;
const MAX_CHANGED = 16;
/** Addresses looked at for one question. */
const MAX_SCANNED = 100;

/** Those that would get the address first come first. */
export function candidatesOf({ rankAddress, layer2, bgp }: AddressPlan): string[] {
  const all = [...rankCandidates(rankAddress, layer2?.candidates ?? []), ...(bgp?.candidates ?? [])];
  return [...new Set(all.filter(({ running }) => running).map(({ node }) => node))];
}

interface Turns {
  /** Addresses whose Service or pods have changed, where a proxy that has stopped shows first. Newest last. */
  changed: Ip[];
  rest: Iterator<Ip, undefined> | undefined;
}

export interface View {
  readonly nodeName: string;
  readonly planner: Planner;
  readonly store: { addresses(): Iterable<Ip> };
}

export class Targets {
  readonly #view: View;
  #turns = new Map<string, Turns>();
  /** The planner for which the watched nodes were chosen. Whatever could change them replaces it. */
  #planner: Planner | undefined;

  constructor(view: View) {
    this.#view = view;
  }

  noteChanged(address: Ip): void {
    for (const turns of this.#turns.values())
      turns.changed = [...turns.changed.filter((each) => each !== address), address].slice(-MAX_CHANGED);
  }

  pathOf({ node, address }: Target): Path | undefined {
    return this.#pathTo(node, this.#view.planner.plan(address));
  }

  /** `observations` are the other speakers'. */
  surroundings(observations: readonly Observation[]): Surroundings {
    const { planner, nodeName } = this.#view;
    const watched = this.#watched();
    const silent = observations.filter(({ result }) => result === 'silent');
    const silentHere = new Set(silent.filter(({ node }) => node === nodeName).map(({ address }) => address));
    return {
      watched,
      // Would a move help this node's addresses? And is a watched node silent from here too?
      requested: [
        ...[...silentHere].flatMap((address) => this.#rivalsFor(address)),
        ...silent.filter(({ node }) => watched.includes(node)),
      ],
      answeredElsewhere: observations
        .filter(({ answeredBefore }) => answeredBefore)
        .map(({ address }) => address),
      nextAddress: (node) => this.#nextAddress(node),
      canAsk: (target) => this.pathOf(target) !== undefined,
      isWorthAsking: (target) => this.#isWorthAsking(target),
      isHeld: (address) => planner.cluster.holdersOf(address).length > 0,
    };
  }

  #pathTo(node: string, plan: AddressPlan): Path | undefined {
    const { planner, nodeName } = this.#view;
    const { speakers } = planner.cluster;
    const [own, other] = [speakers.get(nodeName), speakers.get(node)];
    return own && other?.report.delivery && other !== own ? pathTo(own, other, plan) : undefined;
  }

  #watched(): string[] {
    const { planner, nodeName } = this.#view;
    const own = planner.cluster.speakers.get(nodeName);
    if (own && planner !== this.#planner) {
      const nodes = watchedBy(own, planner.cluster.speakers.values());
      this.#turns = new Map(
        nodes.map((node) => [node, this.#turns.get(node) ?? { changed: [], rest: undefined }]),
      );
      this.#planner = planner;
    }
    return [...this.#turns.keys()];
  }

  #rivalsFor(address: Ip): Target[] {
    const rivals: Target[] = [];
    const plan = this.#view.planner.plan(address);
    for (const node of candidatesOf(plan))
      if (this.#pathTo(node, plan) && rivals.push({ node, address }) === RIVALS_ASKED) break;
    return rivals;
  }

  #nextAddress(node: string): Ip | undefined {
    const turns = this.#turns.get(node);
    for (let scanned = 0, restarts = 0; turns && scanned < MAX_SCANNED && restarts < 2; scanned++) {
      turns.rest ??= this.#view.store.addresses()[Symbol.iterator]();
      const address = turns.changed.pop() ?? turns.rest.next().value;
      if (address && this.#isWorthAsking({ node, address })) return address;
      if (address) continue;
      turns.rest = undefined;
      restarts++;
    }
    return undefined;
  }

  #isWorthAsking({ node, address }: Target): boolean {
    const { planner, nodeName } = this.#view;
    const plan = planner.plan(address);
    const owner = layer2OwnerOf(planner.cluster, plan);
    // This node's kernel would answer each SYN-ACK by asking the link, in vain, who has the address.
    if (owner === nodeName) return false;
    const isFew = (plan.layer2?.candidates.length ?? 0) <= MAX_STANDBYS;
    return (owner === node || isFew || plan.bgp !== undefined) && this.#pathTo(node, plan) !== undefined;
  }
}

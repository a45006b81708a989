import type { Ip } from '../../../shared/net/ip.ts';
import type { Link } from '../../../shared/net/link.ts';
import type { L2Findings } from '../../../speaker/engines.ts';
import { OwnershipMachine } from '../../../speaker/ownership/machine.ts';
import { TICK } from '../../../speaker/ownership/timing.ts';
import type { Packet } from '../../../speaker/ownership/wire/packets.ts';
import type { ApiView } from './api.ts';
import { Host, type Lan } from './lan.ts';
import type { World } from './world.ts';

/** As a socket's buffer would. */
const MAX_QUEUED = 2000;

/** A node's further link. */
class Nic extends Host {
  onPacket: (from: Host, packet: Packet, unicast: boolean) => void = () => {};

  override deliver(from: Host, packet: Packet, unicast: boolean) {
    super.deliver(from, packet, unicast);
    this.onPacket(from, packet, unicast);
  }
}

/** A host with a speaker, driven as speaker/layer2/driver.ts drives it. */
export class Node extends Host {
  machine: OwnershipMachine | undefined;
  /** What it has concluded about its peers. */
  readonly news: ReturnType<OwnershipMachine['takeNews']> = [];
  readonly owned = new Set<Ip>();
  findings: L2Findings | undefined;
  /** Itself, as eth0, and any more. */
  readonly nics: Host[] = [this];
  frozen = false;
  /** How late its timers fire, at most. */
  jitterMs = 1;

  /** What the API server is told of it. */
  readonly status = {
    restarting: false,
    ready: true,
    bootId: 0,
    draining: false,
    canForward: true,
    score: 0,
  };
  reachesApi = true;
  /** It renews its Lease, but its watches deliver nothing. */
  watchesStall = false;
  renewedMs = Number.NEGATIVE_INFINITY;

  readonly #world: World;
  /** The last that the API server showed it, and that with its own links as they are. */
  #fromApi: ApiView | undefined;
  #view: ApiView | undefined;
  /** What the kernel's filter would pass. */
  #answered: Set<Ip> | undefined;
  #queued: (() => void)[] = [];
  #routineBeats: ((machine: OwnershipMachine) => void)[] = [];
  #timer = 0;
  #tickedMs = 0;
  #paceMs = 0;

  constructor(world: World, name: string) {
    super(world.lan, name, world.families);
    this.#world = world;
  }

  get links() {
    return this.nics.map(({ link }) => link);
  }

  addLink(lan: Lan) {
    const nic = new Nic(lan, this.name, this.#world.families);
    nic.onPacket = (from, packet, unicast) => this.#receive(nic, from, packet, unicast);
    this.nics.push(nic);
  }

  start() {
    this.stop('SIGKILL');
    this.machine = new OwnershipMachine(this.name, this.#world.settings);
    this.machine.setLinks(this.links);
    this.#tick();
  }

  stop(signal: 'SIGTERM' | 'SIGKILL') {
    if (signal === 'SIGTERM' && this.machine !== undefined) {
      for (let count = 0; count < 3; count++) this.machine.sayRestarting();
      this.#flush();
      this.status.restarting = true;
    }
    this.machine = undefined;
    this.findings = undefined;
    this.#fromApi = this.#view = undefined;
    this.#answered = undefined;
    this.frozen = false;
    this.#queued = [];
    this.#routineBeats = [];
    this.#timer++;
    this.owned.clear();
  }

  /** Its old Lease lingers. */
  rename(name: string) {
    for (const nic of this.nics) nic.name = name;
    this.start();
  }

  powerOff() {
    this.stop('SIGKILL');
    for (const nic of this.nics) nic.powered = false;
  }

  powerOn() {
    for (const nic of this.nics) nic.powered = true;
    this.status.bootId++;
    this.start();
  }

  freeze() {
    this.frozen = true;
  }

  thaw() {
    this.frozen = false;
    for (const run of this.#queued.splice(0)) run();
  }

  setCarrier(up: boolean, nic: Host = this) {
    this.changeLink({ up }, nic);
  }

  changeLink(changes: Partial<Link>, nic: Host = this) {
    nic.link = { ...nic.link, ...changes };
    this.input((machine) => machine.setLinks(this.links));
    if (this.#fromApi) this.#show(this.#fromApi.seenFrom(this));
  }

  see(view: ApiView) {
    if (this.machine === undefined) return;
    if (this.#fromApi !== view) this.#show(view.seenFrom(this));
    this.#fromApi = view;
    if (this.machine.takeViewRequest()) this.input((machine) => machine.confirmView());
  }

  /** Gives the speaker what has changed since its last view. */
  #show(view: ApiView) {
    const before = this.#view;
    this.#view = view;
    const changed = [...view.addresses.values()].filter(
      (spec) => before?.addresses.get(spec.address) !== spec,
    );
    const removed = [...(before?.addresses.keys() ?? [])].filter((address) => !view.addresses.has(address));
    this.input((machine) => {
      if (before?.peers !== view.peers) machine.setPeers(view.peers);
      machine.update(changed, removed);
      if (before === undefined) machine.begin(this.#world.api.recordedOwners);
    });
  }

  input(apply: (machine: OwnershipMachine) => void) {
    const { machine } = this;
    if (machine === undefined) return;
    if (this.frozen) {
      this.#queued.push(() => this.input(apply));
      return;
    }
    apply(machine);
    this.#flush();
    if (this.#paceMs === TICK.fastMs) return;
    const { paceMs } = machine;
    if (paceMs !== this.#paceMs) this.#schedule(paceMs);
  }

  override deliver(from: Host, packet: Packet, unicast: boolean) {
    super.deliver(from, packet, unicast);
    this.#receive(this, from, packet, unicast);
  }

  #receive(nic: Host, from: Host, packet: Packet, unicast: boolean) {
    if (packet.kind === 'echo' || this.#queued.length > MAX_QUEUED) return;
    const receive = (machine: OwnershipMachine) => machine.receive(nic.link.name, from.link.mac, packet);
    const message = packet.kind === 'message' ? packet.message : undefined;
    if (message?.kind === 'beat' && message.state === 'ready' && !message.hailed) {
      if (this.machine && this.#routineBeats.length < MAX_QUEUED) this.#routineBeats.push(receive);
      return;
    }
    this.input((machine) => {
      if (message) this.#readRoutineBeats(machine);
      if (packet.kind !== 'ask') {
        receive(machine);
        return;
      }
      const mac = machine.answerFor(nic.link.name, packet.address, from.link.mac, unicast);
      if (mac !== undefined) this.#answered ??= new Set(machine.answered());
      if (mac !== undefined && !this.#answered?.has(packet.address))
        throw new Error(`${this.name} would not have heard the question for ${packet.address}`);
      if (mac !== undefined && mac !== 'rate-cap')
        nic.send(from.link.mac, { kind: 'answer', address: packet.address, mac });
    });
  }

  #readRoutineBeats(machine: OwnershipMachine) {
    for (const receive of this.#routineBeats.splice(0)) receive(machine);
  }

  #tick() {
    const { machine } = this;
    if (machine === undefined) return;
    this.#readRoutineBeats(machine);
    this.#tickedMs = this.lan.clock.nowMs;
    machine.tick(this.#tickedMs);
    this.#flush();
    this.findings = machine.takeFindings() ?? this.findings;
    this.#schedule(machine.paceMs);
  }

  #schedule(paceMs: number) {
    const { clock, random } = this.#world;
    const timer = ++this.#timer;
    const fire = () => {
      if (timer !== this.#timer) return;
      // The driver reads its sockets before it ticks.
      if (this.frozen) this.#queued.push(() => clock.after(0, fire));
      else this.#tick();
    };
    this.#paceMs = paceMs;
    clock.after(Math.max(1, this.#tickedMs + paceMs - clock.nowMs) + random.between(0, this.jitterMs), fire);
  }

  #flush() {
    if (this.machine?.takeAnsweredChange()) this.#answered = undefined;
    for (const { link, to, packet } of this.machine?.takeOutgoing() ?? [])
      this.nics.find((nic) => nic.link.name === link)?.send(to, packet);
    this.news.push(...(this.machine?.takeNews().filter(({ kind }) => kind === 'peer') ?? []));
    for (const change of this.machine?.takeChanges() ?? []) {
      if (change.owned === this.owned.has(change.address))
        throw new Error(`${this.name} repeats ${JSON.stringify(change)}`);
      if (change.owned) this.owned.add(change.address);
      else this.owned.delete(change.address);
      this.#world.record(this, change);
    }
  }
}

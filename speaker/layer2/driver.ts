// Layer 2 on the wire thread: the ownership machine, its clock, and the sockets of every link.
import type { MessagePort } from 'node:worker_threads';
import type { Ip } from '../../shared/net/ip.ts';
import type { Logger } from '../../shared/observe/log.ts';
import { intern } from '../../shared/runtime/intern.ts';
import type { L2Address } from '../engines.ts';
import { Alarm } from '../host/alarm.ts';
import type { HostLink } from '../host/host-link.ts';
import { SystemError } from '../host/system-error.ts';
import { OwnershipMachine } from '../ownership/machine.ts';
import { TICK } from '../ownership/timing.ts';
import type { Command, Counts, Report } from './channel.ts';
import { Counters } from './counters.ts';
import { FilterChoice } from './filter-choice.ts';
import { logChanges, logNews } from './log.ts';
import { Port, type PortHost } from './port.ts';

/** A farewell that is lost only shortens the grace, but a few more cost nothing. */
const GOODBYES = 3;
const REOPEN_MS = 1000;

export function serveLayer2(port: MessagePort, log: Logger): void {
  let driver: Driver | undefined;
  const report = (message: Report): void => port.postMessage(message);
  port.on('message', (command: Command) => {
    if (command.kind === 'start')
      driver = new Driver(new OwnershipMachine(command.node, command.settings), command.magic, report, log);
    driver?.obey(command);
    if (command.kind === 'stop') driver = undefined;
  });
}

export class Driver implements PortHost {
  readonly machine: OwnershipMachine;
  readonly magic: number;
  readonly counters = new Counters();
  readonly log: Logger;
  readonly #report: (message: Report) => void;
  readonly #ports = new Map<string, Port>();
  readonly #filters = new FilterChoice();
  readonly #alarm = new Alarm(() => this.#tick());
  #reopen: NodeJS.Timeout | undefined;
  #tickedMs = 0;
  #paceMs = 0;
  #draining = false;

  constructor(machine: OwnershipMachine, magic: number, report: (message: Report) => void, log: Logger) {
    this.machine = machine;
    this.magic = magic;
    this.#report = report;
    this.log = log;
    this.#tick();
  }

  obey(command: Command): void {
    switch (command.kind) {
      case 'start':
        this.#setLinks(command.links);
        this.#report({ kind: 'started' });
        break;
      case 'links':
        this.#setLinks(command.links);
        break;
      case 'peers':
        this.machine.setPeers(command.peers);
        break;
      case 'update':
        this.#update(command.changed, command.removed);
        break;
      case 'begin':
        this.machine.begin(command.recordedOwners);
        break;
      case 'await-peers':
        this.machine.awaitPeers(command.awaited);
        break;
      case 'survey':
        this.machine.survey(command.items);
        break;
      case 'view-confirmed':
        this.machine.confirmView();
        break;
      case 'depart':
        this.machine.depart();
        break;
      case 'count':
        this.#report({ kind: 'counts', counts: this.counts() });
        break;
      case 'stop':
        this.#stop();
        return;
    }
    this.afterInput();
  }

  afterInput(): void {
    if (this.#draining) return;
    this.#flush();
    if (this.#paceMs === TICK.fastMs) return;
    const { paceMs } = this.machine;
    if (paceMs !== this.#paceMs) this.#schedule(paceMs);
  }

  #tick(): void {
    // A probe counts as missed only once everything that has arrived is read. After a pause, so do claims.
    const wasPaused = performance.now() - this.#tickedMs > 2 * this.#paceMs;
    this.#read(wasPaused || this.machine.awaitsAnswers);
    const nowMs = performance.now();
    this.machine.tick(nowMs);
    this.#filters.narrowIfAtRest(nowMs, this.machine);
    this.#flush();
    if (this.machine.takeViewRequest()) this.#report({ kind: 'confirm-view' });
    const findings = this.machine.takeFindings();
    if (findings !== undefined) this.#report({ kind: 'findings', findings });
    this.#tickedMs = performance.now();
    this.#schedule(this.machine.paceMs);
  }

  #read(everything: boolean): void {
    this.#draining = true;
    for (const port of this.#ports.values())
      if (everything) port.drain();
      else port.readRoutineBeats();
    this.#draining = false;
  }

  #schedule(paceMs: number): void {
    this.#paceMs = paceMs;
    this.#alarm.set(Math.max(1, this.#tickedMs + paceMs - performance.now()));
  }

  #flush(): void {
    // Before the announcements, which draw questions.
    if (this.machine.takeAnsweredChange()) {
      this.#filters.widen(performance.now());
      this.#report({ kind: 'answered' });
    }
    const filter = this.#filters.takeFilter();
    if (filter !== undefined) for (const port of this.#ports.values()) port.setFilter(filter);
    for (const { link, to, packet } of this.machine.takeOutgoing()) this.#ports.get(link)?.send(to, packet);
    const changes = this.machine.takeChanges();
    const news = this.machine.takeNews();
    if (news.length > 0) logNews(this.log, news);
    if (news.some((each) => each.kind === 'peer' && each.state === 'alive'))
      this.#report({ kind: 'peer-alive' });
    if (changes.length === 0) return;
    logChanges(this.log, changes);
    this.#report({ kind: 'ownership', changes });
  }

  #update(changed: readonly L2Address[], removed: readonly Ip[]): void {
    const listen = (address: Ip, wanted: boolean): void => {
      for (const port of this.#ports.values()) port.listen(address, wanted);
    };
    for (const address of removed) {
      if (this.#filters.delete(address)) listen(address, false);
      this.counters.addresses.delete(address);
    }
    for (const { address } of changed) if (this.#filters.add(address)) listen(address, true);
    this.machine.update(shareCandidates(changed), removed);
  }

  #setLinks(links: readonly HostLink[]): void {
    clearTimeout(this.#reopen);
    for (const [name, port] of this.#ports) {
      if (links.some((link) => link.name === name && link.index === port.index)) continue;
      port.close();
      this.#ports.delete(name);
    }
    for (const link of links) {
      const port = this.#ports.get(link.name);
      if (port === undefined) this.#open(link);
      else port.setLink(link);
    }
    const open = links.filter(({ name }) => this.#ports.has(name));
    if (open.length < links.length)
      this.#reopen = setTimeout(() => this.obey({ kind: 'links', links }), REOPEN_MS);
    this.machine.setLinks(open);
  }

  #open(link: HostLink): void {
    try {
      const port = new Port(link, this.#filters.filter, this);
      this.#ports.set(link.name, port);
      for (const address of this.#filters.addresses) port.listen(address, true);
    } catch (error) {
      if (!(error instanceof SystemError)) throw error;
      this.log.warn({ link: link.name }, `Cannot announce on ${link.name}: ${error.message}`);
    }
  }

  counts(): Counts {
    for (const port of this.#ports.values()) this.counters.drop('buffer-full', port.takeDropCount());
    const { addresses, drops } = this.counters;
    return { addresses, drops, probes: this.machine.probes };
  }

  #stop(): void {
    this.#alarm.close();
    clearTimeout(this.#reopen);
    for (let count = 0; count < GOODBYES; count++) this.machine.sayRestarting();
    this.#flush();
    for (const port of this.#ports.values()) port.close();
    this.#report({ kind: 'stopped' });
  }
}

/** Arrays are shared within one message, but each message brings its own copies. */
function shareCandidates(changed: readonly L2Address[]): L2Address[] {
  const shared = new Map<L2Address['candidates'], L2Address['candidates']>();
  return changed.map(({ address, rankAddress, candidates, moveTo }) => {
    const known = shared.get(candidates) ?? intern(candidates.map(intern));
    shared.set(candidates, known);
    return {
      address,
      rankAddress: rankAddress === address ? address : rankAddress,
      candidates: known,
      moveTo,
    };
  });
}

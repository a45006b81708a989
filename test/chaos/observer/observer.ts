// Gathers the evidence from the lab and hands it to the checks, which are pure.
import type { Daemon } from '../../lab/harness/daemon.ts';
import type { Host } from '../../lab/harness/host.ts';
import type { LabProcess } from '../../lab/harness/process.ts';
import { until } from '../../lab/harness/until.ts';
import { isOnSecond, isRouted, NODES, type Site } from '../site.ts';
import type { Violation } from './cluster.ts';
import { judgeDelivery, type Outage } from './delivery.ts';
import { type Disturbance, onSegment, SEGMENTS, segmentOf } from './disturbance.ts';
import { Flows } from './flows.ts';
import { History } from './history.ts';
import { Requests } from './requests.ts';
import { aftermath, judgeRound, mustKeepConnections, type Round } from './round.ts';
import { Routes } from './routes.ts';
import { announcersOf, type Scene, unsettled, whyUnannounced } from './settled.ts';
import { StoreWatch } from './store-watch.ts';
import { type Trend, trendOf, type UsageSample } from './usage.ts';
import { visit } from './visit.ts';
import { Wire } from './wire.ts';

/** Well over the longest wait that the manual names: 50 s for a silent watch, 60 s between BGP attempts. */
const PATIENCE_MS = 90_000;

/** Where a fault notes what it does. */
export interface FaultLog {
  readonly store: StoreWatch;
  /** Notes that something is disturbed for as long as `action` takes. */
  during(kind: Disturbance['kind'], node: string | undefined, action: () => Promise<unknown>): Promise<void>;
  /** Waits, while a node is off the LAN, until the others serve the streams' layer 2 addresses. */
  expectFailover(promise: 3 | 5): Promise<void>;
}

interface RoundStart extends Pick<Round, 'owners' | 'nextHops' | 'local' | 'pods'> {
  readonly uids: ReadonlySet<string>;
  readonly leader: string;
  readonly broken: boolean;
}

export class Observer {
  readonly violations: Violation[] = [];
  /** Each time that a Service said Announced while its clients failed. */
  readonly outages: Outage[] = [];
  readonly store: StoreWatch;
  readonly totals = {
    sightings: 0,
    moves: 0,
    datagrams: 0,
    lost: 0,
    connections: 0,
    broken: 0,
    requests: 0,
    failed: 0,
    visits: 0,
    visitsWithoutVerdict: 0,
  };
  readonly #site: Site;
  readonly #history = new History();
  readonly #wires: readonly Wire[];
  readonly #routes: Routes;
  readonly #flows: Flows;
  readonly #requests: Requests;
  readonly #usage = new Map<LabProcess, UsageSample[]>();
  readonly #explained = new Set<string>();
  /** Of the whole run, and of this round. */
  readonly #everDisturbed: Disturbance[] = [];
  #disturbances: Disturbance[] = [];
  #before: RoundStart = {
    owners: new Map(),
    nextHops: new Map(),
    local: new Set(),
    pods: new Map(),
    uids: new Set(),
    leader: '',
    broken: false,
  };

  /** One lookout for each segment. Nothing else may run on them: their questions come from ever-changing MACs. */
  constructor(site: Site, lookouts: readonly Host[]) {
    const { lab } = site;
    this.#site = site;
    this.#wires = lookouts.map((lookout) => new Wire(lookout, (mac) => lab.network.nameOf(mac)));
    for (const address of site.apiAddresses) this.#wires[0].addresses.add(address);
    this.#routes = new Routes(site);
    this.#flows = new Flows(site);
    this.#requests = new Requests(site, this.#history.cluster);
    this.store = new StoreWatch(lab.controlPlane.host, (change) => {
      this.violations.push(...this.#history.apply(change));
      if (change.object.kind === 'Service' || change.object.kind === 'EndpointSlice') this.#requests.update();
      if (change.object.kind !== 'Service') return;
      for (const address of this.#history.cluster.addresses)
        if (!isRouted(address)) this.#wires[Number(isOnSecond(address))].addresses.add(address);
    });
    void this.store.run();
  }

  /** Waits for the first settled state, and starts the traffic. */
  async begin(): Promise<void> {
    const scene = await this.#converge().then((each) => each.scene);
    const steady = Object.keys(this.#site.steady);
    await this.#flows.start(steady.flatMap((name) => scene?.cluster.services.get(name)?.addresses ?? []));
    this.#requests.start();
    for (const wire of this.#wires) wire.take();
    this.#routes.take();
    if (scene) this.#startRound(scene);
  }

  close(): void {
    this.store.stop();
    for (const each of [...this.#wires, this.#flows, this.#requests]) each.close();
  }

  logFor(fault: string, segment: Disturbance['segment'] = 'lan'): FaultLog {
    return {
      store: this.store,
      expectFailover: (promise) => this.#expectFailover(promise),
      during: async (kind, node, action) => {
        const disturbance = { fault, kind, node, segment, fromMs: Date.now(), toMs: Infinity };
        for (const list of [this.#disturbances, this.#everDisturbed]) list.push(disturbance);
        await action();
        disturbance.toMs = Date.now();
      },
    };
  }

  /** Waits until all is well again, then judges what happened on the way. Returns what it last waited for. */
  async endRound(): Promise<string | undefined> {
    const { scene, lastAwaited } = await this.#converge();
    await this.#judgeWire();
    const { sent, failures } = this.#requests.take();
    const { outages, violations } = judgeDelivery(failures, this.#everDisturbed);
    this.outages.push(...outages);
    // The bounds are times, which a plain run does not judge: it has to pass on a machine of any load.
    if (!this.#site.plain) this.violations.push(...violations);
    this.totals.requests += sent;
    this.totals.failed += failures.length;
    await this.#site.revive();
    await this.#flows.reconnect();
    this.#startRound(scene ?? (await this.#look()));
    return lastAwaited;
  }

  /** For each daemon, its longest run. */
  trends(): Trend[] {
    const trends = [...this.#usage].flatMap(([{ name }, samples]) => trendOf(name, samples) ?? []);
    const byAge = trends.toSorted((a, b) => a.minutes - b.minutes);
    const longest = new Map(byAge.map((trend) => [trend.name, trend]));
    return [...longest.values()].sort((a, b) => a.name.localeCompare(b.name));
  }

  async #expectFailover(promise: 3 | 5): Promise<void> {
    const streams = [...this.#flows.streams].filter(([address]) => !isRouted(address));
    await this.#waitFor(async () => {
      const received = streams.map(([, stream]) => stream.report().received);
      const answers = await this.#answers();
      return streams
        .filter(
          ([address, stream], at) =>
            answers.get(address)?.length !== 1 || stream.report().received === received[at],
        )
        .map(([address]) => ({
          promise,
          message: `${address} did not fail over; [${answers.get(address)}] answer`,
        }));
    });
  }

  /** Each segment is judged by the faults that can reach it. */
  async #judgeWire(): Promise<void> {
    const { everCandidate, cluster } = this.#history;
    const { owners, nextHops, local, pods } = this.#before;
    const routeChanges = this.#routes.take();
    const alwaysCandidate = new Map(this.#history.alwaysCandidate);
    // The API server's address follows the health of the API servers.
    if (!this.#disturbances.some(({ kind }) => kind === 'api'))
      for (const address of this.#site.apiAddresses) alwaysCandidate.set(address, NODES);
    for (const [at, wire] of this.#wires.entries()) {
      const isHere = (address: string): boolean => segmentOf(address) === SEGMENTS[at];
      const way = {
        disturbances: this.#disturbances.filter((each) => onSegment(each, SEGMENTS[at])),
        owners: new Map([...owners].filter(([address]) => isHere(address))),
        sightings: wire.take(),
        everCandidate,
      };
      const reports = [...this.#flows.streams]
        .filter(([address]) => isHere(address))
        .map(([address, stream]) => ({ address, ...stream.report() }));
      const kept = reports.map(({ address }) => address).filter((each) => mustKeepConnections(way, each));
      const { asked, broken } = await this.#flows.tryConnections(kept);
      this.violations.push(
        ...judgeRound({
          ...way,
          configBroken: this.#before.broken || cluster.broken.length > 0,
          nextHops,
          local,
          pods,
          failures: this.#requests.failures,
          alwaysCandidate,
          routeChanges: routeChanges.filter(({ address }) => isHere(address)),
          lost: new Map(reports.map(({ address, lost }) => [address, lost])),
          broken,
        }),
      );
      this.totals.sightings += way.sightings.length;
      this.totals.connections += asked;
      for (const count of broken.values()) this.totals.broken += count;
      for (const { sent, lost } of reports) {
        this.totals.datagrams += sent;
        this.totals.lost += lost;
      }
    }
  }

  async #answers(): Promise<Map<string, string[]>> {
    const bySegment = await Promise.all(this.#wires.map((wire) => wire.answers()));
    return new Map(bySegment.flatMap((answers) => [...answers]));
  }

  #startRound({ answers, cluster, tables }: Scene): void {
    const owners = new Map(
      [...answers].flatMap(([address, nodes]) => nodes.map((node) => [address, node] as const)),
    );
    for (const [address, node] of owners)
      if ((this.#before.owners.get(address) ?? node) !== node) this.totals.moves++;
    const uids = new Set(cluster.balanced.map(({ uid }) => uid));
    const [nextHops] = tables.values();
    const local = new Set(cluster.balanced.flatMap((each) => (each.local ? each.addresses : [])));
    const podsOf = (address: string): string[] =>
      cluster.holdersOf(address).flatMap((each) => cluster.nodesBehind(each, address));
    this.#before = {
      owners,
      nextHops,
      local,
      pods: new Map(cluster.addresses.map((address) => [address, podsOf(address)])),
      uids,
      leader: this.#leader(),
      broken: cluster.broken.length > 0,
    };
    this.#disturbances = aftermath(this.#disturbances, Date.now());
    this.#history.settle();
    for (const stream of this.#flows.streams.values()) stream.reset();
    for (const process of this.#site.processes)
      this.#usage.set(process, [
        ...(this.#usage.get(process) ?? []),
        { atMs: Date.now(), ...process.usage() },
      ]);
  }

  async #converge(): Promise<{ scene?: Scene; lastAwaited?: string }> {
    let scene: Scene | undefined;
    let lastAwaited: string | undefined;
    const settled = await this.#waitFor(async () => {
      const revision = await this.store.latestRevision();
      await until('the observer has caught up', () => this.store.revision >= revision || this.store.gap);
      const lagging = this.#site.daemons.filter((daemon) => !this.#site.isWatching(daemon));
      let open: Violation[] = lagging.map(({ process }) => ({
        promise: 'convergence',
        message: `the ${process.name} does not watch all that it did`,
      }));
      if (open.length === 0) {
        scene = await this.#look();
        open = unsettled(scene);
        if (open.length === 0) open = await this.#tryTraffic(scene);
        if (open.length === 0) open = await this.#tryExplain(scene);
      }
      lastAwaited = open[0]?.message ?? lastAwaited;
      return open;
    });
    if (this.store.gap) throw new Error(`The observer missed a version: ${this.store.gap}`);
    return { scene: settled ? scene : undefined, lastAwaited };
  }

  /** What `check` still finds when patience runs out is a violation. */
  async #waitFor(check: () => Promise<Violation[]>): Promise<boolean> {
    let open: Violation[] = [];
    const isOver = async (): Promise<boolean> => {
      open = this.#site
        .crashed()
        .map((name) => ({ promise: 'no crash', message: `the ${name} ended by itself` }));
      if (open.length > 0) return true;
      open = await check().catch((error): Violation[] => [
        { promise: 'convergence', message: String(error) },
      ]);
      return open.length === 0;
    };
    await until('all is well', isOver, { timeoutMs: PATIENCE_MS }).catch(() => {});
    this.violations.push(...open);
    return open.length === 0;
  }

  async #look(): Promise<Scene> {
    const { lab, controllers, apiAddresses } = this.#site;
    const metricsOf = (daemon: Daemon) => daemon.metrics();
    const answers = await this.#answers();
    const [tables, speakerMetrics, controllerMetrics] = await Promise.all([
      this.#routes.tables(),
      Promise.all(lab.nodes.map(async ({ name, speaker }) => [name, await metricsOf(speaker)] as const)),
      Promise.all(controllers.map(metricsOf)),
    ]);
    // Events are best effort: they die with a controller, and one that the API server refuses is dropped.
    const eventsFlowed =
      this.#leader() === this.#before.leader &&
      !this.#disturbances.some(({ kind }) => kind === 'api' || kind === 'controller');
    return {
      cluster: this.#history.cluster,
      isRouted,
      answers,
      tables,
      apiAddresses,
      speakerMetrics: new Map(speakerMetrics),
      controllerMetrics: controllerMetrics.flat(),
      eventIsDue: ({ uid }) => eventsFlowed && !this.#before.uids.has(uid),
    };
  }

  /** Every announced Service answers, and every stream flows. */
  async #tryTraffic(scene: Scene): Promise<Violation[]> {
    const served = scene.cluster.balanced.filter((service) => !whyUnannounced(scene, service));
    const visits = served.flatMap((service) =>
      service.addresses.map((address) => {
        const announcers = announcersOf(scene, address).map((name) => this.#site.lab.node(name));
        return visit(this.#site.clientFor(address), service, address, announcers);
      }),
    );
    const results = await Promise.all(visits);
    const found = results.filter((result) => result !== 'no verdict').flat();
    if (found.length > 0) return found;
    this.totals.visits += results.length;
    this.totals.visitsWithoutVerdict += results.filter((result) => result === 'no verdict').length;
    await Promise.all([...this.#flows.streams.values()].map((stream) => stream.waitForAnswers(2)));
    return [];
  }

  /** Asks about one Service in trouble, if its reason has not come up before. */
  async #tryExplain({ cluster }: Scene): Promise<Violation[]> {
    for (const { name, allocated, announced } of cluster.balanced) {
      const reason = [allocated, announced].find((condition) => condition?.status === 'False')?.reason;
      if (!reason || this.#explained.has(reason)) continue;
      const { stdout, stderr } = await this.#site.lab.hailer(['explain', `default/${name}`, '-o', 'json']);
      if (!stdout.includes(`"${reason}"`))
        return [
          { promise: 7, message: `explain does not give ${name}'s reason ${reason}: ${stdout}${stderr}` },
        ];
      this.#explained.add(reason);
      break;
    }
    return [];
  }

  #leader(): string {
    const { holderIdentity, leaseTransitions } =
      this.#history.cluster.find('Lease', 'hailer-controller')?.spec ?? {};
    return `${holderIdentity} ${leaseTransitions}`;
  }
}

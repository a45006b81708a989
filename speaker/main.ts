import { readFileSync } from 'node:fs';
import { BLANK_REPORT } from '../shared/api/speaker-lease.ts';
import { ClusterCache } from '../shared/kube/cache.ts';
import { warnAboutCache } from '../shared/kube/cache-warnings.ts';
import { type Daemon, runDaemon } from '../shared/kube/daemon.ts';
import { keepFootprintSmall } from '../shared/runtime/footprint.ts';
import { VERSION } from '../shared/runtime/version.ts';
import { createBfdEngine } from './bfd/engine.ts';
import { createBgpEngine } from './bgp/engine.ts';
import { NOTHING_OBSERVED } from './delivery/engine.ts';
import { departureOf } from './departure/decide.ts';
import { handOver } from './departure/hand-over.ts';
import { Kubelet } from './departure/kubelet.ts';
import type { BgpEngine, Layer2Engine, Layer2Listener } from './engines.ts';
import { parseSpeakerFlags, type SpeakerFlags } from './flags.ts';
import { keepHeapTrimmed } from './host/libc.ts';
import { requireNetRaw } from './host/packet-socket.ts';
import { startLayer2 } from './layer2/engine.ts';
import { followVip } from './reconcile/api-address.ts';
import { ForwardingCheck } from './reconcile/forwarding.ts';
import { Journal } from './reconcile/journal.ts';
import { OwnLease } from './reconcile/lease.ts';
import { LocalCluster } from './reconcile/local-cluster.ts';
import { Reconciler } from './reconcile/loop.ts';
import { removeHostRules, requireNetAdmin } from './rules/driver.ts';
import { isRetiring } from './rules/retirement.ts';
import { startWireThread } from './worker/thread.ts';

/** Starts the protocols, whose findings go into this node's report. */
async function startEngines(
  flags: SpeakerFlags,
  { metrics, log }: Daemon,
  cluster: LocalCluster,
  journal: Journal,
  events: Pick<Layer2Listener, 'onOwnership' | 'onPeerAlive'>,
): Promise<{ layer2: Layer2Engine; bgp: BgpEngine }> {
  // Also loads koffi on this thread. If only the worker has, the process crashes when the worker ends.
  requireNetRaw();
  const ports = startWireThread(log);
  const layer2 = await startLayer2(ports.layer2, flags.nodeName, flags, metrics, {
    onLinks: (links) => cluster.amendReport({ links }),
    ...events,
    onFindings: (findings) => cluster.amendFindings('layer2', findings),
  });
  const bgp = createBgpEngine({
    nodeName: flags.nodeName,
    restartTimeS: Math.ceil(flags.bgpRestartTime / 1000),
    bfd: createBfdEngine(ports.bfd, metrics),
    metrics,
    log,
    listener: {
      onFindings: (findings) =>
        cluster.amendFindings('bgp', { ...findings, sessions: journal.onSessions(findings.sessions) }),
    },
  });
  return { layer2, bgp };
}

async function start(flags: SpeakerFlags, daemon: Daemon): Promise<void> {
  const { nodeName: node, lbClass } = flags;
  const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  const excludeLabel = flags.ignoreExcludeLb ? 'ignore' : flags.strictExcludeLb ? 'strict' : 'honour';
  const cache = new ClusterCache(daemon.client, daemon.apiErrors, {
    namespace: daemon.namespace,
    lbClass,
    node,
  });
  warnAboutCache(daemon, cache);
  const cluster = new LocalCluster(cache, node, { ...BLANK_REPORT, version: VERSION, bootId, excludeLabel });
  const lease = new OwnLease(daemon, {
    node,
    durationMs: flags.leaseDuration,
    report: () => cluster.report,
    owner: () => cluster.owner,
  });
  const forwarding = new ForwardingCheck({
    proxyPort: flags.proxyHealthPort,
    bootId,
    node: () => cluster.node,
    links: () => cluster.report.links,
    onChange: (forwarding) => cluster.amendReport({ forwarding }),
  });
  const kubelet = new Kubelet(flags.kubeletHealthPort);
  const journal = new Journal(cluster);
  let reconciler: Reconciler | undefined;

  if (flags.hostRules) requireNetAdmin();
  else await removeHostRules(daemon.log);
  const engines = startEngines(flags, daemon, cluster, journal, {
    onOwnership: (changes) => {
      journal.onOwnership(changes);
      reconciler?.onOwnership(changes);
    },
    onPeerAlive: () => reconciler?.rules?.notePeerReturned(),
  });
  const [{ layer2, bgp }, previous] = await Promise.all([engines, lease.readPrevious()]);
  keepFootprintSmall();
  keepHeapTrimmed();
  const listed = cache.start();
  const endRules = async (): Promise<void> => {
    await reconciler?.rules?.stop();
    if (!flags.hostRules || !flags.daemonSet || !(await isRetiring(daemon, flags.daemonSet))) return;
    cluster.amendReport({ hostRules: undefined });
    await removeHostRules(daemon.log);
  };
  daemon.onShutdown(async () => {
    for (const part of [reconciler, cache, forwarding, journal]) part?.stop();
    // Only a router that does graceful restart goes on using this node's routes.
    const sessions = cluster.report.sessions.filter(({ gracefulRestart }) => gracefulRestart);
    cluster.amendReport({ state: 'restarting', sessions });
    await Promise.all([endRules().then(() => lease.stop()), layer2.stop(), bgp.stop()]);
  });

  const sameBoot = previous?.bootId === bootId;
  journal.resume(previous);
  cluster.amendReport({ waiver: previous?.waiver ?? [] });
  if (flags.deliveryProbes)
    cluster.amendReport({ delivery: (sameBoot && previous.delivery) || NOTHING_OBSERVED });
  if (flags.hostRules)
    cluster.amendReport({ hostRules: { inForce: sameBoot && previous.hostRules?.inForce === true } });
  // The report depends on the Node, and each change of it makes every daemon decide all addresses again.
  await listed.nodes;
  await forwarding.start(sameBoot ? previous.forwarding : undefined);
  await followVip(flags.vipHealthPort, previous?.vip, (vip) => cluster.amendReport({ vip }));
  // The Lease is written while the other lists are still being read, so speakers that start together learn of each other.
  await Promise.all([lease.start(), listed.all]);

  const publish = (): void => lease.publish();
  reconciler = new Reconciler({
    daemon,
    cluster,
    layer2,
    bgp,
    forwarding,
    drainDelayMs: flags.bgpDrainDelay,
    arpInspection: flags.arpInspection,
    publish,
  });
  await reconciler.start(sameBoot);
  const running = { cluster, reconciler, bgp };
  // Steps run in reverse, so this one has everything still at work.
  daemon.onShutdown(async () => {
    const kubeletState = await kubelet.stateAtShutdown();
    const departure = departureOf(await cache.currentNode(node), kubeletState);
    if (departure === undefined) return;
    daemon.log.info(
      { cause: departure.cause },
      'The node is departing: handing its addresses and routes over',
    );
    await handOver(departure, running);
  });
  publish();
  daemon.setReady(() => cache.config);
}

export async function main(args: readonly string[]): Promise<void> {
  const flags = parseSpeakerFlags(args);
  await runDaemon('speaker', flags, (daemon) => start(flags, daemon));
}

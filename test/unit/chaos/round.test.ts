import { expect, test } from 'vitest';
import { aftermath, DOUBLE_ANSWERS, judgeRound, mustKeepConnections } from '../../chaos/observer/round.ts';
import { promisesOf } from './support.ts';

const [L2, ROUTED] = ['10.0.0.1', '10.200.0.1'];
const both = (nodes) => new Map([L2, ROUTED].map((address) => [address, nodes]));
const lost = (address) => ({ lost: new Map([...both(0), [address, 3]]) });

const QUIET = {
  disturbances: [],
  configBroken: false,
  owners: new Map([[L2, 'a']]),
  nextHops: both(['a', 'b']),
  local: new Set(),
  pods: both(['c']),
  everCandidate: both(new Set(['a', 'b'])),
  alwaysCandidate: both(['a', 'b']),
  sightings: [],
  routeChanges: [],
  failures: [],
  lost: both(0),
  broken: both(0),
};

const fault = (kind, node?, toMs = 1000) => ({ disturbances: [{ kind, node, fromMs: 0, toMs }] });
const claim = (node) => ({ sightings: [{ address: L2, node, atMs: 500 }] });
const route = (address, nodes, deleted = false) => ({ routeChanges: [{ address, nodes, deleted }] });

const failing = (count) => ({
  failures: Array.from({ length: count }, (_, index) => ({ address: L2, atMs: 500 * (index - count) })),
});

const STRAY = { address: L2, node: 'b', atMs: 400, question: { number: 0, atMs: 400 } };
const CORRECTED = { sightings: [STRAY, ...claim('a').sightings] };

const after = (nowMs) => ({ disturbances: aftermath(fault('segment').disturbances, nowMs) });

function doubles(count, fromMs) {
  const questions = Array.from({ length: count }, (_, number) => ({ number, atMs: fromMs + 250 * number }));
  const answers = (question) =>
    ['a', 'b'].map((node) => ({ address: L2, node, atMs: question.atMs + 1, question }));
  return { sightings: questions.flatMap(answers) };
}

test.for([
  ['a quiet round', [claim('a')], []],
  ['two answers during a handover', [fault('drain', 'a'), doubles(DOUBLE_ANSWERS - 1, 0)], []],
  ['two answers for longer', [fault('drain', 'a'), doubles(DOUBLE_ANSWERS, 0)], [3]],
  ['two answers during a partition', [fault('segment', undefined, 9000), doubles(30, 0)], []],
  ['two answers after it', [fault('segment', undefined, 9000), doubles(30, 9000)], [3]],
  ['a move without cause', [claim('b')], [4]],
  ['a move after its clients failed for 2 s', [claim('b'), failing(4)], [4]],
  ['and for 5 s', [claim('b'), failing(10)], []],
  ['a move from an owner that was cut off', [claim('b'), fault('link', 'a')], []],
  ['a move to a node that was cut off', [claim('b'), fault('link', 'b')], [4]],
  ['its answer on returning', [{ sightings: [STRAY] }, fault('link', 'b')], [4]],
  ['that answer, corrected by the owner', [CORRECTED, fault('link', 'b')], []],
  ['a corrected answer from a node that was never away', [CORRECTED], [4]],
  ['a move after a short freeze', [claim('b'), fault('speaker', 'a', 4000)], [4]],
  ['a move after a long freeze', [claim('b'), fault('speaker', 'a', 12_000)], []],
  ['a move during an announced restart', [claim('b'), fault('restart', 'a', 12_000)], [4]],
  ['a move under packet loss', [claim('b'), fault('loss')], [4]],
  ['a move after the pod left', [claim('b'), { alwaysCandidate: both(['b']) }], []],
  ['a move without the API server', [claim('b'), fault('api')], [5]],
  ['a move beside a broken object', [claim('b'), { configBroken: true }], [8]],
  ['a claim from a node without a pod', [claim('c'), fault('link', 'a')], [6]],
  ['a route from a node without a pod', [route(ROUTED, ['a', 'c']), fault('router')], [6]],
  ['loss when a speaker is dead', [lost(L2), fault('speaker', 'a', 20_000)], [4]],
  ['loss when the owner is cut off', [lost(L2), fault('link', 'a')], []],
  ['loss when another node is', [lost(L2), fault('link', 'b')], [4]],
  ['loss without the API server', [lost(ROUTED), fault('api')], [5]],
  ['loss when the router restarts', [lost(ROUTED), fault('router')], []],
  ['a connection that a drain breaks', [{ broken: both(1) }, fault('drain', 'a')], [10]],
  ['a move after a lost gateway', [claim('b'), fault('gateway', 'a')], []],
  ['loss on the link meanwhile', [lost(L2), fault('gateway', 'a')], [4]],
  ['a move after a third node has crashed briefly', [claim('b'), fault('crash', 'c')], [4]],
  ['and for long enough to silence its pods', [claim('b'), fault('crash', 'c', 6000)], []],
  ['but not if it had none', [claim('b'), fault('crash', 'c', 6000), { pods: both(['b']) }], [4]],
  ['a move from a renumbered owner', [claim('b'), fault('renumbering', 'a')], [4]],
  ['a move from a renamed owner', [claim('b'), fault('renaming', 'a')], [4]],
  ['the same under Local', [claim('b'), fault('renaming', 'a'), { local: new Set([L2]) }], []],
  ['a route written again as it was', [route(ROUTED, ['b', 'a']), fault('api')], []],
  ['a route that loses a next hop', [route(ROUTED, ['a']), fault('api')], [5]],
  ['a session that expires just after a partition', [route(ROUTED, ['a']), after(3000)], []],
  ['one that expires a hold time later', [route(ROUTED, ['a']), after(10_000)], [4]],
  ['a layer 2 move just after a partition', [claim('b'), after(3000)], [4]],
  ['a withdrawal without the API server', [route(ROUTED, ['a'], true), fault('api')], [5]],
  ['a withdrawal in a graceful restart', [route(ROUTED, ['a'], true), fault('restart', 'a', 20_000)], [4]],
  ['a withdrawal after the hold time', [route(ROUTED, ['a'], true), fault('speaker', 'a', 20_000)], []],
])('judges %s', ([, parts, promises]) => {
  expect(promisesOf(judgeRound(Object.assign({}, QUIET, ...parts)))).toEqual(promises);
});

test.for([
  ['a drain', [fault('drain', 'a')], [true, true]],
  ['a stall', [fault('stall', 'a')], [true, true]],
  ['a cut of the owner', [fault('link', 'a')], [false, false]],
  ['a cut of a standby', [fault('link', 'b')], [true, false]],
  ['a cut of a successor', [claim('b'), fault('link', 'b')], [false, false]],
  ['a lost gateway', [fault('gateway', 'a')], [true, false]],
  ['a released speaker', [fault('release', 'a')], [false, false]],
])('knows which connections must survive %s', ([, parts, kept]) => {
  const round = Object.assign({}, QUIET, ...parts);
  expect([L2, ROUTED].map((address) => mustKeepConnections(round, address))).toEqual(kept);
});

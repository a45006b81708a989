import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { clientIpReport, renderClientIp } from '../../../cli/client-ip/command.ts';
import { createEchoServer } from '../../../cli/client-ip/echo.ts';
import { probe } from '../../../cli/client-ip/probe.ts';
import { announcingNodesFor, podProgress } from '../../../cli/client-ip/progress.ts';
import { attemptOf, judgeAttempts } from '../../../cli/client-ip/verdict.ts';
import { link, node, storeOf } from '../../support/cluster.ts';
import { l2, lan, service, situationOf, tooWide, words, workload } from './support.ts';

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

test('the probe reads what the echo server saw', async () => {
  const port = await listening(createEchoServer());
  expect(await probe('127.0.0.1', port)).toEqual({
    ok: true,
    value: { sentFrom: '127.0.0.1', seen: '127.0.0.1' },
  });
});

test.each([
  ['a web page', (response) => response.end('<html>')],
  ['JSON without an address', (response) => response.end('{"client": 5}')],
  ['an answer without end', (response) => response.write('x'.repeat(10_000))],
])('the probe is not fooled by %s', async (_, answer) => {
  const port = await listening(createServer((_request, response) => answer(response)));
  expect(await probe('127.0.0.1', port)).toEqual({
    ok: false,
    error: 'something other than the echo pod answered',
  });
});

const saw = (seen, sentFrom = '10.2.0.3') => ({ ok: true, value: { sentFrom, seen } });
const SAME = saw('10.2.0.3');
const SILENT = { ok: false, error: 'no answer' };
const weave = workload('DaemonSet', 'weave', { image: 'x.test/weave-kube:2.6.0' });

test.each([
  ['its own address', SAME, SAME, [], true, [], 'a pod on a sees'],
  ["a node's", saw('10.1.0.11'), SAME, [], false, ['error'], "a's address on eth0"],
  ["the gateway's", saw('10.1.0.1'), saw('10.1.0.1'), [], false, ['error'], 'That router masquerades'],
  [
    'an unknown one',
    saw('10.7.7.7'),
    saw('10.7.7.7'),
    [],
    false,
    ['error'],
    'an address that no node reports',
  ],
  ["Weave's", saw('10.32.0.1'), saw('10.32.0.1'), [weave], false, ['error'], 'NO_MASQ_LOCAL=1'],
  ['nothing at the external address', SILENT, SAME, [], null, ['error'], 'The pod and kube-proxy work.'],
  ['nothing at the NodePort', SAME, SILENT, [], true, ['warning'], 'Hailer does not need NodePorts.'],
  ['nothing at all', SILENT, SILENT, [], null, ['error'], 'from a machine that can reach a'],
  [
    'a client that is a node',
    saw('10.1.0.11', '10.1.0.11'),
    SILENT,
    [],
    null,
    ['warning'],
    'ran inside the cluster',
  ],
])('the pod sees %s', async (_, external, nodePort, others, preserved, severities, phrase) => {
  const situation = await situationOf([
    node('a', { report: { links: [link('eth0', undefined, { gateways: ['10.1.0.1'] })] } }),
    others,
  ]);
  const attempts = [
    attemptOf(situation, 'external', '10.1.1.0:80', external),
    attemptOf(situation, 'nodePort', '10.1.0.11:30080', nodePort),
  ];
  const report = clientIpReport({ node: 'a', attempts, findings: judgeAttempts(situation, attempts, 'a') });
  expect([report.preserved, report.findings.map(({ severity }) => severity)]).toEqual([
    preserved,
    severities,
  ]);
  expect(words(renderClientIp(report))).toContain(phrase);
  expect(tooWide(renderClientIp(report))).toEqual([]);
});

test('the pod is placed only where the address would be announced', () => {
  const nodes = [
    node('a'),
    node('no-speaker', { report: false }),
    node('not-ready', { conditions: { Ready: 'False' } }),
    node('drained', { annotations: { 'hailer.dev/drain': 'true' } }),
    node('elsewhere', { report: { links: [link('eth0', ['10.5.0.1/24'])] } }),
  ];
  const store = storeOf(lan(), l2(), nodes, service('echo', { local: true, pods: [] }));
  expect(announcingNodesFor(store, store.services.get('default/echo'))).toEqual(['a']);
});

test.each([
  [
    { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'full' }] },
    'starting',
    'Unschedulable: full',
  ],
  [
    { containerStatuses: [{ state: { waiting: { reason: 'ContainerCreating' } } }] },
    'starting',
    'ContainerCreating',
  ],
  [{ containerStatuses: [{ state: { terminated: { reason: 'Error' } } }] }, 'failed', 'Error'],
  [{ phase: 'Failed', reason: 'Evicted' }, 'failed', 'Evicted'],
])('a pod with %j is %s', (status, state, detail) =>
  expect(podProgress({ status })).toEqual({ state, detail }),
);

// Answers that a real API server cannot be made to give. test/lab/core has the faults that it can.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { NODES } from '../../../../shared/api/resources.ts';
import { ApiErrorLog } from '../../../../shared/kube/api-errors.ts';
import { KubeClient } from '../../../../shared/kube/client.ts';
import { Informer } from '../../../../shared/kube/informer.ts';
import { sleep } from '../../../../shared/runtime/sleep.ts';

vi.mock('../../../../shared/runtime/sleep.ts');

const object = (name, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });
const line = (type, object) => `${JSON.stringify({ type, object })}\n`;
const page = (items, metadata) => (response) =>
  response.end(
    JSON.stringify({
      metadata: { resourceVersion: '1', ...metadata },
      items: items.map((name) => object(name)),
    }),
  );
const hang = (response) => response.flushHeaders();
const gone = (response) => response.writeHead(410).end('{"message":"expired"}');

/** Answers request after request from the script, and holds the first one past its end open. */
async function follow(script, watchMs = 30_000) {
  const queries = [];
  const changes = [];
  sleep.mockClear();
  const server = createServer((request, response) => {
    queries.push(Object.fromEntries(new URL(request.url, 'http://localhost').searchParams));
    (script[queries.length - 1] ?? hang)(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = { server: `http://127.0.0.1:${server.address().port}`, headers: {}, tls: {} };
  const client = await KubeClient.connect(
    { read: async () => connection, maxAgeMs: Number.POSITIVE_INFINITY },
    'test',
  );
  const source = {
    target: { resource: NODES },
    items: new Map(),
    view: ({ metadata }) => metadata.name,
    onChange: (key) => changes.push(`${key} after ${queries.length} requests`),
  };
  const informer = new Informer(client, source, new ApiErrorLog('', { error() {}, info() {} }), watchMs);
  onTestFinished(() => {
    informer.stop();
    server.close().closeAllConnections();
  });
  await informer.relist();
  await vi.waitUntil(() => queries.length > script.length, { timeout: 30_000 });
  return {
    informer,
    changes,
    restores: client.restores,
    script,
    names: [...source.items.values()],
    queries,
    pausesMs: sleep.mock.calls.map(([ms]) => ms),
  };
}

test('starts a paged list again when its token has expired', async () => {
  const { names } = await follow([
    page(['a'], { continue: 'x' }),
    gone,
    page(['b'], { continue: 'y' }),
    page(['c']),
  ]);
  expect(names).toEqual(['b', 'c']);
});

test('shows nothing of a list until its last page has come', async () => {
  const { changes } = await follow([page(['a'], { continue: 'x' }), page(['b'])]);
  expect(changes).toEqual(['a after 2 requests', 'b after 2 requests']);
});

test('goes on from the last bookmark after a watch fell silent', async () => {
  const bookmark = (response) => response.write(line('BOOKMARK', object('', '7')));
  const { queries } = await follow([page(['a']), bookmark], 200);
  expect(queries.at(-1)).toMatchObject({ watch: 'true', resourceVersion: '7' });
});

test('joins an event that is split inside a character, and drops one that is cut off', async () => {
  const bytes = Buffer.from(`${line('ADDED', object('é', '2'))}{"type":"ADD`);
  const split = bytes.indexOf('é') + 1;
  const trickle = (response) =>
    response.write(bytes.subarray(0, split), () => response.end(bytes.subarray(split)));
  const { names, queries } = await follow([page([]), trickle]);
  expect([names, queries.at(-1).resourceVersion]).toEqual([['é'], '2']);
});

test('survives an error page from a proxy in place of events', async () => {
  const { names } = await follow([
    page(['a']),
    (response) => response.end('<html>\n'),
    (response) => response.end(line('DELETED', object('a'))),
  ]);
  expect(names).toEqual([]);
});

test('lists again when etcd was restored to an older state', async () => {
  const ahead = (response) =>
    response.end(line('ERROR', { code: 504, message: 'Too large resource version: 9' }));
  expect((await follow([page(['a']), ahead, page(['b'])])).names).toEqual(['b']);
});

const listAt =
  (resourceVersion, ...items) =>
  (response) =>
    response.end(JSON.stringify({ metadata: { resourceVersion }, items }));
const unavailable = (response) => response.writeHead(503).end();

test.each([
  ['an older revision', listAt('5', object('b', '4')), 1],
  ['a revision that has caught up, with an object that went back', listAt('12', object('b', '4')), 1],
  ['a newer revision', listAt('12', object('b', '9')), 0],
  ['a version that is no number', listAt('opaque', object('b', 'opaque')), 0],
])('after an outage it lists again, and finds %s', async (_, after, count) => {
  const before = listAt('10', object('a', '3'), object('b', '9'));
  const { names, restores } = await follow([before, unavailable, ...Array(1 + count).fill(after)]);
  expect([names, restores.count]).toEqual([['b'], count]);
});

test('a watch that stays open through a restore is found out by asking for the revision', async () => {
  const { informer, restores, script, queries } = await follow([listAt('10', object('a', '9'))]);
  script.push(hang, listAt('11'), listAt('5'), listAt('5'));
  await informer.checkRevision();
  expect(restores.count).toBe(0);
  await informer.checkRevision();
  await vi.waitUntil(() => queries.at(-1).resourceVersion === '5', { timeout: 30_000 });
  expect(restores.count).toBe(1);
});

test('lists again promptly when a server is back from an outage, but spares one that expires every watch', async () => {
  const outage = Array(6).fill(unavailable);
  const expiries = Array(6).fill([gone, page(['a'])]);
  const { pausesMs } = await follow([page(['a']), ...outage, ...expiries.flat()]);
  expect(pausesMs[5]).toBeGreaterThanOrEqual(2500);
  expect(pausesMs[6]).toBeLessThanOrEqual(200);
  expect(pausesMs[11]).toBeGreaterThanOrEqual(2500);
});

test('watches that fail together try again together', async () => {
  const script = () => [page(['a']), unavailable, unavailable, unavailable, page(['a'])];
  const { pausesMs } = await follow(script());
  expect(pausesMs).toHaveLength(3);
  expect((await follow(script())).pausesMs).toEqual(pausesMs);
});

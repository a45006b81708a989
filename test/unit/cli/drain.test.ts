import { expect, test, vi } from 'vitest';
import { remainingOn, routesDueOn } from '../../../cli/drain/progress.ts';
import { deadlineIn, follow } from '../../../cli/follow.ts';
import { Temporaries } from '../../../cli/temporaries.ts';
import { SERVICES } from '../../../shared/api/resources.ts';
import { SetupError } from '../../../shared/runtime/errors.ts';
import { node, storeOf } from '../../support/cluster.ts';
import { bgp, l2, lan, service, session } from './support.ts';

const DRAINED = { annotations: { 'hailer.dev/drain': 'true' } };
const UP = { report: { sessions: [session()] } };

test.each([
  ['an address on its way', [l2(), node('b'), service('web', { owner: 'a' })], [null]],
  ['one that has arrived', [l2(), node('b'), service('web', { owner: 'b' })], []],
  ['one that nobody has confirmed yet', [l2(), node('b'), service('web')], [null]],
  ['one without pods, which nobody announces', [l2(), node('b'), service('web', { pods: [] })], []],
  ['the only node', [l2(), service('web', { owner: 'a' })], ['There is no other node.']],
  [
    'the other drained too',
    [l2(), node('b', DRAINED), service('web', { owner: 'a' })],
    ['b: drained or excluded too.'],
  ],
  [
    "the other's speaker stopped",
    [l2(), node('b', { expired: true }), service('web', { owner: 'a' })],
    ['b: no speaker is running.'],
  ],
  ['a route that another node has', [bgp(), node('b', UP), service('web', { routes: ['a', 'b'] })], [null]],
  ['a route that is withdrawn', [bgp(), node('b', UP), service('web', { routes: ['b'] })], []],
  [
    'a route that no other session carries',
    [bgp(), node('b'), service('web', { routes: ['a', 'b'] })],
    ['b: no BGP session is established.'],
  ],
])('draining with %s', (_, objects, obstacles) => {
  const store = storeOf(lan(), node('a', { ...DRAINED, ...UP }), objects);
  expect(remainingOn(store, 'a').map(({ obstacle }) => obstacle)).toEqual(obstacles);
});

test('undrain waits only for routes that can come back', () => {
  const due = (options) =>
    routesDueOn(
      storeOf(lan(), bgp(), node('a', options), node('b', UP), service('web', { routes: ['b'] })),
      'a',
    );
  expect([due(UP).length, due({}).length]).toEqual([1, 0]);
});

function watching(more) {
  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const watch = {
    signal: new AbortController().signal,
    deadlineMs: deadlineIn(60_000),
    isDone: (state) => state === 'there',
    progress: String,
    ...more,
  };
  return follow('here', watch).finally(() => stderr.mockRestore());
}

test('following bears a server that is away for a moment', async () => {
  const look = vi.fn().mockRejectedValueOnce(new SetupError('away')).mockResolvedValue('there');
  expect(await watching({ look })).toEqual({ state: 'there', ending: 'done' });
});

test('following ends at its deadline with what it last saw', async () => {
  expect(await watching({ look: async () => 'here', deadlineMs: deadlineIn(1) })).toEqual({
    state: 'here',
    ending: 'timeout',
  });
});

test('Ctrl-C does not wait for a server that hangs', async () => {
  const controller = new AbortController();
  const look = () => new Promise(() => controller.abort());
  expect(await watching({ look, signal: controller.signal })).toEqual({
    state: 'here',
    ending: 'interrupted',
  });
});

test.each([
  ['created', { ok: true }, 1],
  ['unanswered, and so perhaps created', { ok: false, error: { status: 0 } }, 1],
  ["someone else's", { ok: false, error: { status: 409 } }, 0],
])('a temporary object that is %s', async (_, result, deletions) => {
  const client = { create: async () => result, delete: vi.fn(async () => ({ ok: true })) };
  const temporaries = new Temporaries({ client, flags: {} });
  await temporaries.create({ resource: SERVICES, name: 'x' }, {});
  await temporaries.deleteAll();
  expect(client.delete).toHaveBeenCalledTimes(deletions);
});

test('what cannot be cleaned up is named, with its command', async () => {
  const client = { create: async () => ({ ok: true }), delete: async () => ({ ok: false }) };
  const temporaries = new Temporaries({ client, flags: {} });
  await temporaries.create({ resource: SERVICES, namespace: 'shop', name: 'x' }, {});
  await expect(temporaries.deleteAll()).rejects.toThrow('Run: kubectl -n shop delete service/x');
});

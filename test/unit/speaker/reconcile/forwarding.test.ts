import { EventEmitter } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ForwardingCheck } from '../../../../speaker/reconcile/forwarding.ts';

const proxy = vi.hoisted(() => ({ listens: false, askedAtMs: [] as number[] }));

vi.mock('node:http', () => ({
  get(_, onResponse) {
    const request = new EventEmitter();
    proxy.askedAtMs.push(Date.now());
    queueMicrotask(() =>
      proxy.listens
        ? onResponse({ statusCode: 200, destroy() {} })
        : request.emit('error', { code: 'ECONNREFUSED' }),
    );
    return request;
  },
}));

test('a port where nothing has listened is asked less and less often, and every 2 s once something has', async () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const onChange = vi.fn();
  const check = new ForwardingCheck({ proxyPort: 10_256, bootId: '', node: () => undefined, onChange });
  await check.start(undefined);
  await vi.advanceTimersByTimeAsync(25_000);
  proxy.listens = true;
  await vi.advanceTimersByTimeAsync(10_000);
  proxy.listens = false;
  await vi.advanceTimersByTimeAsync(4000);
  check.stop();
  expect(proxy.askedAtMs.map((ms) => ms / 1000)).toEqual([0, 2, 6, 14, 24, 34, 36, 38]);
  expect(onChange.mock.lastCall).toMatchObject([{ proxy: 'unhealthy', ready: false }]);
});

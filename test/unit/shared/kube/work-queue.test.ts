import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WorkQueue } from '../../../../shared/kube/work-queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function queueOf(outcomeOf) {
  const ran = [];
  const queue = new WorkQueue({ perSecond: 10, burst: 2, concurrency: 2 }, async (key) => {
    ran.push(key);
    return outcomeOf(key, ran);
  });
  return { queue, ran };
}

test('runs a burst, and then keeps to the rate', async () => {
  const { queue, ran } = queueOf(() => 'done');
  for (let key = 0; key < 50; key++) queue.add(key);
  await vi.advanceTimersByTimeAsync(1050);
  expect(ran).toEqual([...Array(12).keys()]);
});

test('a second pause starts over, and is followed by the steady rate', async () => {
  const { queue, ran } = queueOf(() => 'done');
  for (let key = 0; key < 50; key++) queue.add(key);
  for (const _ of [1, 2]) {
    queue.pause(1000);
    await vi.advanceTimersByTimeAsync(900);
  }
  expect(ran).toEqual([]);
  await vi.advanceTimersByTimeAsync(1150);
  expect(ran).toHaveLength(10);
});

test('keys that need no write are free', async () => {
  const { queue, ran } = queueOf(() => 'idle');
  for (let key = 0; key < 1000; key++) queue.add(key);
  await vi.advanceTimersByTimeAsync(50);
  expect(ran).toHaveLength(1000);
});

test('a key that is added while it runs runs again, afterwards and once', async () => {
  const finishers = [];
  const { queue, ran } = queueOf(() => new Promise((resolve) => finishers.push(resolve)));
  for (const _ of [1, 2, 3]) {
    queue.add('a');
    await vi.advanceTimersByTimeAsync(1000);
  }
  expect(ran).toEqual(['a']);
  finishers[0]('done');
  await vi.advanceTimersByTimeAsync(1000);
  expect(ran).toEqual(['a', 'a']);
});

test('retries until it works', async () => {
  const { queue, ran } = queueOf((_, ran) => (ran.length < 4 ? 'retry' : 'done'));
  queue.add('a');
  await vi.runAllTimersAsync();
  expect([ran.length, queue.size]).toEqual([4, 0]);
});

import { once } from 'node:events';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Metrics } from '../../../../shared/observe/metrics.ts';
import { createBfdEngine } from '../../../../speaker/bfd/engine.ts';
import { profile, target } from './builders.ts';

const UP = { state: 'Up', failed: false, notice: undefined };

/** The test plays the worker. */
function start() {
  const { port1, port2: worker } = new MessageChannel();
  onTestFinished(() => worker.close());
  const metrics = new Metrics();
  const engine = createBfdEngine(port1, metrics);
  const order = () => receiveMessageOnPort(worker)?.message;
  const say = async (message) => {
    worker.postMessage(message);
    await once(port1, 'message');
  };
  return { engine, metrics, worker, order, say };
}

test('two peers at one address share a session, which ends with the last', async () => {
  const { engine, order, say } = start();
  const [early, late] = [vi.fn(), vi.fn()];
  const first = engine.open(target(), early);
  await say({ type: 'status', id: order().id, status: UP });
  const second = engine.open(target({ profile: profile({ name: 'slow' }) }), late);
  await first.close();
  expect([early.mock.calls, late.mock.calls]).toEqual([[[UP]], [[UP]]]);
  expect([order(), order()]).toMatchObject([{ type: 'profile', profile: { name: 'slow' } }, undefined]);

  const onClosed = vi.fn();
  const closing = second.close().then(onClosed);
  expect(order()).toEqual({ type: 'close', id: 1 });
  await say({ type: 'status', id: 1, status: { ...UP, state: 'AdminDown' } });
  expect([onClosed.mock.calls.length, late.mock.calls.length]).toEqual([0, 1]);
  await say({ type: 'closed', id: 1 });
  await closing;
});

test('close does not wait for a worker that has gone', async () => {
  const { engine, worker } = start();
  const [first, second] = ['10.1.0.1', '10.1.0.2'].map((peer) => engine.open(target({ peer }), () => {}));
  const closing = first.close();
  worker.close();
  await expect(closing.then(() => second.close())).resolves.toBeUndefined();
});

test("a scrape asks the worker once, and uses MetalLB's names", async () => {
  const { engine, metrics, worker, order, say } = start();
  engine.open(target(), () => {});
  engine.open(target({ peer: 'fe80::1', link: 'eth1', vrf: 'red' }), () => {});
  await say({ type: 'status', id: order().id, status: UP });
  order();
  const counters = { controlIn: 1, controlOut: 2, echoIn: 3, echoOut: 4, upEvents: 5, downEvents: 6 };
  const statistics = { sessions: new Map([[1, counters]]), drops: new Map([['ttl', 7]]) };
  const onCount = vi.fn(() => worker.postMessage({ type: 'counted', statistics }));
  worker.on('message', onCount);

  const labels = '{peer="10.1.0.1",vrf="default"}';
  expect((await metrics.render()).split('\n')).toEqual(
    expect.arrayContaining([
      `metallb_bfd_session_up${labels} 1`,
      'metallb_bfd_session_up{peer="fe80::1%eth1",vrf="red"} 0',
      `metallb_bfd_control_packet_input${labels} 1`,
      `metallb_bfd_control_packet_output${labels} 2`,
      `metallb_bfd_echo_packet_input${labels} 3`,
      `metallb_bfd_echo_packet_output${labels} 4`,
      `metallb_bfd_session_up_events${labels} 5`,
      `metallb_bfd_session_down_events${labels} 6`,
      `metallb_bfd_zebra_notifications${labels} 1`,
      'hailer_bfd_dropped_packets_total{reason="ttl"} 7',
    ]),
  );
  expect(onCount).toHaveBeenCalledOnce();
});

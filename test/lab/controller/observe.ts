import { type KubeObject, type Lab, service, until } from '../index.ts';

/** Ways to look at a lab that the controller's tests share. */
export function observe(lab: Lab) {
  const events = async (kind: string, name: string, reason: string): Promise<KubeObject[]> =>
    (await lab.api.events(kind, name)).filter((event) => event.reason === reason);
  const condition = (name: string, type: 'Allocated' | 'Announced', reason: string) =>
    until(`Service ${name} has ${type} with reason ${reason}`, async () => {
      const found = await lab.condition(name, type);
      if (found?.reason !== reason) throw new Error(JSON.stringify(found));
      return found;
    });
  let sentinels = 0;
  return {
    events,
    condition,
    /** The message of the Allocated condition, once it has this reason. */
    refusal: async (name: string, reason: string): Promise<string> =>
      (await condition(name, 'Allocated', reason)).message,
    /** The message of the first such Event. */
    event: async (kind: string, name: string, reason: string): Promise<string> =>
      (
        await until(
          `${kind} ${name} has the Event ${reason}`,
          async () => (await events(kind, name, reason))[0],
        )
      ).message,
    /** Applies a Service and waits for its addresses. */
    allocate: async (object: KubeObject, count = 1): Promise<string[]> => {
      await lab.apply(object);
      return lab.waitForAddresses(`${object.metadata.namespace}/${object.metadata.name}`, count);
    },
    holds: (name: string, addresses: readonly string[]) =>
      until(
        `Service ${name} has [${addresses}]`,
        async () => `${await lab.addresses(name)}` === `${addresses}`,
      ),
    state: (test: (status: KubeObject) => unknown) =>
      until('ConfigurationState says so', async () => {
        const { status } = await lab.api.get('ConfigurationState', 'controller');
        if (!test(status)) throw new Error(JSON.stringify(status));
        return status;
      }),
    /** Waits until the controller has taken a later Service through its slowest path, to a condition and an Event. */
    caughtUp: async (): Promise<void> => {
      const name = `sentinel-${sentinels++}`;
      await lab.apply(service(name, { pool: 'none-of-this-name' }));
      await until(
        'the sentinel is refused',
        async () => (await events('Service', name, 'AllocationFailed'))[0],
      );
      await lab.api.delete('Service', name);
    },
  };
}

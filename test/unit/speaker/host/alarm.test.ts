import { expect, test } from 'vitest';
import { Alarm } from '../../../../speaker/host/alarm.ts';

test('an alarm rings by its last setting, and never early', async () => {
  const rings: string[] = [];
  const startedMs = performance.now();
  const postponed = new Alarm(() => rings.push('postponed'));
  postponed.set(1);
  postponed.set(61_500.5);
  await new Promise<void>((resolve) => {
    const hastened = new Alarm(() => {
      rings.push('hastened');
      hastened.close();
      resolve();
    });
    hastened.set(3_600_000);
    hastened.set(20.5);
  });
  postponed.close();
  expect(rings).toEqual(['hastened']);
  expect(performance.now() - startedMs).toBeGreaterThanOrEqual(20.5);
});

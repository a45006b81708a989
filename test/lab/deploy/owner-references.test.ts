// With this admission plugin, setting an object's owner takes the right to delete the object.
import { expect, test } from 'vitest';
import { eventually, l2Advertisement, pool, service, useLab } from '../index.ts';

const lab = useLab({
  nodes: 1,
  kubeProxy: false,
  apiServerFlags: ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'],
});
const [a] = lab.nodes;

test('all that a speaker writes comes to belong to its Node', async () => {
  await lab.apply(pool(), l2Advertisement());
  await lab.deploy(service('web'), [a]);
  await eventually('each object has its owner', async () => {
    for (const { kind, metadata } of [
      await lab.api.get('Lease', `hailer-speaker-${a.name}`),
      await lab.api.get('ConfigurationState', `speaker-${a.name}`),
      ...(await lab.api.list('ServiceL2Status')),
    ])
      expect(metadata.ownerReferences, kind).toMatchObject([{ kind: 'Node', name: a.name }]);
  });
});

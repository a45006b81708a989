// Compares Hailer with MetalLB's own data files, which are not part of this repository.
// Usage: npx tsx test/metallb/main.ts FOLDER, where FOLDER holds crds/, samples/ and legacy/.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { check } from '../../cli/check/check.ts';
import { emptyWorld } from '../../cli/check/world.ts';
import { formatYaml } from '../../cli/convert/command.ts';
import { convert } from '../../cli/convert/convert.ts';
import { takeInventory } from '../../cli/manifests/inventory.ts';
import { readManifests } from '../../cli/manifests/objects.ts';
import { renderCrds } from '../../deploy/crds.ts';
import { DEFAULT_NAMESPACE } from '../../shared/api/names.ts';
import { NOTHING_ACCEPTED } from '../../shared/config/accepted.ts';
import { resolveConfig } from '../../shared/config/resolve.ts';
import { Lab } from '../lab/harness/lab.ts';

const [folder] = process.argv.slice(2);
assert(folder, "Name the folder that holds MetalLB's crds, samples and legacy folders.");

function filesIn(subfolder: string, ending: string) {
  const names = readdirSync(join(folder, subfolder)).filter((name) => name.endsWith(ending));
  assert(names.length > 0, `${subfolder} has no ${ending} file`);
  return names.map((name) => ({ name, text: readFileSync(join(folder, subfolder, name), 'utf8') }));
}

function assertSameFields(ours, theirs, path: string): void {
  const outline = ({ type, properties = {}, default: fallback, enum: values }) => ({
    type,
    fallback,
    values,
    fields: Object.keys(properties).sort(),
  });
  assert.deepEqual(outline(ours), outline(theirs), path);
  const stricter = [
    ...(ours.required ?? []).filter((field) => !theirs.required?.includes(field)),
    ...['minimum', 'minLength', 'minItems'].filter((bound) => ours[bound] > (theirs[bound] ?? -Infinity)),
    ...['maximum', 'maxLength', 'maxItems'].filter((bound) => ours[bound] < (theirs[bound] ?? Infinity)),
    ...['pattern', 'x-kubernetes-validations'].filter((rule) => ours[rule] && !theirs[rule]),
  ];
  assert.deepEqual(stricter, [], `${path} is stricter`);
  for (const [field, schema] of Object.entries(ours.properties ?? {})) {
    assertSameFields(schema, theirs.properties[field], `${path}.${field}`);
  }
  for (const inner of ['items', 'additionalProperties']) {
    if (theirs[inner]) assertSameFields(ours[inner], theirs[inner], `${path}[]`);
  }
}

test('the CRDs have the same fields and are no stricter', () => {
  const ours = [...renderCrds().values()].map((text) => parse(text).spec);
  const theirs = filesIn('crds', '.yaml').map(({ text }) => parse(text).spec);
  assert.equal(ours.length, theirs.length);
  const outline = ({ group, names, scope, versions }) => ({
    group,
    names,
    scope,
    versions: versions.map(({ name, served, storage, subresources }) => ({
      name,
      served,
      storage,
      subresources,
    })),
  });
  for (const crd of theirs) {
    const own = ours.find(({ names }) => names.kind === crd.names.kind);
    assert.deepEqual(outline(own), outline(crd));
    for (const [index, { name, schema }] of crd.versions.entries()) {
      assertSameFields(
        own.versions[index].schema.openAPIV3Schema,
        schema.openAPIV3Schema,
        `${crd.names.kind}/${name}`,
      );
    }
  }
});

test('an API server with our CRDs accepts every sample', async (context) => {
  const lab = new Lab({ apiOnly: true });
  context.after(() => lab.stop());
  await lab.start();
  for (const { text } of filesIn('samples', '.yaml')) {
    await lab.kubectl(['create', '--dry-run=server', '--validate=strict', '-f', '-'], { input: text });
  }
});

test('check finds no error in any sample', () => {
  for (const file of filesIn('samples', '.yaml')) {
    const world = emptyWorld(DEFAULT_NAMESPACE, undefined);
    const { diagnostics, checked } = check({
      files: [file],
      world,
      isLive: false,
      serviceNamespace: 'default',
    });
    assert.deepEqual(
      diagnostics.filter(({ severity }) => severity === 'error'),
      [],
    );
    assert(checked.configObjects > 0, file.name);
  }
});

/** The resolved configuration, and the specs of the two kinds that it shows only where they are used. */
function meaningOf(text: string) {
  const { manifests } = readManifests([{ name: '', text }]);
  const inventory = takeInventory(manifests, { config: DEFAULT_NAMESPACE, services: 'default' });
  assert.deepEqual(inventory.diagnostics, []);
  const objects = [...inventory.config.values()].map(({ value }) => value);
  const definitions = objects
    .filter(({ kind }) => kind === 'BFDProfile' || kind === 'Community')
    .map(({ kind, name, spec }) => [
      name,
      kind === 'BFDProfile' ? { echoMode: false, passiveMode: false, ...spec } : spec,
    ]);
  return {
    ...resolveConfig(DEFAULT_NAMESPACE, objects, NOTHING_ACCEPTED).config,
    definitions: Object.fromEntries(definitions),
  };
}

for (const golden of filesIn('legacy', '.golden')) {
  test(`convert means the same as ${golden.name}`, () => {
    const source = filesIn('legacy', golden.name.replace(/golden$/, 'yaml'));
    const { objects } = convert(source, DEFAULT_NAMESPACE);
    assert(objects.length > 0);
    assert.deepEqual(meaningOf(objects.map(formatYaml).join('---\n')), meaningOf(golden.text));
  });
}

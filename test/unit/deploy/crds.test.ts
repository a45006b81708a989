import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { renderCrds } from '../../../deploy/crds.ts';

test('deploy/crds is current and holds nothing else (npm run generate:crds)', () => {
  const folder = new URL('../../../deploy/crds/', import.meta.url);
  const files = readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder), 'utf8')]);
  expect(files).toHaveLength(9);
  expect(Object.fromEntries(files)).toEqual(Object.fromEntries(renderCrds()));
});

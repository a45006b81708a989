// Turns the zod schemas into CustomResourceDefinitions. `npm run generate:crds` writes them to deploy/crds.
import { mkdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { z } from 'zod';
import { KIND_SCHEMAS, type KindSchema } from '../shared/api/schemas/kinds.ts';

const HEADER = '# Generated from shared/api/schemas by `npm run generate:crds`.\n';
const AGE = { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' };

/** Kubernetes takes a subset of OpenAPI, and prunes unknown fields by itself. */
function structuralSchema(fields: z.ZodRawShape, description: string): object {
  const { properties, required } = z.toJSONSchema(z.object(fields), {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.properties !== undefined) delete jsonSchema.additionalProperties;
      if (Object.keys(jsonSchema.properties ?? {}).length === 0) delete jsonSchema.properties;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  const envelope = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return { description, type: 'object', required, properties: { ...envelope, ...properties } };
}

function definitionOf({ resource, description, versions, columns }: KindSchema): object {
  const { kind, plural } = resource;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.metallb.io` },
    spec: {
      group: 'metallb.io',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase() },
      scope: 'Namespaced',
      conversion: { strategy: 'None' },
      versions: Object.entries(versions).map(([apiVersion, fields]) => ({
        name: apiVersion.split('/')[1],
        served: true,
        storage: apiVersion === resource.apiVersion,
        ...(apiVersion !== resource.apiVersion && {
          deprecated: true,
          deprecationWarning: `write this ${kind} as ${resource.apiVersion}; no field needs to change`,
        }),
        subresources: { status: {} },
        additionalPrinterColumns: [...columns, AGE],
        schema: { openAPIV3Schema: structuralSchema(fields, description) },
      })),
    },
  };
}

/** File name to content. */
export function renderCrds(): Map<string, string> {
  // Kubernetes reads YAML 1.1, in which more words need quotes.
  const options = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return new Map(
    KIND_SCHEMAS.map((kind) => [
      `${kind.resource.plural}.yaml`,
      HEADER + stringify(definitionOf(kind), options),
    ]),
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folder = new URL('crds/', import.meta.url);
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of renderCrds()) writeFileSync(new URL(name, folder), text);
}

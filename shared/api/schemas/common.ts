// The schemas are the source of deploy/crds and of `hailer check`. The daemons import only their types.
import { z } from 'zod';

export const UINT32_MAX = 4_294_967_295;

export const int32 = z.int().meta({ format: 'int32' });
export const int64 = z.int().meta({ format: 'int64' });
export const names = z.array(z.string());

const ATOMIC_LIST = { 'x-kubernetes-list-type': 'atomic' };
export const ATOMIC_MAP = { 'x-kubernetes-map-type': 'atomic' };

const requirement = z.strictObject({
  key: z.string().describe('A label key.'),
  operator: z.string().describe('In, NotIn, Exists or DoesNotExist.'),
  values: names
    .meta(ATOMIC_LIST)
    .optional()
    .describe('At least one for In and NotIn; none for Exists and DoesNotExist.'),
});

export const selector = z
  .strictObject({
    matchExpressions: z.array(requirement).meta(ATOMIC_LIST).optional().describe('Tests that must all pass.'),
    matchLabels: z.record(z.string(), z.string()).optional().describe('Labels that must all be present.'),
  })
  .meta(ATOMIC_MAP);

export const selectors = z.array(selector);

/** A CEL rule for the API server. `hailer check` reaches the same verdict through shared/config. */
export function rule(expression: string, message: string): Record<string, unknown> {
  return { 'x-kubernetes-validations': [{ rule: expression, message }] };
}

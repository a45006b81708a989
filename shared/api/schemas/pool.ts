import { z } from 'zod';
import { int64, names, selectors } from './common.ts';

export const poolSpec = z.strictObject({
  addresses: names.describe(
    'Prefixes (10.0.0.0/24), ranges (10.0.0.10-10.0.0.20) or single addresses, IPv4 or IPv6, used in this order.',
  ),
  autoAssign: z
    .boolean()
    .default(true)
    .describe('When false, only a Service that asks for this pool or one of its addresses gets one.'),
  avoidBuggyIPs: z.boolean().default(false).describe('Leaves out IPv4 addresses that end in .0 or .255.'),
  serviceAllocation: z
    .strictObject({
      priority: z.int().optional().describe('Among matching pools 1 is tried first, and 0 or unset last.'),
      namespaces: names.optional().describe('Namespaces that may use the pool, by name.'),
      namespaceSelectors: selectors.optional().describe('Further namespaces that may use it, by label.'),
      serviceSelectors: selectors.optional().describe('A Service must also match one of these, if any.'),
    })
    .optional()
    .describe('Reserves the pool for some Services, which try it before the pools that are open to all.'),
});

export const poolStatus = z.strictObject({
  assignedIPv4: int64.describe('IPv4 addresses that Services hold.'),
  assignedIPv6: int64.describe('IPv6 addresses that Services hold.'),
  availableIPv4: int64.describe('IPv4 addresses still free.'),
  availableIPv6: int64.describe('IPv6 addresses still free.'),
});

export type PoolSpec = z.input<typeof poolSpec>;
export type PoolStatus = z.input<typeof poolStatus>;

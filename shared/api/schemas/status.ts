import { z } from 'zod';
import { int64, names, rule } from './common.ts';

const fixed = z.string().meta(rule('self == oldSelf', 'cannot change once it is set')).optional();

const announcement = z.strictObject({
  node: fixed.describe('The node that announces.'),
  serviceName: fixed.describe("The Service's name."),
  serviceNamespace: fixed.describe("The Service's namespace."),
});

export const l2Status = announcement.extend({
  interfaces: z
    .array(z.strictObject({ name: z.string().optional().describe("The interface's name.") }))
    .optional()
    .describe('The interfaces that answer. Absent when all do.'),
});

export const bgpStatus = announcement.extend({
  peers: names.optional().describe('The BGPPeers that the routes are meant for, whether up or not.'),
});

const condition = z.strictObject({
  type: z.string().max(316).describe('What was checked.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether it holds.'),
  reason: z.string().min(1).max(1024).describe('The cause, as one word for programs.'),
  message: z.string().max(32_768).describe('The cause, for people.'),
  lastTransitionTime: z.string().meta({ format: 'date-time' }).describe('When the status last changed.'),
  observedGeneration: int64.min(0).optional().describe('The generation that was checked.'),
});

export const configurationStatus = z.strictObject({
  result: z
    .enum(['Valid', 'Invalid', 'Unknown'])
    .optional()
    .describe('Invalid while any object has an error.'),
  errorSummary: z.string().optional().describe('The errors, one a line.'),
  conditions: z
    .array(condition)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
    .optional()
    .describe('The checks behind the result.'),
});

export type L2Status = z.input<typeof l2Status>;
export type BgpStatus = z.input<typeof bgpStatus>;
export type ConfigurationStatus = z.input<typeof configurationStatus>;

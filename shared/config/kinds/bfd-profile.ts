import type { BfdProfileSpec } from '../../api/schemas/bgp.ts';
import type { Field } from '../field.ts';
import type { BfdProfile } from '../model.ts';

/** The defaults are FRR's, which MetalLB's users have. */
export function readBfdProfile(name: string, spec: Field<BfdProfileSpec>): BfdProfile {
  return {
    name,
    receiveIntervalMs: spec.at('receiveInterval').integer(10, 60_000) ?? 300,
    transmitIntervalMs: spec.at('transmitInterval').integer(10, 60_000) ?? 300,
    detectMultiplier: spec.at('detectMultiplier').integer(2, 255) ?? 3,
    echoMode: spec.at('echoMode').flag() ?? false,
    echoIntervalMs: spec.at('echoInterval').integer(10, 60_000) ?? 50,
    passiveMode: spec.at('passiveMode').flag() ?? false,
    minimumTtl: spec.at('minimumTtl').integer(1, 254),
  };
}

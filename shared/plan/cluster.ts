import type { Endpoints } from '../api/endpoints.ts';
import type { NodeView } from '../api/node.ts';
import type { SpeakerView } from '../api/report.ts';
import type { ServiceView } from '../api/service.ts';
import type { StatusView } from '../api/service-status.ts';
import type { Config } from '../config/model.ts';
import type { Ip } from '../net/ip.ts';

export type Protocol = 'layer2' | 'bgp';

/** All that announcement decisions may know. The daemons and the commands fill it from the same sources. */
export interface Cluster {
  readonly config: Config;
  readonly nodes: ReadonlyMap<string, NodeView>;
  readonly speakers: ReadonlyMap<string, SpeakerView>;
  /** The Services of ours that hold an address, oldest first. */
  holdersOf(address: Ip): readonly ServiceView[];
  endpointsOf(serviceKey: string): Endpoints;
  statusesOf(protocol: Protocol, serviceKey: string): readonly StatusView[];
}

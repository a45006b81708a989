// What a speaker publishes on its Lease. Fields may be added; none is ever removed or given a new meaning.
import type { Family, Ip } from '../net/ip.ts';
import type { Link } from '../net/link.ts';
import type { Mac } from '../net/mac.ts';

export interface Forwarding {
  /** What the service proxy's health port says. `absent`: nothing listens, as with eBPF data planes. */
  readonly proxy: 'healthy' | 'unhealthy' | 'absent';
  /** Whether the node may take addresses of Cluster Services. */
  readonly ready: boolean;
  /** Keys of Local Services that have a pod here while their health check port does not say 200. */
  readonly unreadyServices: readonly string[];
}

/** A host that is not a node answers for an address. */
export interface Conflict {
  readonly address: Ip;
  readonly mac: Mac;
  readonly link: string;
  /** True when the address is announced all the same, false when its first announcement waits. */
  readonly inService: boolean;
}

/** What is known of the free addresses that the controller asked about. */
export interface Survey {
  readonly free: readonly Ip[];
  readonly taken: readonly { readonly address: Ip; readonly mac: Mac }[];
}

export interface SessionReport {
  /** The BGPPeer's name. */
  readonly peer: string;
  /** Its address, or its interface if it is unnumbered. */
  readonly target: string;
  readonly state: 'Idle' | 'Connect' | 'Active' | 'OpenSent' | 'OpenConfirm' | 'Established';
  /** The families whose routes the session carries now. */
  readonly families: readonly Family[];
  readonly gracefulRestart: boolean;
  readonly bfd?: 'AdminDown' | 'Down' | 'Init' | 'Up';
  readonly lastError?: Notice;
}

/** Something wrong on a node: a stable CamelCase reason, and a message with the cause and the fix. */
export interface Notice {
  readonly reason: string;
  readonly message: string;
}

export interface SpeakerReport {
  readonly version: string;
  /** `restarting`: it was told to stop, and its node keeps forwarding meanwhile. */
  readonly state: 'running' | 'restarting';
  readonly bootId: string;
  readonly links: readonly Link[];
  readonly forwarding: Forwarding;
  /** The speaker's flag for the exclusion label. */
  readonly excludeLabel: 'honour' | 'strict' | 'ignore';
  /** What it announces because every node is, or was, a labelled control-plane node. */
  readonly waiver: 'all' | readonly Ip[];
  readonly conflicts: readonly Conflict[];
  readonly survey: Survey;
  readonly sessions: readonly SessionReport[];
  readonly notices: readonly Notice[];
}

export interface SpeakerView {
  readonly node: string;
  /** False once its Lease has expired. Leases do not age while the API server is unreachable. */
  readonly alive: boolean;
  readonly report: SpeakerReport;
}

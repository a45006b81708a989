import type { Ip } from './ip.ts';
import type { Mac } from './mac.ts';
import type { Prefix } from './prefix.ts';

/** A network interface that could announce, as its node describes it to the others. */
export interface Link {
  readonly name: string;
  readonly mac: Mac;
  /** Other source addresses that its frames may carry: those of a bond's members. */
  readonly memberMacs: readonly Mac[];
  /** Administratively up, with carrier. */
  readonly up: boolean;
  /** Usable addresses of both families, link-local ones included; tentative ones are left out. */
  readonly addresses: readonly Prefix[];
  /** Next hops of the default routes that leave by this link. */
  readonly gateways: readonly Ip[];
  /** What the link ultimately runs over, looking through VLANs and bridges. */
  readonly medium: 'ethernet' | 'bond' | 'wifi';
}

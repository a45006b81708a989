import { z } from 'zod';
import { int32, int64, names, rule, selector, selectors } from './common.ts';

const scope = z.strictObject({
  ipAddressPools: names
    .optional()
    .describe('Pools to announce, by name. With neither names nor selectors, every pool is announced.'),
  ipAddressPoolSelectors: selectors.optional().describe('Further pools to announce, by label.'),
  nodeSelectors: selectors.optional().describe('Nodes that may announce. Empty means all.'),
  serviceSelectors: selectors.optional().describe('Services to announce. Empty means all.'),
});

export const l2AdvertisementSpec = scope.extend({
  interfaces: names.optional().describe('Exact names of the interfaces that answer. Empty means all.'),
  preferredNodeSelectors: z
    .array(
      z.strictObject({
        weight: int32.min(1).max(100).describe('Added to the score of each node that matches.'),
        preference: selector.describe('The nodes that earn the weight.'),
      }),
    )
    .optional()
    .describe('Of the nodes that may announce an address, one with the highest score does.'),
});

export const bgpAdvertisementSpec = scope
  .extend({
    aggregationLength: int32.min(1).default(32).describe('Prefix length of IPv4 routes, up to 32.'),
    aggregationLengthV6: int32.default(128).describe('Prefix length of IPv6 routes, up to 128.'),
    localPref: int64.optional().describe('LOCAL_PREF sent to iBGP peers; 100 when 0 or unset.'),
    communities: names
      .optional()
      .describe('Each is 64512:100, large:64512:1:2, or a name defined by a Community object.'),
    peers: names.optional().describe('BGPPeers that receive the routes, by name. Empty means all.'),
  })
  .meta(
    rule(
      '!has(self.serviceSelectors) || size(self.serviceSelectors) == 0 || (self.aggregationLength == 32 && self.aggregationLengthV6 == 128)',
      'an aggregate would also cover Services that are not selected: remove serviceSelectors or the aggregation lengths',
    ),
  );

export type AdvertisementSpec = z.input<typeof scope>;
export type L2AdvertisementSpec = z.input<typeof l2AdvertisementSpec>;
export type BgpAdvertisementSpec = z.input<typeof bgpAdvertisementSpec>;

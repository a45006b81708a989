export { Bird } from './bird.ts';
export { Frr } from './frr.ts';
export { GoBgp } from './gobgp.ts';
export { CLUSTER_ASN, type Neighbor, type Path, ROUTER_ASN, Router, routerPeer } from './router.ts';

apiVersion: v2
name: hailer
description: A load balancer for clusters that have no cloud one, configured with MetalLB's YAML
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.26.0-0"
keywords: [load-balancer, metallb, bgp, bfd, arp, ndp]

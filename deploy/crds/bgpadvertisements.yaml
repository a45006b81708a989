# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bgpadvertisements.metallb.io
spec:
  group: metallb.io
  names:
    kind: BGPAdvertisement
    listKind: BGPAdvertisementList
    plural: bgpadvertisements
    singular: bgpadvertisement
  scope: Namespaced
  conversion:
    strategy: None
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Pools
          jsonPath: .spec.ipAddressPools
          type: string
        - name: Pool Selectors
          jsonPath: .spec.ipAddressPoolSelectors
          type: string
        - name: Peers
          jsonPath: .spec.peers
          type: string
        - name: Communities
          jsonPath: .spec.communities
          type: string
          priority: 1
        - name: Local Pref
          jsonPath: .spec.localPref
          type: integer
          priority: 1
        - name: Node Selectors
          jsonPath: .spec.nodeSelectors
          type: string
          priority: 1
        - name: Service Selectors
          jsonPath: .spec.serviceSelectors
          type: string
          priority: 1
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Has the nodes send their BGP peers a route to each address in use from the chosen pools.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: The settings.
              type: object
              properties:
                ipAddressPools:
                  description: Pools to announce, by name. With neither names nor selectors, every pool is announced.
                  type: array
                  items:
                    type: string
                ipAddressPoolSelectors:
                  description: Further pools to announce, by label.
                  type: array
                  items:
                    type: object
                    properties:
                      matchExpressions:
                        description: Tests that must all pass.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: A label key.
                            operator:
                              type: string
                              description: In, NotIn, Exists or DoesNotExist.
                            values:
                              description: At least one for In and NotIn; none for Exists and DoesNotExist.
                              type: array
                              items:
                                type: string
                              x-kubernetes-list-type: atomic
                          required:
                            - key
                            - operator
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                    x-kubernetes-map-type: atomic
                nodeSelectors:
                  description: Nodes that may announce. Empty means all.
                  type: array
                  items:
                    type: object
                    properties:
                      matchExpressions:
                        description: Tests that must all pass.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: A label key.
                            operator:
                              type: string
                              description: In, NotIn, Exists or DoesNotExist.
                            values:
                              description: At least one for In and NotIn; none for Exists and DoesNotExist.
                              type: array
                              items:
                                type: string
                              x-kubernetes-list-type: atomic
                          required:
                            - key
                            - operator
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                    x-kubernetes-map-type: atomic
                serviceSelectors:
                  description: Services to announce. Empty means all.
                  type: array
                  items:
                    type: object
                    properties:
                      matchExpressions:
                        description: Tests that must all pass.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                              description: A label key.
                            operator:
                              type: string
                              description: In, NotIn, Exists or DoesNotExist.
                            values:
                              description: At least one for In and NotIn; none for Exists and DoesNotExist.
                              type: array
                              items:
                                type: string
                              x-kubernetes-list-type: atomic
                          required:
                            - key
                            - operator
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        description: Labels that must all be present.
                        type: object
                        additionalProperties:
                          type: string
                    x-kubernetes-map-type: atomic
                aggregationLength:
                  default: 32
                  description: Prefix length of IPv4 routes, up to 32.
                  type: integer
                  minimum: 1
                  format: int32
                aggregationLengthV6:
                  default: 128
                  description: Prefix length of IPv6 routes, up to 128.
                  type: integer
                  format: int32
                localPref:
                  description: LOCAL_PREF sent to iBGP peers; 100 when 0 or unset.
                  type: integer
                  format: int64
                communities:
                  description: Each is 64512:100, large:64512:1:2, or a name defined by a Community object.
                  type: array
                  items:
                    type: string
                peers:
                  description: BGPPeers that receive the routes, by name. Empty means all.
                  type: array
                  items:
                    type: string
              x-kubernetes-validations:
                - rule: "!has(self.serviceSelectors) || size(self.serviceSelectors) == 0 || (self.aggregationLength == 32 && self.aggregationLengthV6 == 128)"
                  message: "an aggregate would also cover Services that are not selected: remove serviceSelectors or the aggregation lengths"
            status:
              description: Unused.
              type: object

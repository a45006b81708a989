# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: l2advertisements.metallb.io
spec:
  group: metallb.io
  names:
    kind: L2Advertisement
    listKind: L2AdvertisementList
    plural: l2advertisements
    singular: l2advertisement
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
        - name: Interfaces
          jsonPath: .spec.interfaces
          type: string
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
          description: Has one node answer ARP or NDP for each address in use from the chosen pools.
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
                interfaces:
                  description: Exact names of the interfaces that answer. Empty means all.
                  type: array
                  items:
                    type: string
                preferredNodeSelectors:
                  description: Of the nodes that may announce an address, one with the highest score does.
                  type: array
                  items:
                    type: object
                    properties:
                      weight:
                        type: integer
                        minimum: 1
                        maximum: 100
                        format: int32
                        description: Added to the score of each node that matches.
                      preference:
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
                        description: The nodes that earn the weight.
                    required:
                      - weight
                      - preference
            status:
              description: Unused.
              type: object

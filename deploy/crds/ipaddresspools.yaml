# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ipaddresspools.metallb.io
spec:
  group: metallb.io
  names:
    kind: IPAddressPool
    listKind: IPAddressPoolList
    plural: ipaddresspools
    singular: ipaddresspool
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
        - name: Addresses
          jsonPath: .spec.addresses
          type: string
        - name: Auto Assign
          jsonPath: .spec.autoAssign
          type: boolean
        - name: IPv4 Used
          jsonPath: .status.assignedIPv4
          type: integer
        - name: IPv4 Free
          jsonPath: .status.availableIPv4
          type: integer
        - name: IPv6 Used
          jsonPath: .status.assignedIPv6
          type: integer
        - name: IPv6 Free
          jsonPath: .status.availableIPv6
          type: integer
          priority: 1
        - name: Priority
          jsonPath: .spec.serviceAllocation.priority
          type: integer
          priority: 1
        - name: Avoid Buggy IPs
          jsonPath: .spec.avoidBuggyIPs
          type: boolean
          priority: 1
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Addresses that LoadBalancer Services may be given. An advertisement makes them reachable.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                addresses:
                  type: array
                  items:
                    type: string
                  description: Prefixes (10.0.0.0/24), ranges (10.0.0.10-10.0.0.20) or single addresses, IPv4 or IPv6, used in this order.
                autoAssign:
                  default: true
                  description: When false, only a Service that asks for this pool or one of its addresses gets one.
                  type: boolean
                avoidBuggyIPs:
                  default: false
                  description: Leaves out IPv4 addresses that end in .0 or .255.
                  type: boolean
                serviceAllocation:
                  description: Reserves the pool for some Services, which try it before the pools that are open to all.
                  type: object
                  properties:
                    priority:
                      description: Among matching pools 1 is tried first, and 0 or unset last.
                      type: integer
                    namespaces:
                      description: Namespaces that may use the pool, by name.
                      type: array
                      items:
                        type: string
                    namespaceSelectors:
                      description: Further namespaces that may use it, by label.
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
                      description: A Service must also match one of these, if any.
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
              required:
                - addresses
              description: The settings.
            status:
              description: Written by Hailer.
              type: object
              properties:
                assignedIPv4:
                  type: integer
                  format: int64
                  description: IPv4 addresses that Services hold.
                assignedIPv6:
                  type: integer
                  format: int64
                  description: IPv6 addresses that Services hold.
                availableIPv4:
                  type: integer
                  format: int64
                  description: IPv4 addresses still free.
                availableIPv6:
                  type: integer
                  format: int64
                  description: IPv6 addresses still free.
              required:
                - assignedIPv4
                - assignedIPv6
                - availableIPv4
                - availableIPv6

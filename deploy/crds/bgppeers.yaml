# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bgppeers.metallb.io
spec:
  group: metallb.io
  names:
    kind: BGPPeer
    listKind: BGPPeerList
    plural: bgppeers
    singular: bgppeer
  scope: Namespaced
  conversion:
    strategy: None
  versions:
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      deprecationWarning: write this BGPPeer as metallb.io/v1beta2; no field needs to change
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Address
          jsonPath: .spec.peerAddress
          type: string
        - name: Interface
          jsonPath: .spec.interface
          type: string
        - name: Peer ASN
          jsonPath: .spec.peerASN
          type: integer
        - name: My ASN
          jsonPath: .spec.myASN
          type: integer
        - name: BFD Profile
          jsonPath: .spec.bfdProfile
          type: string
        - name: Multihop
          jsonPath: .spec.ebgpMultiHop
          type: boolean
          priority: 1
        - name: VRF
          jsonPath: .spec.vrf
          type: string
          priority: 1
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: A router that the nodes open BGP sessions to.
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
                myASN:
                  type: integer
                  minimum: 0
                  maximum: 4294967295
                  format: int64
                  description: The AS number of the nodes.
                peerASN:
                  description: The AS number of the router. Give this or dynamicASN.
                  type: integer
                  minimum: 0
                  maximum: 4294967295
                  format: int64
                peerAddress:
                  description: The address of the router. Give this or interface.
                  type: string
                sourceAddress:
                  description: The local address to connect from.
                  type: string
                routerID:
                  description: The BGP identifier, as an IPv4 address. Chosen per node if unset.
                  type: string
                holdTime:
                  description: A duration of 3s or more; 90s if unset. 0s turns the timer off.
                  type: string
                keepaliveTime:
                  description: A duration; a third of holdTime if unset or 0s.
                  type: string
                nodeSelectors:
                  description: Nodes that open this session. Empty means all.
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
                password:
                  description: The TCP-MD5 key. passwordSecret keeps it out of this object.
                  type: string
                bfdProfile:
                  description: Turns BFD on, with the settings of this BFDProfile.
                  type: string
                ebgpMultiHop:
                  description: The eBGP router is more than one hop away.
                  type: boolean
                peerPort:
                  type: integer
                  minimum: 0
                  maximum: 16384
                  description: The router's TCP port.
              required:
                - myASN
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Unused.
              type: object
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Address
          jsonPath: .spec.peerAddress
          type: string
        - name: Interface
          jsonPath: .spec.interface
          type: string
        - name: Peer ASN
          jsonPath: .spec.peerASN
          type: integer
        - name: My ASN
          jsonPath: .spec.myASN
          type: integer
        - name: BFD Profile
          jsonPath: .spec.bfdProfile
          type: string
        - name: Multihop
          jsonPath: .spec.ebgpMultiHop
          type: boolean
          priority: 1
        - name: VRF
          jsonPath: .spec.vrf
          type: string
          priority: 1
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: A router that the nodes open BGP sessions to.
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
                myASN:
                  type: integer
                  minimum: 0
                  maximum: 4294967295
                  format: int64
                  description: The AS number of the nodes.
                peerASN:
                  description: The AS number of the router. Give this or dynamicASN.
                  type: integer
                  minimum: 0
                  maximum: 4294967295
                  format: int64
                peerAddress:
                  description: The address of the router. Give this or interface.
                  type: string
                sourceAddress:
                  description: The local address to connect from.
                  type: string
                routerID:
                  description: The BGP identifier, as an IPv4 address. Chosen per node if unset.
                  type: string
                holdTime:
                  description: A duration of 3s or more; 90s if unset. 0s turns the timer off.
                  type: string
                keepaliveTime:
                  description: A duration; a third of holdTime if unset or 0s.
                  type: string
                nodeSelectors:
                  description: Nodes that open this session. Empty means all.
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
                password:
                  description: The TCP-MD5 key. passwordSecret keeps it out of this object.
                  type: string
                bfdProfile:
                  description: Turns BFD on, with the settings of this BFDProfile.
                  type: string
                ebgpMultiHop:
                  description: The eBGP router is more than one hop away.
                  type: boolean
                peerPort:
                  default: 179
                  type: integer
                  minimum: 1
                  maximum: 16384
                  description: The router's TCP port.
                dynamicASN:
                  description: "In place of peerASN: accept our own AS (internal) or any other (external)."
                  type: string
                  enum:
                    - internal
                    - external
                localASN:
                  description: The AS number that this router sees in place of myASN.
                  type: integer
                  minimum: 1
                  maximum: 4294967295
                  format: int64
                interface:
                  description: "In place of peerAddress: peer unnumbered over this interface."
                  type: string
                connectTime:
                  description: A fixed wait between connection attempts. If unset, the wait grows.
                  type: string
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('65535s') && duration(self).getMilliseconds() % 1000 == 0
                      message: must be a whole number of seconds from 1s to 65535s
                passwordSecret:
                  description: 'In place of password: the Secret whose "password" is the TCP-MD5 key.'
                  type: object
                  properties:
                    name:
                      description: A Secret of type kubernetes.io/basic-auth.
                      type: string
                    namespace:
                      description: "Ignored: the Secret is read from Hailer's namespace."
                      type: string
                  x-kubernetes-map-type: atomic
                enableGracefulRestart:
                  description: Asks the router to keep our routes while a speaker restarts (RFC 4724).
                  type: boolean
                vrf:
                  description: The VRF device that the session is bound to.
                  type: string
                dualStackAddressFamily:
                  default: false
                  description: Sends IPv4 and IPv6 routes over this one session.
                  type: boolean
                disableMP:
                  default: false
                  description: Has no effect.
                  type: boolean
              required:
                - myASN
            status:
              description: Unused.
              type: object

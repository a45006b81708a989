# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bfdprofiles.metallb.io
spec:
  group: metallb.io
  names:
    kind: BFDProfile
    listKind: BFDProfileList
    plural: bfdprofiles
    singular: bfdprofile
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
        - name: Transmit ms
          jsonPath: .spec.transmitInterval
          type: integer
        - name: Receive ms
          jsonPath: .spec.receiveInterval
          type: integer
        - name: Multiplier
          jsonPath: .spec.detectMultiplier
          type: integer
        - name: Passive
          jsonPath: .spec.passiveMode
          type: boolean
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: BFD timers, for the BGPPeers that name this profile.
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
                receiveInterval:
                  description: The shortest gap between received packets, in ms; 300 if unset.
                  type: integer
                  minimum: 10
                  maximum: 60000
                  format: int32
                transmitInterval:
                  description: The shortest gap between sent packets, in ms; 300 if unset.
                  type: integer
                  minimum: 10
                  maximum: 60000
                  format: int32
                detectMultiplier:
                  description: How many of our packets the router may miss before it ends the session; 3 if unset.
                  type: integer
                  minimum: 2
                  maximum: 255
                  format: int32
                echoMode:
                  description: Also sends echo packets, on single-hop IPv4 sessions.
                  type: boolean
                echoInterval:
                  description: The shortest gap between echo packets, in ms; 50 if unset.
                  type: integer
                  minimum: 10
                  maximum: 60000
                  format: int32
                passiveMode:
                  description: Sends nothing until the router has.
                  type: boolean
                minimumTtl:
                  description: Multihop packets with a lower TTL are dropped.
                  type: integer
                  minimum: 1
                  maximum: 254
                  format: int32
            status:
              description: Unused.
              type: object

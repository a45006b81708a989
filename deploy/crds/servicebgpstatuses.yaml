# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servicebgpstatuses.metallb.io
spec:
  group: metallb.io
  names:
    kind: ServiceBGPStatus
    listKind: ServiceBGPStatusList
    plural: servicebgpstatuses
    singular: servicebgpstatus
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
        - name: Node
          jsonPath: .status.node
          type: string
        - name: Service
          jsonPath: .status.serviceName
          type: string
        - name: Service Namespace
          jsonPath: .status.serviceNamespace
          type: string
        - name: Peers
          jsonPath: .status.peers
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Records that a node advertises a Service's addresses over BGP.
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: Unused.
              type: object
            status:
              description: Written by Hailer.
              type: object
              properties:
                node:
                  description: The node that announces.
                  type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot change once it is set
                serviceName:
                  description: The Service's name.
                  type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot change once it is set
                serviceNamespace:
                  description: The Service's namespace.
                  type: string
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot change once it is set
                peers:
                  description: The BGPPeers that the routes are meant for, whether up or not.
                  type: array
                  items:
                    type: string

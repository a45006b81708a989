# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servicel2statuses.metallb.io
spec:
  group: metallb.io
  names:
    kind: ServiceL2Status
    listKind: ServiceL2StatusList
    plural: servicel2statuses
    singular: servicel2status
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
        - name: Interfaces
          jsonPath: .status.interfaces
          type: string
          priority: 1
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Records which node answers ARP or NDP for a Service's addresses.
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
                interfaces:
                  description: The interfaces that answer. Absent when all do.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: The interface's name.
                        type: string

# Generated from shared/api/schemas by `npm run generate:crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: communities.metallb.io
spec:
  group: metallb.io
  names:
    kind: Community
    listKind: CommunityList
    plural: communities
    singular: community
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
        - name: Communities
          jsonPath: .spec.communities
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Names for BGP communities, for use in BGPAdvertisements.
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
                communities:
                  description: Each name may be defined once, across all Community objects.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        description: What BGPAdvertisements call it.
                        type: string
                      value:
                        description: 64512:100 or large:64512:1:2.
                        type: string
            status:
              description: Unused.
              type: object

# The usage objects that attune-sim reads; see docs/usage-expressions.md.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceusages.kwok.x-k8s.io
spec:
  group: kwok.x-k8s.io
  scope: Namespaced
  names: {kind: ResourceUsage, listKind: ResourceUsageList, singular: resourceusage, plural: resourceusages}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: ".status.conditions[0].reason"}
        - {name: Message, type: string, jsonPath: ".status.conditions[0].message", priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What the simulated pod of the same name and namespace uses.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                usages:
                  description: The first group that names a container applies, else the first that names none.
                  type: array
                  items:
                    type: object
                    properties:
                      containers:
                        description: Container names. Empty means any.
                        type: array
                        items: {type: string}
                      usage:
                        description: By resource name. CPU is in cores and memory in bytes.
                        type: object
                        additionalProperties:
                          description: A quantity, an expression, or a map with `value` or `expression`.
                          x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                conditions:
                  description: Written by attune-sim. A faulty expression is reported here.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterresourceusages.kwok.x-k8s.io
spec:
  group: kwok.x-k8s.io
  scope: Cluster
  names: {kind: ClusterResourceUsage, listKind: ClusterResourceUsageList, singular: clusterresourceusage, plural: clusterresourceusages}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: ".status.conditions[0].reason"}
        - {name: Message, type: string, jsonPath: ".status.conditions[0].message", priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: What simulated pods use, unless they have a ResourceUsage.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                selector:
                  description: Both lists must allow a pod. An empty or absent one allows any.
                  type: object
                  properties:
                    matchNamespaces: {type: array, items: {type: string}}
                    matchNames: {type: array, items: {type: string}}
                usages:
                  description: The first group that names a container applies, else the first that names none.
                  type: array
                  items:
                    type: object
                    properties:
                      containers:
                        description: Container names. Empty means any.
                        type: array
                        items: {type: string}
                      usage:
                        description: By resource name. CPU is in cores and memory in bytes.
                        type: object
                        additionalProperties:
                          description: A quantity, an expression, or a map with `value` or `expression`.
                          x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                conditions:
                  description: Written by attune-sim. A faulty expression is reported here.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}

# Try it: attune-sim eval -f examples/usage.yaml
apiVersion: kwok.x-k8s.io/v1alpha1
kind: ClusterResourceUsage
metadata:
  name: shop
spec:
  selector:
    matchNamespaces: [shop]
  usages:
    - usage:
        cpu: container.resources.requests.cpu / 2 || 10m
        memory: 32Mi
    - containers: [app]
      usage:
        cpu:
          expression: Quantity(pod.metadata["load"]) || 100m
        memory:
          value: 300Mi
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  namespace: shop
  annotations:
    load: 250m
spec:
  initContainers:
    - name: proxy
      image: proxy
      restartPolicy: Always
      resources:
        requests: {cpu: 100m}
  containers:
    - name: app
      image: web

# Resizes the Deployments in workloads.yaml to fit what they use. docs/policy.md describes every field.
apiVersion: attune.io/v1alpha1
kind: AttunePolicy
metadata:
  name: right-sizing
spec:
  targetRef:
    kind: Deployment
    selector:
      matchLabels: {example: right-sizing}
  # Seconds, so that there is something to watch. Leave this block out for real workloads: the defaults
  # wait for four hours of usage and remember a week.
  metricsSource:
    queryStep: 2s
    minimumDataPoints: 5
    historyWindow: 30s
  cpu:
    controlledValues: RequestsAndLimits
    maxChangePercent: 100 # the default takes smaller steps, one for each cooldown
  memory:
    controlledValues: RequestsAndLimits
    maxChangePercent: 100
    allowDecrease: true
  updateStrategy:
    type: Auto

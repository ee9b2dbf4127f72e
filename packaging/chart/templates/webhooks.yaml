{{- /* Takes a list of the root context and a path. The aggregator fills in caBundle. */}}
{{- define "attuned.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
# A dead or slow aggregator must never stand in anyone's way.
failurePolicy: Ignore
timeoutSeconds: 2
clientConfig:
  service:
    name: attune-aggregator
    namespace: {{ (first .).Release.Namespace | quote }}
    path: {{ index . 1 }}
{{- end -}}

{{- $labels := include "attuned.labels" (list . "aggregator") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: attuned
  labels:
    {{- $labels | nindent 4 }}
webhooks:
  - name: pods.attune.io
    {{- include "attuned.webhook" (list . "/mutate-v1-pod") | nindent 4 }}
    # To see the containers that later webhooks inject.
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchLabels:
        attune.io/initial-sizing: enabled
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, {{ .Release.Namespace | quote }}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: attuned
  labels:
    {{- $labels | nindent 4 }}
webhooks:
  - name: settings.attune.io
    {{- include "attuned.webhook" (list . "/validate") | nindent 4 }}
    rules:
      - apiGroups: [attune.io]
        apiVersions: [v1alpha1]
        resources: [attunepolicies, attunedefaults, attunenamespacedefaults]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec

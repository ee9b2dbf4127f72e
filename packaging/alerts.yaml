# Prometheus alerting rules for the aggregator's /metrics.
groups:
  - name: attuned
    rules:
      - alert: AttuneBreakerOpen
        expr: attune_breaker_open == 1
        labels: {severity: warning}
        annotations:
          summary: attuned has stopped lowering sizes, because many resizes were reverted.
      - alert: AttuneRevertsFailing
        expr: sum by (namespace, workload) (increase(attune_revert_failures_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: attuned cannot revert a harmful resize of {{ $labels.namespace }}/{{ $labels.workload }}.

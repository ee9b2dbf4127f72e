rule_files: [../../packaging/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: attune_breaker_open, values: 0 0 1 1 0}
      - {series: 'attune_revert_failures_total{namespace="shop", workload="web"}', values: 1 1 1 2 2}
    alert_rule_test:
      - {eval_time: 1m, alertname: AttuneBreakerOpen, exp_alerts: []}
      - {eval_time: 2m, alertname: AttuneRevertsFailing, exp_alerts: []}
      - eval_time: 3m
        alertname: AttuneBreakerOpen
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: attuned has stopped lowering sizes, because many resizes were reverted.
      - eval_time: 3m
        alertname: AttuneRevertsFailing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: web}
            exp_annotations:
              summary: attuned cannot revert a harmful resize of shop/web.

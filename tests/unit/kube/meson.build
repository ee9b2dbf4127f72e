unit_tests += {
    'cache': [kube],
    'client': [kube],
    'config': [kube],
    'cron': [kube],
    'object': [kube],
    'selector': [kube],
    'splitter': [kube],
    'yaml': [kube],
}

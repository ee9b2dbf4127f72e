unit_tests += {
    'histogram': [wire],
    'outbox': [wire],
    'report': [wire],
    'summary': [wire],
    'uplink': [aggregator_core],
}

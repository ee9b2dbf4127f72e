aggregator_sources += files(
    'breaker.c',
    'guards.c',
    'pace.c',
)

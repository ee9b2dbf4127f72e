aggregator_sources += files(
    'cluster.c',
    'facts.c',
    'owners.c',
)

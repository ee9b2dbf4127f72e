aggregator_sources += files(
    'backlog.c',
    'gate.c',
    'ingest.c',
    'review.c',
    'roster.c',
)

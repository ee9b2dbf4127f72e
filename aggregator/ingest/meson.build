aggregator_sources += files(
    'admit.c',
    'backlog.c',
    'gate.c',
    'ingest.c',
    'review.c',
    'roster.c',
)

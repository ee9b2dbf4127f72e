aggregator_sources += files(
    'endpoints.c',
    'metrics.c',
    'process.c',
    'table.c',
)

aggregator_sources += files(
    'containers.c',
    'endpoints.c',
    'fleet_report.c',
    'gzip.c',
    'metrics.c',
    'process.c',
    'table.c',
)

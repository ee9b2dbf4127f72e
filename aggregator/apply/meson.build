aggregator_sources += files(
    'machine.c',
    'progress.c',
    'record.c',
    'resizer.c',
    'rests.c',
    'tracking.c',
)

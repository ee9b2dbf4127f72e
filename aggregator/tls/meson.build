aggregator_sources += files(
    'authorities.c',
    'keeper.c',
    'renewal.c',
)

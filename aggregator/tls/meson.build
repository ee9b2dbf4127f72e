aggregator_sources += files(
    'authorities.c',
    'certificate.c',
    'keeper.c',
    'renewal.c',
)

aggregator_sources += files(
    'address.c',
    'board.c',
    'bundle.c',
    'new_pod.c',
    'offer.c',
    'offering.c',
    'owner.c',
    'uninstall.c',
    'validate.c',
    'warnings.c',
    'webhooks.c',
)

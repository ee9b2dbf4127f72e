base_needs = [glib, jansson, libm, systemd]
base = declare_dependency(
    include_directories: includes,
    dependencies: base_needs,
    link_with: static_library(
        'attune-base',
        files(
            'backoff.c',
            'clock.c',
            'error.c',
            'json.c',
            'log.c',
            'loop.c',
            'mailbox.c',
            'quantity.c',
            'settings.c',
            'units.c',
        ),
        include_directories: includes,
        dependencies: base_needs,
    ),
)

executable(
    'load', 'load.c',
    c_args: '-fno-sanitize=all',
    link_args: ['-fno-sanitize=all', '-static-pie'],
)

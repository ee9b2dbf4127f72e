sim_needs = [
    base,
    http,
    kube,
    libm,
    wire,
    yaml,
]

sim_sources = files(
    'cgroup.c',
    'config.c',
    'declarations.c',
    'demand.c',
    'eval.c',
    'fleet.c',
    'host.c',
    'kubelet.c',
    'node.c',
    'objects.c',
    'replay.c',
    'reporter.c',
    'resize.c',
    'script.c',
    'status.c',
)
subdir('expr')
subdir('usage')
subdir('trace')
subdir('serve')

# Everything but main(), so that unit tests can link it.
sim_core = declare_dependency(
    dependencies: sim_needs,
    link_with: static_library('attune-sim-core', sim_sources, dependencies: sim_needs),
)

programs += { 'name': 'attune-sim', 'sources': files('main.c'), 'dependencies': sim_core }

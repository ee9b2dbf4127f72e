# Everything but main.c, so that tests and benchmarks can link it.
agent_needs = [base, bpf, wire]
agent_core = declare_dependency(
    dependencies: agent_needs,
    link_with: static_library(
        'attune-agent-core',
        files(
            'cgroup.c',
            'container.c',
            'discovery.c',
            'ebpf.c',
            'incidents.c',
            'layout.c',
            'monitor.c',
            'once.c',
            'pacer.c',
            'root.c',
            'sampler.c',
            'sweep.c',
            'tracer.c',
        ),
        dependencies: agent_needs,
    ),
)

programs += { 'name': 'attune-agent', 'sources': files('main.c'), 'dependencies': agent_core }

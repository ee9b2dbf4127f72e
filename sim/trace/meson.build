trace_needs = [base, dependency('zlib', include_type: 'system')]
sim_trace = declare_dependency(
    dependencies: trace_needs,
    link_with: static_library('attune-sim-trace', 'csv.c', 'trace.c', dependencies: trace_needs),
)
sim_needs += sim_trace

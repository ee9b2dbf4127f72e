sim_usage = declare_dependency(
    dependencies: base,
    link_with: static_library('attune-sim-usage', expr_sources, 'object.c', 'usage.c', dependencies: base),
)
sim_needs += sim_usage

executable('sweep-cost', 'sweep_cost.c', dependencies: agent_core)

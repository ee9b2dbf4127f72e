unit_tests += {
    'container': [agent_core],
    'discovery': [agent_core],
    'incidents': [agent_core],
    'layout': [agent_core],
    'once': [agent_core, jansson],
    'pacer': [agent_core],
    'tracer': [agent_core],
}

sizing = declare_dependency(
    dependencies: base,
    link_with: static_library(
        'attune-sizing',
        files(
            'budget.c',
            'checks.c',
            'planner.c',
            'reason.c',
            'schedule.c',
        'slot.c',
            'policy.c',
            'policy_rules.c',
            'policy_values.c',
            'fallback.c',
        'filter.c',
            'percentile.c',
            'profile.c',
        ),
        dependencies: base,
    ),
)

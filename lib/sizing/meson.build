sizing = declare_dependency(
    dependencies: base,
    link_with: static_library(
        'attune-sizing',
        files(
            'budget.c',
        ),
        dependencies: base,
    ),
)

every_field = declare_dependency(
    compile_args: '-DEVERY_FIELD_JSON="@0@"'.format(meson.project_source_root() / 'tests/cluster/every-field.json'),
)

unit_tests += {
    'policy': [sizing, every_field],
    'budget': [sizing],
    'planner': [sizing],
    'filter': [sizing],
    'percentile': [sizing],
}

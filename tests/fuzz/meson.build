# The unit tests link this too, to replay the corpus.
fuzz_expression = declare_dependency(
    sources: files('expression.c'),
    dependencies: yaml,
    compile_args: '-DFUZZ_CORPUS="@0@"'.format(meson.current_source_dir() / 'corpus'),
)

if get_option('fuzz')
    executable(
        'fuzz-expression', expr_sources,
        dependencies: fuzz_expression,
        c_args: ['-fsanitize=fuzzer', '-fno-sanitize-recover=all'],
        link_args: '-fsanitize=fuzzer',
    )
endif

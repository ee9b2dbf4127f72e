aggregator_sources += files(
)

sim_sources += files(
    'api_service.c',
    'metrics_api.c',
    'resource_text.c',
    'serve.c',
)

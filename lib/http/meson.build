gnutls = dependency('gnutls', include_type: 'system')

http_needs = [base, gnutls, dependency('libmicrohttpd', include_type: 'system')]
http_sources = files('certificate.c', 'listen.c', 'request.c', 'server.c')
http = declare_dependency(
    dependencies: http_needs,
    link_with: static_library('attune-http', http_sources, dependencies: http_needs),
)

gnutls = dependency('gnutls', include_type: 'system')

http_needs = [base, gnutls, dependency('libmicrohttpd', include_type: 'system')]
http = declare_dependency(
    dependencies: http_needs,
    link_with: static_library('attune-http', files('listen.c', 'request.c', 'server.c'), dependencies: http_needs),
)

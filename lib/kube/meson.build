kube_needs = [base, curl, yaml]
kube = declare_dependency(
    dependencies: kube_needs,
    link_with: static_library(
        'attune-kube',
        files(
            'async.c',
            'cache.c',
            'client.c',
            'config.c',
            'connection.c',
        'cron.c',
            'feed.c',
            'fields.c',
            'index.c',
            'intern.c',
            'labels.c',
            'limits.c',
            'object.c',
            'pod.c',
            'selector.c',
            'splitter.c',
            'stop.c',
            'token.c',
            'workload.c',
        ),
        dependencies: kube_needs,
    ),
)

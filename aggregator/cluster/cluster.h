/* The aggregator's view of the cluster: one cache for each kind it reads, and the walks between them. */
#pragma once

#include "aggregator/cluster/owners.h"
#include "attune/kube/async.h"
#include "attune/kube/cache.h"

#define EXPORT_LABEL "attune.io/export-schema"

typedef enum {
    CACHE_PODS,
    CACHE_NODES,
    CACHE_NAMESPACES,
    CACHE_DEPLOYMENTS,
    CACHE_STATEFUL_SETS,
    CACHE_DAEMON_SETS,
    CACHE_REPLICA_SETS,
    CACHE_JOBS,
    CACHE_CRON_JOBS,
    CACHE_LIMIT_RANGES,
    CACHE_QUOTAS,
    CACHE_LEASES,
    CACHE_HPAS,
    CACHE_VPAS,
    CACHE_EXPORTS, /* the ConfigMaps that have EXPORT_LABEL */
    CACHE_POLICIES,
    CACHE_DEFAULTS,
    CACHE_NAMESPACE_DEFAULTS,
    CACHE_COUNT,
} CacheId;

typedef struct {
    KubeCache *cache[CACHE_COUNT];
    KubeVersion version; /* zero until the server has said */
    OwnerKinds *other_kinds;

    Amount largest_node[RESOURCE_COUNT]; /* 0 until it is next asked for */
    KubePool *api;
    KubeCall *version_call;
    Timer *version_timer;
} Cluster;

/* With no client and no pool, the caches are fed by hand. */
Cluster *cluster_new(sd_event *loop, KubeClient *client, KubePool *api);
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

/* The first kind that has not been listed yet, or NULL. A kind that cannot be listed is waited for only if
 * nothing can be measured without it; the controllers report the others. */
const KubeCache *cluster_awaited(const Cluster *cluster);

/* The most that any node can allocate, or 0 if no node is known. */
Amount cluster_largest_node(Cluster *cluster, Resource resource);

/* The cache for a workload kind such as "Deployment", or NULL. */
KubeCache *cluster_workloads(const Cluster *cluster, const char *kind);

typedef struct {
    const char *kind, *name;
} Owner;

/* Follows owner references to the top; a pod that nothing controls is its own owner. The strings are
 * borrowed from the caches. False while a link in the chain has not been seen. */
bool cluster_top_owner(const Cluster *cluster, const Pod *pod, Owner *ret);

/* References to the unfinished pods that `owner` controls, directly or not, in order of name. */
GPtrArray *cluster_pods_of(const Cluster *cluster, const Meta *owner);

/* A namespace that cannot be read counts as frozen. */
bool cluster_is_frozen(const Cluster *cluster, const char *namespace);

static inline bool pod_is_finished(const Pod *pod) {
    return pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
}

static inline bool pod_is_critical(const Pod *pod) {
    return g_strcmp0(pod->priority_class, "system-node-critical") == 0 ||
           g_strcmp0(pod->priority_class, "system-cluster-critical") == 0;
}

static inline bool annotated_true(const Meta *meta, const char *key) {
    return g_strcmp0(labels_get(&meta->annotations, key), "true") == 0;
}

/* For g_ptr_array_sort() over objects. */
int compare_by_name(const void *a, const void *b);

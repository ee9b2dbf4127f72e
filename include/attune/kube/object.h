/* API objects cut down to what we use. Each begins with a Meta, never changes once parsed, and is counted
 * atomically, so any thread may hold one. Strings are interned. One that the object lacks is NULL, unless
 * its comment says otherwise. */
#pragma once

#include "attune/base/json.h"
#include "attune/kube/heap.h"
#include "attune/kube/labels.h"
#include "attune/kube/selector.h"

#define PHASED_ROLLOUT_ANNOTATION "sts.plus/phasedRollout"

typedef struct KubeKind KubeKind;

typedef struct {
    const char *api_version, *kind, *name, *uid;
} OwnerRef;

typedef struct {
    const KubeKind *kind;
    const char *namespace; /* "" if it has none */
    const char *name;
    const char *uid, *resource_version; /* "" in an object that was never stored */
    int64_t generation;
    WallTime created;
    bool deleting;
    Labels labels;
    Labels annotations; /* only attune.io/..., kubernetes.io/config... and PHASED_ROLLOUT_ANNOTATION */
    OwnerRef owner;     /* the controlling owner; all NULL if there is none */
} Meta;

struct KubeKind {
    const char *api_version; /* "v1", "apps/v1" */
    const char *plural;
    const char *name;
    bool namespaced;
    const char *field_selector; /* caches hold only the objects that match; or NULL */
    bool metadata_only;         /* caches ask the server for nothing but metadata */
    const char *label_selector; /* as field_selector */
    bool optional;              /* a cluster without its CRD is nothing to warn of */

    size_t size;                               /* of the struct that begins with Meta */
    void (*parse)(void *object, json_t *json); /* fills in what follows Meta; may be NULL */
    void (*clear)(void *object);               /* frees the same; may be NULL */
};

/* A new object of the kind's struct. Fails only if the JSON has no name: a field that cannot be read is
 * left out, so that one odd value never hides an object. */
void *kube_object_parse(const KubeKind *kind, json_t *json, GError **error);
/* Both accept NULL. */
void *kube_object_ref(const void *object);
void kube_object_unref(const void *object);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meta, kube_object_unref)

/* What a quantity too large to compute with is read as. Thousands of them can be added up safely. */
#define AMOUNT_HUGE (INT64_C(1) << 50)

/* Pods */

typedef enum {
    CONTAINER_REGULAR,
    CONTAINER_SIDECAR, /* an init container with restartPolicy Always */
    CONTAINER_INIT,
} ContainerRole;

typedef struct {
    bool present, oom_killed;
    int exit_code;
    WallTime finished_at;
} Termination;

typedef struct {
    const char *name;
    ContainerRole role;
    Sizes spec;
    Sizes status; /* what the kubelet says is in force */
    bool has_status_sizes;
    bool restart_on_resize[RESOURCE_COUNT]; /* resizePolicy RestartContainer */
    bool zero_limit[RESOURCE_COUNT];        /* written as "0", which no request may exceed */
    bool running, ready;
    Heap heap;
    WallTime started_at;
    const char *id, *previous_id; /* without "containerd://" */
    int restart_count;
    Termination termination, last_termination; /* of the instances `id` and `previous_id` */
} Container;

typedef enum {
    POD_PENDING,
    POD_RUNNING,
    POD_SUCCEEDED,
    POD_FAILED,
    POD_UNKNOWN,
} PodPhase;

typedef enum {
    POD_QOS_UNKNOWN,
    POD_QOS_BEST_EFFORT,
    POD_QOS_BURSTABLE,
    POD_QOS_GUARANTEED,
} PodQos;

typedef struct {
    bool present;
    const char *message;         /* "" if present without one */
    int64_t observed_generation; /* 0 if the kubelet does not say */
} ResizeCondition;

/* A pending resize and one in progress can exist together. */
typedef struct {
    ResizeCondition deferred, infeasible; /* PodResizePending, by reason */
    ResizeCondition in_progress;          /* PodResizeInProgress, whatever the reason */
    ResizeCondition error;                /* the same, if its reason is Error */
} PodResize;

typedef struct {
    Meta meta;
    const char *node;
    PodPhase phase;
    PodQos qos;
    WallTime ready_changed; /* or 0 */
    bool ready;
    bool is_static;          /* the mirror of a pod that the kubelet runs from a file */
    const char *config_hash; /* of a static pod: what its cgroup has in place of the uid */
    const char *priority_class, *runtime_class;
    bool has_claims; /* a container that keeps running has `resources.claims` */
    bool has_pod_resources;
    Sizes pod_resources; /* spec.resources */
    Amount overhead[RESOURCE_COUNT];
    bool oversized;              /* some size was read as AMOUNT_HUGE, so it must not be written back */
    int64_t observed_generation; /* 0 if the kubelet does not say */
    PodResize resize;
    size_t container_count;
    Container *containers; /* spec.containers, then spec.initContainers */
} Pod;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pod, kube_object_unref)

/* Every pod, finished ones too. */
extern const KubeKind kube_pods;

/* Both give NULL if there is none. The second matches `id` and `previous_id`. */
const Container *pod_container(const Pod *pod, const char *name);
const Container *pod_container_by_id(const Pod *pod, const char *id);

/* Nodes and namespaces */

typedef struct {
    Meta meta;
    Amount allocatable[RESOURCE_COUNT]; /* 0 if not reported */
    Amount memory_capacity;
    bool ready, memory_pressure, disk_pressure, pid_pressure;
} Node;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Node, kube_object_unref)

typedef struct {
    Meta meta;
} Namespace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Namespace, kube_object_unref)

extern const KubeKind kube_nodes, kube_namespaces;

/* Workloads */

typedef struct {
    const char *name;
    Sizes sizes;
    Heap heap;
    bool sidecar;
    bool zero_limit[RESOURCE_COUNT]; /* as in Container */
} TemplateContainer;

typedef struct {
    Meta meta;
    /* Replicas. A Job desires its parallelism; for Jobs and CronJobs, `current` counts what is active. */
    int desired, current, updated, ready, available;
    int64_t observed_generation;
    int partition;      /* StatefulSet */
    Duration period;    /* CronJob: the longest time between two runs, or 0 */
    bool on_delete;     /* StatefulSet, DaemonSet: the update strategy */
    Selector *selector; /* NULL, which matches nothing, for a CronJob */
    size_t container_count;
    TemplateContainer *containers; /* regular ones, then sidecars */

    /* StatefulSet */
    int first_ordinal;
    const char *current_revision, *update_revision;
} Workload;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, kube_object_unref)

extern const KubeKind kube_deployments, kube_stateful_sets, kube_daemon_sets, kube_replica_sets, kube_jobs,
    kube_cron_jobs;

/* Reads what it can from any kind that is shaped like a Deployment. A copy needs its three names. */
extern const KubeKind kube_other_workloads;

/* A new Workload of one replica and no template, for a pod that nothing controls. */
Workload *workload_of_bare_pod(const Pod *pod);
extern const KubeKind kube_bare_pods;

/* Bare Metas: far smaller, and enough to follow owner references. */
extern const KubeKind kube_replica_set_metadata, kube_job_metadata;

/* Namespace limits */

/* The tightest of the range's items of one type. Zero means no bound. */
typedef struct {
    Amount min[RESOURCE_COUNT], max[RESOURCE_COUNT];
    int64_t max_ratio_milli[RESOURCE_COUNT]; /* maxLimitRequestRatio: 1500 is 1.5 */
} LimitBounds;

typedef struct {
    Meta meta;
    LimitBounds container, pod;
} LimitRange;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LimitRange, kube_object_unref)

typedef struct {
    bool has_hard, has_used; /* `used` is absent until the quota controller has counted */
    Amount hard, used;
} QuotaLine;

typedef struct {
    Meta meta;
    QuotaLine requests[RESOURCE_COUNT]; /* the tighter of "requests.cpu" and its alias "cpu" */
    QuotaLine limits[RESOURCE_COUNT];
    bool scoped; /* it counts only some of the namespace's pods */
} ResourceQuota;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResourceQuota, kube_object_unref)

extern const KubeKind kube_limit_ranges, kube_resource_quotas;

/* Anything else */

/* To name one in a call; a parsed one has only its Meta. */
extern const KubeKind kube_leases, kube_secrets;

typedef struct {
    Meta meta;
    json_t *json; /* the whole object but managedFields; shared, so json_deep_copy() it before editing */
} Document;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, kube_object_unref)

void kube_document_parse(void *object, json_t *json);
void kube_document_clear(void *object);

/* static const KubeKind secrets = { "v1", "secrets", "Secret", .namespaced = true, KUBE_DOCUMENT }; */
#define KUBE_DOCUMENT .size = sizeof(Document), .parse = kube_document_parse, .clear = kube_document_clear

extern const KubeKind kube_attune_policies, kube_attune_defaults, kube_attune_namespace_defaults;
extern const KubeKind kube_cluster_promotions;

#include "attune/kube/cron.h"
#include "lib/kube/fields.h"

static int count_at(const json_t *json, const char *path, int fallback) {
    return (int)json_int_at(json, path, fallback);
}

static void add_container(Workload *workload, const json_t *container, bool sidecar) {
    const char *name = json_string_at(container, "name");
    const json_t *resources = json_at(container, "resources");

    workload->containers[workload->container_count++] = (TemplateContainer){
        .name = intern(name ? name : ""),
        .sizes = sizes_of(resources),
        .zero_limit = { limit_is_zero(resources, RESOURCE_CPU), limit_is_zero(resources, RESOURCE_MEMORY) },
        .heap = heap_of(container),
        .sidecar = sidecar,
    };
}

static void read_template(Workload *workload, const json_t *pod_spec) {
    const json_t *regular = json_at(pod_spec, "containers");
    const json_t *init = json_at(pod_spec, "initContainers");

    workload->containers = g_new(TemplateContainer, json_array_size(regular) + json_array_size(init));
    for (size_t i = 0; i < json_array_size(regular); i++)
        add_container(workload, json_array_get(regular, i), false);
    for (size_t i = 0; i < json_array_size(init); i++) {
        if (is_sidecar(json_array_get(init, i)))
            add_container(workload, json_array_get(init, i), true);
    }
}

static void read_common(Workload *workload, json_t *json) {
    workload->observed_generation = json_int_at(json, "status.observedGeneration", 0);
    workload->partition = count_at(json, "spec.updateStrategy.rollingUpdate.partition", 0);
    workload->on_delete = text_at_is(json, "spec.updateStrategy.type", "OnDelete");
    workload->selector = selector_parse(json_at(json, "spec.selector"), NULL);
    read_template(workload, json_at(json, "spec.template.spec"));
}

static void parse_replicated(void *object, json_t *json) {
    Workload *workload = object;

    read_common(workload, json);
    workload->desired = count_at(json, "spec.replicas", 1);
    workload->current = count_at(json, "status.replicas", 0);
    workload->updated = count_at(json, "status.updatedReplicas", 0);
    workload->ready = count_at(json, "status.readyReplicas", 0);
    workload->available = count_at(json, "status.availableReplicas", 0);
}

static void parse_replica_set(void *object, json_t *json) {
    Workload *workload = object;

    parse_replicated(workload, json);
    workload->updated = workload->current; /* it never rolls out */
}

static void parse_stateful_set(void *object, json_t *json) {
    Workload *workload = object;

    parse_replicated(workload, json);
    workload->first_ordinal = count_at(json, "spec.ordinals.start", 0);
    workload->current_revision = intern_at(json, "status.currentRevision");
    workload->update_revision = intern_at(json, "status.updateRevision");
}

static void parse_other(void *object, json_t *json) {
    Workload *workload = object;

    /* What a kind does not report must not look like a rollout that never ends. */
    parse_replicated(workload, json);
    workload->observed_generation = workload->meta.generation;
    workload->updated = count_at(json, "status.updatedReplicas", workload->current);
}

static void parse_daemon_set(void *object, json_t *json) {
    Workload *workload = object;

    read_common(workload, json);
    workload->desired = count_at(json, "status.desiredNumberScheduled", 0);
    workload->current = count_at(json, "status.currentNumberScheduled", 0);
    workload->updated = count_at(json, "status.updatedNumberScheduled", 0);
    workload->ready = count_at(json, "status.numberReady", 0);
    workload->available = count_at(json, "status.numberAvailable", 0);
}

static void parse_job(void *object, json_t *json) {
    Workload *workload = object;

    read_common(workload, json);
    workload->desired = count_at(json, "spec.parallelism", 1);
    workload->current = workload->updated = count_at(json, "status.active", 0);
    workload->ready = workload->available = count_at(json, "status.ready", 0);
}

static void parse_cron_job(void *object, json_t *json) {
    Workload *workload = object;

    read_template(workload, json_at(json, "spec.jobTemplate.spec.template.spec"));
    workload->period = cron_period(json_string_at(json, "spec.schedule"));
    workload->desired = count_at(json, "spec.jobTemplate.spec.parallelism", 1);
    workload->current = workload->updated = (int)json_array_size(json_at(json, "status.active"));
}

static void clear_workload(void *object) {
    Workload *workload = object;

    selector_free(workload->selector);
    intern_release(workload->current_revision);
    intern_release(workload->update_revision);
    for (size_t i = 0; i < workload->container_count; i++)
        intern_release(workload->containers[i].name);
    g_free(workload->containers);
}

/* Its Meta is borrowed from the pod. */
typedef struct {
    Workload workload;
    const Pod *pod;
} BarePod;

Workload *workload_of_bare_pod(const Pod *pod) {
    BarePod *bare = g_atomic_rc_box_new(BarePod);

    *bare = (BarePod){
        { pod->meta, .desired = 1, .current = 1, .updated = 1, .observed_generation = pod->meta.generation },
        kube_object_ref(pod),
    };
    bare->workload.meta.kind = &kube_bare_pods;
    return &bare->workload;
}

static void clear_bare_pod(void *object) {
    BarePod *bare = object;

    bare->workload.meta = (Meta){ 0 };
    kube_object_unref(bare->pod);
}

#define WORKLOAD(parser)                                                                                     \
    .namespaced = true, .size = sizeof(Workload), .parse = (parser), .clear = clear_workload
#define METADATA .namespaced = true, .metadata_only = true, .size = sizeof(Meta)

const KubeKind kube_deployments = { "apps/v1", "deployments", "Deployment", WORKLOAD(parse_replicated) };
const KubeKind kube_stateful_sets = { "apps/v1", "statefulsets", "StatefulSet",
                                      WORKLOAD(parse_stateful_set) };
const KubeKind kube_daemon_sets = { "apps/v1", "daemonsets", "DaemonSet", WORKLOAD(parse_daemon_set) };
const KubeKind kube_replica_sets = { "apps/v1", "replicasets", "ReplicaSet", WORKLOAD(parse_replica_set) };
const KubeKind kube_jobs = { "batch/v1", "jobs", "Job", WORKLOAD(parse_job) };
const KubeKind kube_cron_jobs = { "batch/v1", "cronjobs", "CronJob", WORKLOAD(parse_cron_job) };
const KubeKind kube_other_workloads = { WORKLOAD(parse_other) };
const KubeKind kube_bare_pods = { "v1", "pods", "Pod", .namespaced = true, .clear = clear_bare_pod };
const KubeKind kube_replica_set_metadata = { "apps/v1", "replicasets", "ReplicaSet", METADATA };
const KubeKind kube_job_metadata = { "batch/v1", "jobs", "Job", METADATA };

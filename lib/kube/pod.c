#include "lib/kube/fields.h"

static const char *const phases[] = {
    [POD_PENDING] = "Pending", [POD_RUNNING] = "Running", [POD_SUCCEEDED] = "Succeeded",
    [POD_FAILED] = "Failed",   [POD_UNKNOWN] = "Unknown",
};
static const char *const qos_classes[] = {
    [POD_QOS_UNKNOWN] = "",
    [POD_QOS_BEST_EFFORT] = "BestEffort",
    [POD_QOS_BURSTABLE] = "Burstable",
    [POD_QOS_GUARANTEED] = "Guaranteed",
};

/* The position of the text among the names; the first stands for anything else. */
static int read_choice(const json_t *root, const char *path, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (text_at_is(root, path, names[i]))
            return (int)i;
    }
    return 0;
}

static const char *read_container_id(const json_t *root, const char *path) {
    const char *text = json_string_at(root, path);
    const char *separator = text ? strstr(text, "://") : NULL;
    const char *id = separator ? separator + strlen("://") : text;

    return id && *id ? intern(id) : NULL;
}

static Termination read_termination(const json_t *terminated) {
    return (Termination){
        .present = terminated != NULL,
        .oom_killed = text_at_is(terminated, "reason", "OOMKilled"),
        .exit_code = (int)json_int_at(terminated, "exitCode", 0),
        .finished_at = json_time_at(terminated, "finishedAt"),
    };
}

static Container read_container(const json_t *spec, const json_t *statuses, ContainerRole role) {
    const char *name = json_string_at(spec, "name");
    const json_t *status = find_element(statuses, "name", name);
    const json_t *running = json_at(status, "state.running");
    const json_t *terminated = json_at(status, "state.terminated");
    Container container = {
        .name = intern(name ? name : ""),
        .role = role,
        .spec = sizes_of(json_at(spec, "resources")),
        .status = sizes_of(json_at(status, "resources")),
        .has_status_sizes = json_at(status, "resources") != NULL,
        .running = running != NULL,
        .ready = json_true_at(status, "ready"),
        .heap = heap_of(spec),
        .started_at = json_time_at(running ? running : terminated, "startedAt"),
        .id = read_container_id(status, "containerID"),
        .previous_id = read_container_id(status, "lastState.terminated.containerID"),
        .restart_count = (int)json_int_at(status, "restartCount", 0),
        .termination = read_termination(terminated),
        .last_termination = read_termination(json_at(status, "lastState.terminated")),
    };

    FOR_EACH_RESOURCE (r) {
        const json_t *policy = find_element(json_at(spec, "resizePolicy"), "resourceName", resource_name(r));

        container.restart_on_resize[r] = text_at_is(policy, "restartPolicy", "RestartContainer");
        container.zero_limit[r] = limit_is_zero(json_at(spec, "resources"), r);
    }
    return container;
}

static void add_container(Pod *pod, const json_t *spec, const json_t *statuses, ContainerRole role) {
    pod->containers[pod->container_count++] = read_container(spec, statuses, role);
    pod->has_claims |= role != CONTAINER_INIT && json_array_size(json_at(spec, "resources.claims")) > 0;
}

static void read_containers(Pod *pod, const json_t *spec, const json_t *status) {
    const json_t *regular = json_at(spec, "containers");
    const json_t *init = json_at(spec, "initContainers");

    pod->containers = g_new0(Container, json_array_size(regular) + json_array_size(init));
    for (size_t i = 0; i < json_array_size(regular); i++)
        add_container(pod, json_array_get(regular, i), json_at(status, "containerStatuses"),
                      CONTAINER_REGULAR);
    for (size_t i = 0; i < json_array_size(init); i++) {
        const json_t *container = json_array_get(init, i);

        add_container(pod, container, json_at(status, "initContainerStatuses"),
                      is_sidecar(container) ? CONTAINER_SIDECAR : CONTAINER_INIT);
    }
}

static ResizeCondition read_condition(const json_t *condition) {
    if (!text_at_is(condition, "status", "True"))
        return (ResizeCondition){ 0 };

    const char *message = json_string_at(condition, "message");
    return (ResizeCondition){
        .present = true,
        .message = intern(message ? message : ""),
        .observed_generation = json_int_at(condition, "observedGeneration", 0),
    };
}

static PodResize read_resize(const json_t *conditions) {
    const json_t *pending = find_element(conditions, "type", "PodResizePending");
    const json_t *in_progress = find_element(conditions, "type", "PodResizeInProgress");
    bool infeasible = text_at_is(pending, "reason", "Infeasible");

    return (PodResize){
        .deferred = read_condition(infeasible ? NULL : pending),
        .infeasible = read_condition(infeasible ? pending : NULL),
        .in_progress = read_condition(in_progress),
        .error = read_condition(text_at_is(in_progress, "reason", "Error") ? in_progress : NULL),
    };
}

static bool has_huge(const Sizes *sizes) {
    FOR_EACH_RESOURCE (r) {
        if (sizes->of[r].request == AMOUNT_HUGE || sizes->of[r].limit == AMOUNT_HUGE)
            return true;
    }
    return false;
}

static void parse_pod(void *object, json_t *json) {
    Pod *pod = object;
    const json_t *spec = json_at(json, "spec");
    const json_t *status = json_at(json, "status");

    pod->node = intern_at(spec, "nodeName");
    pod->phase = read_choice(status, "phase", phases, G_N_ELEMENTS(phases));
    pod->qos = read_choice(status, "qosClass", qos_classes, G_N_ELEMENTS(qos_classes));
    pod->ready = condition_is_true(json, "Ready");
    pod->ready_changed =
        json_time_at(find_element(json_at(status, "conditions"), "type", "Ready"), "lastTransitionTime");
    pod->is_static = labels_get(&pod->meta.annotations, "kubernetes.io/config.mirror") != NULL;
    if (pod->is_static)
        pod->config_hash = intern(labels_get(&pod->meta.annotations, "kubernetes.io/config.hash"));
    pod->priority_class = intern_at(spec, "priorityClassName");
    pod->runtime_class = intern_at(spec, "runtimeClassName");
    pod->pod_resources = sizes_of(json_at(spec, "resources"));
    pod->has_pod_resources = json_object_size(json_at(spec, "resources.requests")) > 0 ||
                             json_object_size(json_at(spec, "resources.limits")) > 0;
    FOR_EACH_RESOURCE (r)
        pod->overhead[r] = amount_in(json_at(spec, "overhead"), r);
    pod->observed_generation = json_int_at(status, "observedGeneration", 0);
    pod->resize = read_resize(json_at(status, "conditions"));
    read_containers(pod, spec, status);

    pod->oversized = has_huge(&pod->pod_resources);
    for (size_t i = 0; i < pod->container_count; i++)
        pod->oversized |= has_huge(&pod->containers[i].spec);
}

static void clear_pod(void *object) {
    Pod *pod = object;

    intern_release(pod->node);
    intern_release(pod->config_hash);
    intern_release(pod->priority_class);
    intern_release(pod->runtime_class);
    intern_release(pod->resize.deferred.message);
    intern_release(pod->resize.infeasible.message);
    intern_release(pod->resize.in_progress.message);
    intern_release(pod->resize.error.message);
    for (size_t i = 0; i < pod->container_count; i++) {
        intern_release(pod->containers[i].name);
        intern_release(pod->containers[i].id);
        intern_release(pod->containers[i].previous_id);
    }
    g_free(pod->containers);
}

const KubeKind kube_pods = {
    "v1", "pods", "Pod", .namespaced = true, .size = sizeof(Pod), .parse = parse_pod, .clear = clear_pod,
};

const Container *pod_container(const Pod *pod, const char *name) {
    for (size_t i = 0; i < pod->container_count; i++) {
        if (g_strcmp0(pod->containers[i].name, name) == 0)
            return &pod->containers[i];
    }
    return NULL;
}

const Container *pod_container_by_id(const Pod *pod, const char *id) {
    for (size_t i = 0; id && i < pod->container_count; i++) {
        const Container *container = &pod->containers[i];

        if (g_strcmp0(container->id, id) == 0 || g_strcmp0(container->previous_id, id) == 0)
            return container;
    }
    return NULL;
}

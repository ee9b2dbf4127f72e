#include "sim/status.h"

#include "lib/kube/fields.h"

#define ID_SCHEME "containerd://"

typedef struct {
    const SimPod *pod;
    json_t *json;
    bool with_generations;
} Page;

static json_t *time_json(WallTime time) {
    return json_string(wall_time_format(time).s);
}

static const char *status_list(ContainerRole role) {
    return role == CONTAINER_REGULAR ? "status.containerStatuses" : "status.initContainerStatuses";
}

/* Containers */

/* The spec's own spelling stays where the amount is the same. */
static void put_amount(json_t *resources, const char *list, Resource r, Amount amount, Amount in_spec) {
    g_autofree char *path = g_strjoin(".", list, resource_name(r), NULL);

    if (amount == in_spec)
        return;
    if (amount > 0)
        json_put(resources, path, json_from_amount(r, amount));
    else
        json_object_del(json_at(resources, list), resource_name(r));
    if (json_object_size(json_at(resources, list)) == 0)
        json_object_del(resources, list);
}

static json_t *resources_json(const json_t *spec, const Sizes *desired, const Sizes *sizes) {
    json_t *resources =
        json_at(spec, "resources") ? json_deep_copy(json_at(spec, "resources")) : json_object();

    FOR_EACH_RESOURCE (r) {
        put_amount(resources, "requests", r, sizes->of[r].request, desired->of[r].request);
        put_amount(resources, "limits", r, sizes->of[r].limit, desired->of[r].limit);
    }
    return resources;
}

static json_t *terminated_json(const Instance *instance) {
    const char *reason = instance->exit_code == 0 ? "Completed" : "Error";

    if (!*instance->id)
        return json_object();
    return json_pack("{s{si ss so so ss+}}", "terminated", "exitCode", instance->exit_code, "reason",
                     instance->oom_killed ? "OOMKilled" : reason, "startedAt",
                     time_json(instance->started_at), "finishedAt", time_json(instance->finished_at),
                     "containerID", ID_SCHEME, instance->id);
}

static json_t *state_json(const SimPod *pod, size_t i) {
    const Process *process = &pod->processes[i];
    const Meta *meta = &pod->object->pod.meta;

    switch (process->state) {
    case PROCESS_UNSTARTED:
        return json_pack("{s{ss}}", "waiting", "reason", "PodInitializing");
    case PROCESS_RUNNING:
        return json_pack("{s{so}}", "running", "startedAt", time_json(process->current.started_at));
    case PROCESS_BACKING_OFF:
        return json_pack("{s{ss so}}", "waiting", "reason", "CrashLoopBackOff", "message",
                         json_sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)",
                                      duration_format(process->back_off).s, pod->sizings[i].name, meta->name,
                                      meta->namespace, meta->uid));
    default:
        return terminated_json(&process->current);
    }
}

static bool is_ready(const SimPod *pod, size_t i) {
    const Process *process = &pod->processes[i];

    if (pod->sizings[i].role == CONTAINER_INIT)
        return process->state == PROCESS_ENDED && process->current.exit_code == 0;
    return process->state == PROCESS_RUNNING && !process->script.not_ready;
}

static json_t *container_json(const SimPod *pod, size_t i, const json_t *spec) {
    const Process *process = &pod->processes[i];
    const Sizing *sizing = &pod->sizings[i];
    const char *image = json_string_at(spec, "image");
    const Instance *last = process->state == PROCESS_BACKING_OFF ? &process->current : &process->previous;
    json_auto_t *allocated = resources_json(spec, &sizing->desired, &sizing->allocated);
    json_t *status =
        json_pack("{ss ss ss sb sb si so so sO*}", "name", sizing->name, "image", image ? image : "",
                  "imageID", "", "ready", is_ready(pod, i), "started", sizing->running, "restartCount",
                  process->restarts, "state", state_json(pod, i), "lastState", terminated_json(last),
                  "allocatedResources", json_at(allocated, "requests"));

    if (process->state != PROCESS_UNSTARTED) {
        json_put(status, "containerID", json_sprintf(ID_SCHEME "%s", process->current.id));
        json_put(status, "resources", resources_json(spec, &sizing->desired, &sizing->actual));
    }
    return status;
}

static void write_containers(const Page *page, const char *spec_list, ContainerRole role, size_t first) {
    const json_t *specs = json_at(page->json, spec_list);
    json_auto_t *statuses = json_array();

    for (size_t i = 0; i < json_array_size(specs); i++)
        json_array_append_new(statuses, container_json(page->pod, first + i, json_array_get(specs, i)));
    if (json_array_size(statuses) > 0)
        json_put(page->json, status_list(role), json_incref(statuses));
}

/* Conditions */

typedef struct {
    const char *type;
    bool holds;
    const char *reason, *message;
    int64_t generation;
} Condition;

static void set_condition(const Page *page, Condition wanted) {
    const char *status = wanted.holds ? "True" : "False";
    json_t *condition = find_condition(page->json, wanted.type);

    if (!condition) {
        condition = json_pack("{ss sn}", "type", wanted.type, "lastProbeTime");
        json_array_append_new(json_at(page->json, "status.conditions"), condition);
    }
    if (!text_at_is(condition, "status", status))
        json_put(condition, "lastTransitionTime", time_json(clock_wall(page->pod->machine->clock)));
    json_put(condition, "status", json_string(status));
    json_object_del(condition, "reason");
    json_object_del(condition, "message");
    json_put(condition, "reason", json_string(wanted.reason));
    json_put(condition, "message", json_string(wanted.message));
    if (page->with_generations && wanted.generation > 0)
        json_put(condition, "observedGeneration", json_integer(wanted.generation));
}

/* A NULL reason means that it holds. */
static void set_unless(const Page *page, const char *type, const char *reason, const char *message) {
    set_condition(
        page, (Condition){ type, !reason, reason, reason ? message : NULL, page->pod->observed_generation });
}

static void write_resize_step(const Page *page, const char *type, const ResizeStep *step) {
    static const char *const reasons[] = {
        [RESIZE_DEFERRED] = "Deferred",
        [RESIZE_INFEASIBLE] = "Infeasible",
        [RESIZE_ERROR] = "Error",
    };
    json_t *conditions = json_at(page->json, "status.conditions");

    if (step->answer.state != RESIZE_CLEAR) {
        set_condition(page, (Condition){ type, true, reasons[step->answer.state], step->answer.message,
                                         step->generation });
        return;
    }
    for (size_t i = json_array_size(conditions); i-- > 0;)
        if (text_at_is(json_array_get(conditions, i), "type", type))
            json_array_remove(conditions, i);
}

static bool gates_are_open(const json_t *json) {
    const json_t *gates = json_at(json, "spec.readinessGates");

    for (size_t i = 0; i < json_array_size(gates); i++)
        if (!condition_is_true(json, json_string_at(json_array_get(gates, i), "conditionType")))
            return false;
    return true;
}

static void write_readiness(const Page *page) {
    const SimPod *pod = page->pod;
    g_autoptr(GString) names = g_string_new(NULL);

    for (size_t i = 0; i < pod->count; i++)
        if (pod->sizings[i].role != CONTAINER_INIT && !is_ready(pod, i))
            g_string_append_printf(names, "%s%s", names->len ? " " : "", pod->sizings[i].name);

    g_autofree char *message = NULL;
    const char *reason = NULL;
    if (phase_is_final(pod->phase)) {
        reason = pod->phase == POD_SUCCEEDED ? "PodCompleted" : "PodFailed";
    } else if (names->len > 0) {
        reason = "ContainersNotReady";
        message = g_strdup_printf("containers with unready status: [%s]", names->str);
    }
    set_unless(page, "ContainersReady", reason, message);
    if (!reason && !gates_are_open(page->json))
        reason = "ReadinessGatesNotReady";
    if (!reason && pod->script.node_not_ready)
        reason = "NodeNotReady";
    set_unless(page, "Ready", reason, message);
}

static void write_conditions(const Page *page) {
    const SimPod *pod = page->pod;

    if (!json_at(page->json, "status.conditions"))
        json_put(page->json, "status.conditions", json_array());
    set_condition(page, (Condition){ "PodReadyToStartContainers", !phase_is_final(pod->phase),
                                     .generation = pod->observed_generation });
    set_unless(page, "Initialized", pod->initialized ? NULL : "ContainersNotInitialized", NULL);
    write_readiness(page);
    set_unless(page, "PodScheduled", NULL, NULL);
    write_resize_step(page, "PodResizePending", &pod->admission);
    write_resize_step(page, "PodResizeInProgress", &pod->enactment);
}

/* The address is from 240.0.0.0/8, which is reserved, so that a Service's traffic reaches nobody. */
static void write_start(const Page *page) {
    unsigned hash = g_str_hash(page->pod->object->pod.meta.uid);
    json_t *address = json_sprintf("240.%u.%u.%u", hash >> 16 & 255, hash >> 8 & 255, hash & 255);

    json_put(page->json, "status.podIPs", json_pack("[{sO}]", "ip", address));
    json_put(page->json, "status.podIP", address);
    json_put(page->json, "status.startTime", time_json(clock_wall(page->pod->machine->clock)));
}

bool status_write(const SimPod *pod, json_t *json, bool with_generations) {
    static const char *const phases[] = {
        [POD_PENDING] = "Pending", [POD_RUNNING] = "Running", [POD_SUCCEEDED] = "Succeeded",
        [POD_FAILED] = "Failed",   [POD_UNKNOWN] = "Unknown",
    };
    json_auto_t *before = json_deep_copy(json_at(json, "status"));
    Page page = { pod, json, with_generations };

    json_put(json, "status.phase", json_string(phases[pod->phase]));
    if (with_generations && pod->observed_generation > 0)
        json_put(json, "status.observedGeneration", json_integer(pod->observed_generation));
    if (!json_at(json, "status.startTime"))
        write_start(&page);
    write_containers(&page, "spec.containers", CONTAINER_REGULAR, 0);
    write_containers(&page, "spec.initContainers", CONTAINER_INIT,
                     json_array_size(json_at(json, "spec.containers")));
    write_conditions(&page);
    return !json_equal(before, json_at(json, "status"));
}

/* Recovery */

static Instance read_instance(const char *id, const json_t *state, const Termination *end) {
    Instance instance = {
        .started_at = json_time_at(state, end->present ? "terminated.startedAt" : "running.startedAt"),
        .finished_at = end->finished_at,
        .exit_code = end->exit_code,
        .oom_killed = end->oom_killed,
    };

    g_strlcpy(instance.id, id ? id : "", sizeof instance.id);
    return instance;
}

static void recover_process(Process *process, const Container *container, const json_t *status,
                            Duration back_off) {
    Instance last =
        read_instance(container->previous_id, json_at(status, "lastState"), &container->last_termination);

    process->restarts = container->restart_count;
    if (container->id && (container->running || container->termination.present)) {
        process->state = container->running ? PROCESS_RUNNING : PROCESS_ENDED;
        process->current = read_instance(container->id, json_at(status, "state"), &container->termination);
        process->previous = last;
    } else if (container->last_termination.present) {
        process->state = PROCESS_BACKING_OFF;
        process->current = last;
        process->back_off = back_off;
        process->deaths = 1;
    }
}

/* A resize that was under way is admitted anew, from the actual sizes. */
void status_recover(SimPod *pod) {
    json_auto_t *json = pod_object_json(pod->object);

    for (size_t i = 0; i < pod->count; i++) {
        const Container *container = &pod->object->pod.containers[i];
        const json_t *status =
            find_element(json_at(json, status_list(container->role)), "name", container->name);

        recover_process(&pod->processes[i], container, status, pod->machine->config->restart_delay);
        pod->sizings[i].allocated = container->has_status_sizes ? container->status : container->spec;
        pod->sizings[i].actual = pod->sizings[i].allocated;
    }
}

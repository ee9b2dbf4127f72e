#include "sim/kubelet.h"

#include "sim/status.h"

/* In units of --restart-delay, whose default gives the kubelet's five and ten minutes. */
#define LONGEST_BACK_OFF 30
#define FORGIVING_RUN 60

#define EXIT_KILLED 137
#define EXIT_TERMINATED 143

void machine_init(Machine *machine, const Config *config, const Clock *clock, const NodeObject *object) {
    *machine = (Machine){
        .config = config,
        .clock = clock,
        .object = object,
        .events = draft_new((Duration){ 0 }),
        .ended = g_ptr_array_new_with_free_func((GDestroyNotify)cgroup_free),
    };
}

void machine_clear(Machine *machine) {
    draft_free(machine->events);
    g_ptr_array_unref(machine->ended);
}

static MonoTime mono_now(const SimPod *pod) {
    return clock_mono(pod->machine->clock);
}

static WallTime wall_now(const SimPod *pod) {
    return clock_wall(pod->machine->clock);
}

/* Containers */

static void open_cgroup(SimPod *pod, size_t i) {
    Process *process = &pod->processes[i];

    process->cgroup =
        cgroup_new(process->current.id, pod->object->pod.meta.uid, &pod->sizings[i].actual, mono_now(pod));
    pod->sizings[i].running = true;
}

static void close_cgroup(SimPod *pod, size_t i) {
    if (pod->processes[i].cgroup)
        g_ptr_array_add(pod->machine->ended, g_steal_pointer(&pod->processes[i].cgroup));
    pod->sizings[i].running = false;
    pod->sizings[i].memory_current = 0;
}

static void start(SimPod *pod, size_t i) {
    Process *process = &pod->processes[i];

    process->restarts += process->state != PROCESS_UNSTARTED;
    process->state = PROCESS_RUNNING;
    process->previous = process->current;
    process->current = (Instance){ .started_at = wall_now(pod) };

    g_autofree char *seed =
        g_strdup_printf("%s/%s/%d", pod->object->pod.meta.uid, pod->sizings[i].name, process->restarts);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, seed, -1);
    g_strlcpy(process->current.id, id, sizeof process->current.id);

    pod->sizings[i].actual = pod->sizings[i].allocated;
    open_cgroup(pod, i);
    pod->changed = true;
}

static void stop(SimPod *pod, size_t i, int exit_code) {
    Process *process = &pod->processes[i];

    process->state = PROCESS_ENDED;
    process->current.finished_at = wall_now(pod);
    process->current.exit_code = exit_code;
    close_cgroup(pod, i);
    pod->changed = true;
}

static bool will_restart(const SimPod *pod, size_t i) {
    ContainerRole role = pod->sizings[i].role;
    RestartPolicy policy = pod->object->restart_policy;

    if (role == CONTAINER_SIDECAR || (role == CONTAINER_REGULAR && policy == RESTART_ALWAYS))
        return true;
    return policy != RESTART_NEVER && pod->processes[i].current.exit_code != 0;
}

static void die(SimPod *pod, size_t i, int exit_code) {
    Process *process = &pod->processes[i];
    int64_t delay = pod->machine->config->restart_delay.usec;

    stop(pod, i, exit_code);
    if (!will_restart(pod, i))
        return;
    if (wall_between(process->current.started_at, process->current.finished_at).usec / FORGIVING_RUN >= delay)
        process->deaths = 0;
    process->state = PROCESS_BACKING_OFF;
    process->back_off.usec =
        process->deaths++ == 0 ? 0 : CLAMP(2 * process->back_off.usec, delay, LONGEST_BACK_OFF * delay);
}

/* SCRIPT_UNSET if it runs for ever. */
static Duration run_time(const SimPod *pod, size_t i) {
    Duration scripted = pod->processes[i].script.run_time;
    ContainerRole role = pod->sizings[i].role;

    if (scripted.usec != SCRIPT_UNSET || role == CONTAINER_SIDECAR)
        return scripted;
    if (role == CONTAINER_INIT)
        return (Duration){ 0 };
    return pod->object->restart_policy == RESTART_ALWAYS ? scripted : pod->machine->config->job_time;
}

static bool has_passed(const SimPod *pod, WallTime since, Duration time) {
    return time.usec != SCRIPT_UNSET && wall_between(since, wall_now(pod)).usec >= time.usec;
}

/* False if nothing was due. */
static bool step(SimPod *pod, size_t i) {
    const Process *process = &pod->processes[i];
    bool running = process->state == PROCESS_RUNNING;

    if (process->state == PROCESS_UNSTARTED ||
        (process->state == PROCESS_BACKING_OFF &&
         has_passed(pod, process->current.finished_at, process->back_off)))
        start(pod, i);
    else if (running && process->script.crash_loop)
        die(pod, i, 1);
    else if (running && has_passed(pod, process->current.started_at, run_time(pod, i)))
        die(pod, i, process->script.exit_code);
    else
        return false;
    return true;
}

static const Process *run(SimPod *pod, size_t i) {
    while (step(pod, i))
        continue;
    return &pod->processes[i];
}

void sim_pod_load(SimPod *pod, size_t index, const Load *load) {
    Process *process = &pod->processes[index];
    Cgroup *cgroup = process->cgroup;
    double before = cgroup->use.cpu_seconds;

    cgroup->pod_memory_limit = pod->script.pod_memory_limit;
    bool alive = cgroup_run(cgroup, load, mono_now(pod), pod->machine->events);
    pod->cpu_seconds += cgroup->use.cpu_seconds - before;
    pod->machine->cpu_seconds += cgroup->use.cpu_seconds - before;
    pod->sizings[index].memory_current = cgroup->memory_current;
    if (!alive) {
        process->current.oom_killed = true;
        die(pod, index, EXIT_KILLED);
    }
}

/* The pod's life */

/* Pending while an init container or a sidecar holds the rest up. */
static PodPhase run_init_containers(SimPod *pod) {
    for (size_t i = 0; i < pod->count; i++) {
        if (pod->sizings[i].role == CONTAINER_REGULAR)
            continue;

        const Process *process = run(pod, i);
        if (process->state == PROCESS_ENDED && process->current.exit_code != 0)
            return POD_FAILED;
        if (!pod->initialized &&
            process->state != (pod->sizings[i].role == CONTAINER_INIT ? PROCESS_ENDED : PROCESS_RUNNING))
            return POD_PENDING;
    }
    pod->initialized = true;
    return POD_RUNNING;
}

static PodPhase run_regular_containers(SimPod *pod) {
    bool ended = true, failed = false;

    for (size_t i = 0; i < pod->count && pod->sizings[i].role == CONTAINER_REGULAR; i++) {
        const Process *process = run(pod, i);

        ended &= process->state == PROCESS_ENDED;
        failed |= process->current.exit_code != 0;
    }
    if (!ended)
        return POD_RUNNING;
    return failed ? POD_FAILED : POD_SUCCEEDED;
}

/* A server leaves with 0 when it is asked to; a job that is cut short has failed. */
static PodPhase shut_down(SimPod *pod) {
    bool failed = false;

    for (size_t i = 0; i < pod->count; i++) {
        Process *process = &pod->processes[i];

        if (process->state == PROCESS_RUNNING)
            stop(pod, i, run_time(pod, i).usec == SCRIPT_UNSET ? 0 : EXIT_TERMINATED);
        else if (process->state == PROCESS_BACKING_OFF)
            process->state = PROCESS_ENDED;
        if (pod->sizings[i].role != CONTAINER_SIDECAR)
            failed |= process->state == PROCESS_UNSTARTED || process->current.exit_code != 0;
    }
    return failed ? POD_FAILED : POD_SUCCEEDED;
}

static PodPhase run_containers(SimPod *pod) {
    if (!pod->object->pod.meta.deleting) {
        PodPhase phase = run_init_containers(pod);

        if (phase == POD_RUNNING)
            phase = run_regular_containers(pod);
        if (!phase_is_final(phase))
            return phase;
    }
    return shut_down(pod);
}

/* Resizes */

static ResizeCase resize_case(const SimPod *pod) {
    ResizeCase resize = {
        .containers = pod->sizings,
        .count = pod->count,
        .qos = pod->object->pod.qos,
        .script = &pod->script,
    };

    FOR_EACH_RESOURCE (r) {
        resize.overhead[r] = pod->object->pod.overhead[r];
        resize.allocatable[r] = pod->machine->object->node.allocatable[r];
        resize.taken[r] = pod->machine->taken[r] - pod->taken[r];
    }
    return resize;
}

static void book_room(SimPod *pod) {
    ResizeCase resize = resize_case(pod);

    FOR_EACH_RESOURCE (r) {
        pod->taken[r] = phase_is_final(pod->phase) ? 0 : resize_allocated(&resize, r);
        pod->machine->taken[r] = resize.taken[r] + pod->taken[r];
    }
}

/* Takes the answer's message. */
static void note(SimPod *pod, ResizeStep *step, ResizeAnswer answer) {
    pod->changed |=
        step->answer.state != answer.state || g_strcmp0(step->answer.message, answer.message) != 0;
    g_free(step->answer.message);
    step->answer = answer;
}

static void admit(SimPod *pod) {
    ResizeCase resize = resize_case(pod);
    bool asked = false;

    for (size_t i = 0; i < pod->count; i++)
        asked |= !sizes_equal(&pod->sizings[i].desired, &pod->sizings[i].allocated);
    if (asked && pod->script.resize == RESIZE_FAULT_IGNORED)
        return;

    pod->changed |= pod->observed_generation != pod->object->pod.meta.generation;
    pod->observed_generation = pod->admission.generation = pod->object->pod.meta.generation;
    note(pod, &pod->admission, asked ? resize_admit(&resize) : (ResizeAnswer){ RESIZE_CLEAR });
    if (!asked || pod->admission.answer.state != RESIZE_CLEAR)
        return;

    for (size_t i = 0; i < pod->count; i++)
        pod->sizings[i].allocated = pod->sizings[i].desired;
    pod->enactment.generation = pod->observed_generation;
    pod->admitted_at = mono_now(pod);
    pod->changed = true;
    book_room(pod);
}

static void enact_container(SimPod *pod, size_t i) {
    Sizing *sizing = &pod->sizings[i];

    if (resize_restarts(sizing)) {
        stop(pod, i, 0);
        start(pod, i);
    } else if (sizing->running && pod->script.resize != RESIZE_FAULT_NO_CGROUP) {
        cgroup_set_limits(pod->processes[i].cgroup, &sizing->allocated, mono_now(pod), pod->machine->events);
    }
    sizing->actual = sizing->allocated;
    pod->changed = true;
}

static void enact(SimPod *pod) {
    ResizeCase resize = resize_case(pod);
    Duration waited = mono_between(pod->admitted_at, mono_now(pod));
    bool due = false;

    for (Sizing *sizing = pod->sizings; sizing < pod->sizings + pod->count; sizing++) {
        if (!sizing->running)
            sizing->actual = sizing->allocated;
        due |= !sizes_equal(&sizing->actual, &sizing->allocated);
    }
    note(pod, &pod->enactment, due ? resize_enact(&resize, waited) : (ResizeAnswer){ RESIZE_CLEAR });
    if (due && pod->enactment.answer.state == RESIZE_CLEAR)
        for (size_t i = 0; i < pod->count; i++)
            enact_container(pod, i);
}

static void finish(SimPod *pod) {
    note(pod, &pod->admission, (ResizeAnswer){ RESIZE_CLEAR });
    note(pod, &pod->enactment, (ResizeAnswer){ RESIZE_CLEAR });
    for (size_t i = 0; i < pod->count; i++)
        close_cgroup(pod, i);
    book_room(pod);
}

void sim_pod_sync(SimPod *pod) {
    PodPhase before = pod->phase;

    if (phase_is_final(before))
        return;
    admit(pod);
    enact(pod);
    pod->phase = run_containers(pod);
    pod->changed |= pod->phase != before;
    if (phase_is_final(pod->phase))
        finish(pod);
}

void sim_pod_update(SimPod *pod, const PodObject *object) {
    const Labels *of_node = &pod->machine->object->directions;
    const PodObject *before = pod->object;

    pod->object = kube_object_ref(object);
    kube_object_unref(before);
    json_decref(g_steal_pointer(&pod->outline));
    pod->script = script_read(of_node, &object->directions, NULL);
    for (size_t i = 0; i < pod->count; i++) {
        const Container *container = &object->pod.containers[i];
        Sizing *sizing = &pod->sizings[i];

        pod->processes[i].script = script_read(of_node, &object->directions, container);
        pod->processes[i].declared.edition = 0;
        sizing->name = container->name;
        sizing->role = container->role;
        sizing->desired = container->spec;
        memcpy(sizing->restart_on_resize, container->restart_on_resize, sizeof sizing->restart_on_resize);
    }
    /* Someone else, such as the collector of orphaned pods, has ended it. */
    if (phase_is_final(object->pod.phase) && !phase_is_final(pod->phase)) {
        pod->phase = object->pod.phase;
        finish(pod);
    }
    pod->changed = true;
}

SimPod *sim_pod_new(Machine *machine, const PodObject *object) {
    SimPod *pod = g_new(SimPod, 1);

    *pod = (SimPod){
        .machine = machine,
        .count = object->pod.container_count,
        .processes = g_new0(Process, object->pod.container_count),
        .sizings = g_new0(Sizing, object->pod.container_count),
        .phase = object->pod.phase,
        .initialized = object->pod.phase == POD_RUNNING,
        .observed_generation = object->pod.observed_generation,
    };
    sim_pod_update(pod, object);
    status_recover(pod);
    for (size_t i = 0; i < pod->count; i++)
        if (pod->processes[i].state == PROCESS_RUNNING && !phase_is_final(pod->phase))
            open_cgroup(pod, i);
    book_room(pod);
    return pod;
}

void sim_pod_free(SimPod *pod) {
    if (!pod)
        return;
    pod->phase = POD_FAILED;
    finish(pod);
    kube_object_unref(pod->object);
    json_decref(pod->outline);
    g_free(pod->processes);
    g_free(pod->sizings);
    g_free(pod);
}

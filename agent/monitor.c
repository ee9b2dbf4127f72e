#include "agent/monitor.h"

#include "agent/container.h"
#include "agent/discovery.h"
#include "agent/pacer.h"
#include "attune/base/log.h"

#include <time.h>

/* So many ended containers close the window early, which bounds what a storm of short jobs can hold. */
#define MAX_ENDED 512
/* A pod is not called unmeasurable while it may only be starting, which a busy node makes slow. */
#define CENSUS_INTERVAL MINUTES(5)
#define SWEEPS_PER_RETRY 100

typedef struct {
    uint64_t cgroup_id;
    Container *container;
    Lookout *lookout; /* NULL for a service, which is never rescued */
} Tracked;

struct Monitor {
    MonitorOptions options;
    Uplink *uplink;
    Instruments instruments;
    Cgroup *root;
    Discovery *discovery;
    Rescuer *rescuer;
    Tap *tap;
    sd_event_source *discovery_source, *tracer_source;
    Timer *sweep_timer, *census_timer;

    GPtrArray *live;  /* of Tracked */
    GPtrArray *ended; /* of Container, awaiting their last summary */
    Draft *events;    /* not yet sent, or NULL */
    OomKill stray;    /* the last kill in a cgroup that was not being tracked */

    Pacer pacer;
    uint64_t sweeps;
    bool sweeps_are_long; /* the last one took over half of the budget, by the clock */
    MonoTime sweep_due, window_start;
    MonoTime caught_up_at;  /* when discovery last began to read its queue */
    bool retrying;          /* what fails now has been warned of */
    GHashTable *empty_pods; /* UID -> whether it has been warned of */
};

static MonoTime now(const Monitor *monitor) {
    return clock_mono(monitor->instruments.clock);
}

static Duration cpu_time_used(void) {
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (Duration){ used.tv_sec * USEC_PER_SEC + used.tv_nsec / 1000 };
}

static Tracked *live_at(const Monitor *monitor, guint index) {
    return monitor->live->pdata[index];
}

static void describe_agent(Monitor *monitor) {
    uplink_set_agent(monitor->uplink, sampler_name(monitor->instruments.sampler),
                     pacer_period(&monitor->pacer), tracer_losses(monitor->instruments.tracer));
}

static void send_draft(Monitor *monitor, Draft *draft) {
    describe_agent(monitor);
    uplink_send(monitor->uplink, draft);
}

static void send_events(Monitor *monitor) {
    g_autoptr(Draft) events = g_steal_pointer(&monitor->events);

    if (events)
        send_draft(monitor, events);
}

static void read_node_stalls(Monitor *monitor) {
    SlowReading slow = { 0 };

    cgroup_read_memory_pressure(monitor->root, &slow);
    monitor->instruments.node_stall_usec = slow.totals[TOTAL_MEMORY_SOME_USEC];
}

static void close_window(Monitor *monitor) {
    MonoTime end = now(monitor);
    int64_t window = mono_between(monitor->window_start, end).usec;
    g_autoptr(Draft) draft = draft_new((Duration){ CLAMP(window, 1, REPORT_MAX_WINDOW.usec) });

    read_node_stalls(monitor);
    for (guint i = 0; i < monitor->ended->len; i++)
        container_summarise(monitor->ended->pdata[i], draft);
    for (guint i = 0; i < monitor->live->len; i++)
        container_summarise(live_at(monitor, i)->container, draft);
    g_ptr_array_set_size(monitor->ended, 0);
    monitor->window_start = end;
    send_events(monitor);
    send_draft(monitor, draft);
}

static void on_event(void *data, const Wire__Event *event) {
    Monitor *monitor = data;

    if (!monitor->events)
        monitor->events = draft_new((Duration){ 0 });
    draft_add_event(monitor->events, event);
}

static void on_oom_kill(void *data, const OomKill *kill) {
    Monitor *monitor = data;

    for (guint i = 0; i < monitor->live->len; i++)
        if (live_at(monitor, i)->cgroup_id == kill->cgroup_id) {
            container_oom_killed(live_at(monitor, i)->container, kill);
            return;
        }
    if (monitor->stray.cgroup_id != kill->cgroup_id)
        emit_oom_kill(&monitor->instruments, kill);
    monitor->stray = *kill;
}

static const char *path_from_root(const char *path, const Place *place) {
    const char *start = path + strlen(path);

    for (unsigned i = 0; i < place->depth; i++)
        start = memrchr(path, '/', start - path);
    return start + 1;
}

static void *on_appeared(void *data, const char *path, const Place *place, bool fresh) {
    Monitor *monitor = data;
    g_autoptr(GError) error = NULL;
    Cgroup *cgroup = cgroup_open(path, &error);

    if (!cgroup) {
        bool quiet = monitor->retrying || error_is(error, ERROR_NOT_FOUND);

        log_at(quiet ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, "%s", error->message);
        return NULL;
    }
    if (*place->unit)
        log_debug("following service %s", place->unit);
    else
        log_debug("pod %s: following container %s", place->pod_uid, place->container_id);

    /* Counting from zero would tell again of a kill that has been told as a stray. */
    bool from_birth = fresh && monitor->stray.cgroup_id != cgroup_id(cgroup);
    MonoTime born = from_birth ? monitor->caught_up_at : (MonoTime){ 0 };
    Tracked *tracked = g_new(Tracked, 1);

    *tracked = (Tracked){
        .cgroup_id = cgroup_id(cgroup),
        .container = container_new(&monitor->instruments, cgroup, place, born),
        .lookout =
            *place->unit ? NULL : rescuer_follow(monitor->rescuer, cgroup, path_from_root(path, place)),
    };
    g_ptr_array_add(monitor->live, tracked);
    return tracked;
}

static void on_modified(G_GNUC_UNUSED void *data, void *handle, const char *file) {
    Tracked *tracked = handle;

    if (tracked->lookout)
        lookout_modified(tracked->lookout, file);
    container_modified(tracked->container, file);
}

static void on_vanished(void *data, void *handle) {
    Monitor *monitor = data;
    Tracked *tracked = handle;

    tracer_dispatch(monitor->instruments.tracer);
    if (tracked->lookout)
        rescuer_forget(monitor->rescuer, tracked->lookout);
    container_end(tracked->container);
    g_ptr_array_add(monitor->ended, tracked->container);
    g_ptr_array_remove_fast(monitor->live, tracked);
    if (monitor->ended->len >= MAX_ENDED)
        close_window(monitor);
}

static void catch_up(Monitor *monitor) {
    MonoTime start = now(monitor);

    discovery_dispatch(monitor->discovery);
    tracer_dispatch(monitor->instruments.tracer);
    monitor->caught_up_at = start;
    send_events(monitor);
}

static int on_readable(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED int fd,
                       G_GNUC_UNUSED uint32_t events, void *data) {
    catch_up(data);
    return 0;
}

static void tap_container(Monitor *monitor, const Container *container) {
    FastReading reading = container_last_sample(container);

    tap_add(monitor->tap, container_place(container)->container_id, reading.at, reading.cpu_usage_usec,
            container_working_set(container));
}

static void send_traces(Monitor *monitor) {
    if (tap_is_closed(monitor->tap))
        return;
    for (guint i = 0; i < monitor->live->len; i++)
        tap_container(monitor, live_at(monitor, i)->container);

    g_autoptr(Draft) traces = tap_drain(monitor->tap, now(monitor));
    if (traces)
        send_draft(monitor, traces);
}

static void retry_missed(Monitor *monitor) {
    monitor->retrying = true;
    discovery_retry(monitor->discovery);
    monitor->retrying = false;
}

static void sweep(Monitor *monitor) {
    if (monitor->sweeps % SWEEPS_PER_RETRY == 0)
        retry_missed(monitor);
    if (monitor->sweeps % SWEEPS_PER_SLOW_READ == 0)
        read_node_stalls(monitor);
    sampler_sweep(monitor->instruments.sampler);
    for (guint i = 0; i < monitor->live->len; i++) {
        Tracked *tracked = live_at(monitor, i);

        container_sample(tracked->container, monitor->sweeps);
        if (tracked->lookout)
            lookout_sample(tracked->lookout, container_last_sample(tracked->container));
        send_events(monitor);
    }
    send_traces(monitor);
    monitor->sweeps++;
}

static void pace(Monitor *monitor, Duration cost) {
    Pacer *pacer = &monitor->pacer;

    if (pacer_record(pacer, cost))
        log_at(pacer->doublings ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
               "a sweep of %u containers takes %s against a budget of %s: sampling every %s",
               monitor->live->len, duration_format(pacer->mean_cost).s, duration_format(pacer->budget).s,
               duration_format(pacer_period(pacer)).s);
}

/* Gives its cost. CPU time takes two system calls, so for a short sweep the clock stands in. */
static Duration timed_sweep(Monitor *monitor, MonoTime start) {
    Duration most_by_clock = { monitor->pacer.budget.usec / 2 };
    bool by_cpu_time = monitor->sweeps_are_long;
    Duration used = by_cpu_time ? cpu_time_used() : (Duration){ 0 };

    sweep(monitor);

    Duration passed = mono_between(start, now(monitor));
    monitor->sweeps_are_long = passed.usec > most_by_clock.usec;
    return (Duration){ by_cpu_time ? cpu_time_used().usec - used.usec
                                   : MIN(passed.usec, most_by_clock.usec) };
}

static void on_sweep_due(void *data) {
    Monitor *monitor = data;
    MonoTime start = now(monitor);

    /* The loop has just asked the kernel, which saves a read of an empty queue. */
    if (sd_event_source_get_pending(monitor->discovery_source) != 0)
        catch_up(monitor);
    else
        monitor->caught_up_at.usec = MAX(monitor->caught_up_at.usec, monitor->sweep_due.usec);
    pace(monitor, timed_sweep(monitor, start));

    /* Windows end on the sweep nearest their time, so each holds whole samples. */
    int64_t period = pacer_period(&monitor->pacer).usec;
    if (mono_between(monitor->window_start, start).usec + period / 2 >= monitor->options.report_interval.usec)
        close_window(monitor);

    /* Missed sweeps are not made up for: the loop gets at least half a period for its other work. */
    MonoTime end = now(monitor);
    monitor->sweep_due = (MonoTime){ MAX(start.usec + period, end.usec + period / 2) };
    timer_set(monitor->sweep_timer, mono_between(end, monitor->sweep_due));
}

static void on_census_due(void *data) {
    Monitor *monitor = data;
    g_autoptr(GHashTable) before = monitor->empty_pods;
    GHashTableIter pods;
    void *uid, *warned;

    monitor->empty_pods = discovery_empty_pods(monitor->discovery);
    g_hash_table_iter_init(&pods, monitor->empty_pods);
    while (g_hash_table_iter_next(&pods, &uid, NULL)) {
        bool lasting = before && g_hash_table_lookup_extended(before, uid, NULL, &warned);

        if (lasting && !warned)
            log_warning(POD_NOT_MEASURABLE, (const char *)uid);
        g_hash_table_iter_replace(&pods, GINT_TO_POINTER(lasting));
    }
    timer_set(monitor->census_timer, CENSUS_INTERVAL);
}

static bool listen_to(Monitor *monitor, sd_event *loop, int fd, sd_event_source **ret, GError **error) {
    int r = fd < 0 ? 0 : sd_event_add_io(loop, ret, fd, EPOLLIN, on_readable, monitor);

    return r >= 0 || error_set_errno(error, -r, "cannot listen for kernel events");
}

static bool start(Monitor *monitor, sd_event *loop, GError **error) {
    static const DiscoveryHandlers handlers = { on_appeared, on_modified, on_vanished };
    const Root *root = &monitor->options.root;
    Instruments *instruments = &monitor->instruments;

    if (!(monitor->root = cgroup_open(root->path, error)) ||
        !(instruments->sampler = sampler_new(monitor->options.sampler, root, instruments->clock, error)))
        return false;
    instruments->tracer = tracer_new(root, on_oom_kill, monitor);
    describe_agent(monitor);
    uplink_set_kernel(monitor->uplink, root->is_cgroupfs, kernel_has_btf(), root_has_psi(root));
    uplink_set_tap(monitor->uplink, monitor->tap);
    if (!(monitor->rescuer = rescuer_new(loop, monitor->uplink, &monitor->options.rescue, root->path,
                                         monitor->options.report_interval, error)))
        return false;
    monitor->window_start = monitor->caught_up_at = now(monitor);
    if (!(monitor->discovery = discovery_new(root, &handlers, monitor, error)))
        return false;

    if (root->kind == PLACE_SLICE)
        log_info("found %u services under %s", monitor->live->len, root->path);
    else if (monitor->live->len > 0)
        log_info("found %u containers under %s", monitor->live->len, root->path);
    else
        log_warning(NO_CONTAINERS, root->path);
    timer_set(monitor->sweep_timer, (Duration){ 0 });
    on_census_due(monitor);
    return listen_to(monitor, loop, discovery_fd(monitor->discovery), &monitor->discovery_source, error) &&
           listen_to(monitor, loop, tracer_fd(instruments->tracer), &monitor->tracer_source, error);
}

static void free_container(void *container) {
    container_free(container);
}

Monitor *monitor_new(sd_event *loop, Uplink *uplink, const MonitorOptions *options, GError **error) {
    g_autoptr(Monitor) monitor = g_new(Monitor, 1);

    *monitor = (Monitor){
        .options = *options,
        .uplink = uplink,
        .instruments = { .clock = clock_system(), .emit = on_event, .emit_data = monitor },
        .tap = tap_new(),
        .sweep_timer = timer_new(loop, "sweep", on_sweep_due, monitor),
        .census_timer = timer_new(loop, "census", on_census_due, monitor),
        .live = g_ptr_array_new_with_free_func(g_free),
        .ended = g_ptr_array_new_with_free_func(free_container),
        .pacer = { .budget = options->sweep_budget },
    };
    return start(monitor, loop, error) ? g_steal_pointer(&monitor) : NULL;
}

void monitor_free(Monitor *monitor) {
    if (!monitor)
        return;
    timer_free(monitor->sweep_timer);
    timer_free(monitor->census_timer);
    sd_event_source_disable_unref(monitor->discovery_source);
    sd_event_source_disable_unref(monitor->tracer_source);
    discovery_free(monitor->discovery);
    rescuer_free(monitor->rescuer);
    uplink_set_tap(monitor->uplink, NULL);
    tap_free(monitor->tap);
    for (guint i = 0; i < monitor->live->len; i++)
        container_free(live_at(monitor, i)->container);
    g_ptr_array_unref(monitor->live);
    g_ptr_array_unref(monitor->ended);
    g_clear_pointer(&monitor->events, draft_free);
    g_clear_pointer(&monitor->empty_pods, g_hash_table_unref);
    tracer_free(monitor->instruments.tracer);
    sampler_free(monitor->instruments.sampler);
    cgroup_free(monitor->root);
    g_free(monitor);
}

void monitor_finish(Monitor *monitor) {
    rescuer_stop(monitor->rescuer);
    for (guint i = 0; i < monitor->live->len; i++)
        container_modified(live_at(monitor, i)->container, NULL);
    catch_up(monitor);
    sweep(monitor);
    close_window(monitor);
}

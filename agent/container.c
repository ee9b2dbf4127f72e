#include "agent/container.h"

#include "agent/incidents.h"
#include "attune/base/log.h"

/* On one turn in so many, whether or not anything points to a change. */
#define TURNS_PER_CACHE_READ 10
#define TURNS_PER_FULL_READ 60
/* A smaller move of memory.current is put down to the working set, until the cache is next read. */
#define CACHE_TOLERANCE_DIVISOR 128

/* The slow files, in groups that are read together. */
typedef enum {
    READ_CACHE = 1 << 0,
    READ_EVENTS = 1 << 1,
    READ_LIMITS = 1 << 2,
    READ_STALLS = 1 << 3,
    READ_CPU_WAITS = 1 << 4, /* throttling and pressure */
    READ_ALL = (1 << 5) - 1,
    REPEAT_CACHE = 1 << 5, /* little has moved, so the last inactive_file still holds */
    READ_PEAK = 1 << 6,
} Reads;

struct Container {
    const Instruments *instruments;
    Place place;
    Cgroup *cgroup; /* this and `gauge` are NULL once it has ended */
    Gauge *gauge;
    Summariser *summariser;
    Incidents incidents;
    FastReading last;
    MemoryStat stat;
    Reading pod_memory_limit_bytes;
    unsigned phase;               /* spreads the containers' turns over the sweeps */
    Reads stale;                  /* not read since it last used CPU or its memory moved */
    Reads due;                    /* at the next sweep */
    uint64_t current_at_stat;     /* memory.current when `stat` was read */
    uint64_t node_stall_at_check; /* Instruments.node_stall_usec when its own stalls were read */
};

static void log_kill(const Place *place) {
    if (*place->unit)
        log_with(LOG_LEVEL_INFO, LOG_FIELDS("ATTUNE_EVENT", "oom-kill", "ATTUNE_UNIT", place->unit),
                 "service %s was OOM-killed", place->unit);
    else
        log_with(LOG_LEVEL_INFO,
                 LOG_FIELDS("ATTUNE_EVENT", "oom-kill", "ATTUNE_POD_UID", place->pod_uid,
                            "ATTUNE_CONTAINER_ID", place->container_id),
                 "pod %s: container %.12s was OOM-killed", place->pod_uid, place->container_id);
}

static void emit(const Instruments *instruments, const Place *place, Wire__Event *event) {
    event->container_id = (char *)place->container_id;
    event->pod_uid = (char *)place->pod_uid;
    event->unit = (char *)place->unit;
    if (event->kind == WIRE__EVENT__KIND__OOM_KILL)
        log_kill(place);
    instruments->emit(instruments->emit_data, event);
}

static void emit_with_limits(const Container *container, Wire__Event *event) {
    const Incidents *known = &container->incidents;
    Wire__Limits limits = WIRE__LIMITS__INIT;

    limits.cpu_millicores = known->cpu_limit_millicores.value;
    limits.memory_bytes = known->memory_limit_bytes.value;
    limits.pod_memory_bytes = container->pod_memory_limit_bytes.value;
    if (known->cpu_limit_millicores.known && known->memory_limit_bytes.known)
        event->limits = &limits;
    emit(container->instruments, &container->place, event);
    event->limits = NULL;
}

static void emit_from_files(const Container *container, Wire__Event__Kind kind, Wire__Event__OomScope scope) {
    Wire__Event event = WIRE__EVENT__INIT;

    event.kind = kind;
    event.source = WIRE__EVENT__SOURCE__FILES;
    event.oom_scope = scope;
    event.memory_current_bytes = container->last.memory_current_bytes.value;
    emit_with_limits(container, &event);
}

static void emit_news(const Container *container, News news) {
    const Wire__Event__OomScope unknown = WIRE__EVENT__OOM_SCOPE__SCOPE_UNKNOWN;

    if (news.limits_changed)
        emit_from_files(container, WIRE__EVENT__KIND__LIMITS_CHANGED, unknown);
    if (news.memory_pressure)
        emit_from_files(container, WIRE__EVENT__KIND__MEMORY_PRESSURE, unknown);
    if (news.oom_kill)
        emit_from_files(container, WIRE__EVENT__KIND__OOM_KILL, news.oom_scope);
}

static Wire__Event traced_kill_event(const Instruments *instruments, const OomKill *kill) {
    Wire__Event event = WIRE__EVENT__INIT;

    event.kind = WIRE__EVENT__KIND__OOM_KILL;
    event.source = WIRE__EVENT__SOURCE__EBPF;
    event.age_usec = MAX(mono_between(kill->at, clock_mono(instruments->clock)).usec, 0);
    event.oom_scope = kill->scope;
    event.memory_current_bytes = kill->memory_current_bytes;
    return event;
}

/* The memory limits are those at the very moment, which a resize may since have changed. */
static void emit_traced_kill(const Instruments *instruments, const OomKill *kill, Reading cpu_limit) {
    Wire__Event event = traced_kill_event(instruments, kill);
    Wire__Limits limits = WIRE__LIMITS__INIT;

    limits.cpu_millicores = cpu_limit.value;
    limits.memory_bytes = kill->memory_limit_bytes.value;
    limits.pod_memory_bytes = kill->pod_memory_limit_bytes.value;
    if (kill->memory_limit_bytes.known)
        event.limits = &limits;
    emit(instruments, &kill->place, &event);
}

void emit_oom_kill(const Instruments *instruments, const OomKill *kill) {
    emit_traced_kill(instruments, kill, (Reading){ 0 });
}

void container_oom_killed(Container *container, const OomKill *kill) {
    Wire__Event event = traced_kill_event(container->instruments, kill);

    if (!incidents_observe_traced_kill(&container->incidents, kill->at))
        return;
    if (kill->memory_limit_bytes.known)
        emit_traced_kill(container->instruments, kill, container->incidents.cpu_limit_millicores);
    else
        emit_with_limits(container, &event);
}

static void read_slow(Container *container, Reads reads) {
    const Instruments *instruments = container->instruments;
    Cgroup *cgroup = container->cgroup;
    SlowReading slow = { 0 };

    if (reads & READ_EVENTS) {
        cgroup_read_memory_events(cgroup, &slow);
        /* eBPF hears of a kill before the file counts it, and knows more, so it must speak first. */
        tracer_dispatch(instruments->tracer);
        if (incidents_is_new_kill(&container->incidents, &slow))
            reads |= READ_LIMITS;
    }
    if (reads & READ_PEAK)
        slow.lifetime_peak_bytes = cgroup_read_memory_peak(cgroup);
    if (reads & READ_CACHE) {
        container->stat = cgroup_read_memory_stat(cgroup);
        container->current_at_stat = container->last.memory_current_bytes.value;
    }
    if (reads & (READ_CACHE | REPEAT_CACHE)) {
        slow.inactive_file_bytes = container->stat.inactive_file_bytes;
        slow.active_file_bytes = container->stat.active_file_bytes;
        slow.totals[TOTAL_REFAULTED_BYTES] = container->stat.refaulted_bytes;
    }
    if (reads & READ_CPU_WAITS) {
        gauge_check_against(container->gauge, cgroup_read_cpu_stat(cgroup, &slow));
        cgroup_read_cpu_pressure(cgroup, &slow);
    }
    if (reads & READ_LIMITS) {
        cgroup_read_limits(cgroup, &slow);
        cgroup_look_for_inner_quota(cgroup);
        /* systemd leaves the CPU controller off, and so cpu.max away, until some unit needs it. */
        if (*container->place.unit && slow.memory_limit_bytes.known && !slow.cpu_limit_millicores.known)
            slow.cpu_limit_millicores = reading_of(0);
        container->pod_memory_limit_bytes = slow.pod_memory_limit_bytes;
    }
    if (reads & READ_STALLS) {
        cgroup_read_memory_pressure(cgroup, &slow);
        tracer_read_stalls(instruments->tracer, cgroup, &slow);
        container->node_stall_at_check = instruments->node_stall_usec.value;
    }
    container->stale &= ~reads;
    slow.at = clock_mono(instruments->clock);
    summariser_add_slow(container->summariser, &slow);
    emit_news(container, incidents_observe(&container->incidents, &slow));
}

static void take_sample(Container *container, FastReading reading) {
    if (reading.cpu_usage_usec.value != container->last.cpu_usage_usec.value ||
        reading.memory_current_bytes.value != container->last.memory_current_bytes.value)
        container->stale = READ_ALL;
    container->last = reading;
    if (summariser_add_fast(container->summariser, &reading))
        container->due |= READ_CACHE;
}

Container *container_new(const Instruments *instruments, Cgroup *cgroup, const Place *place, MonoTime born) {
    Container *container = g_new(Container, 1);

    *container = (Container){
        .instruments = instruments,
        .place = *place,
        .cgroup = cgroup,
        .gauge = gauge_new(instruments->sampler, cgroup),
        .summariser = summariser_new(place->container_id, place->pod_uid),
        .phase = g_str_hash(place->container_id),
        .due = READ_ALL,
    };
    summariser_set_unit(container->summariser, container->place.unit);
    if (born.usec) {
        summariser_set_born(container->summariser, born);
        container->incidents = incidents_of_new_cgroup();
    }
    tracer_follow(instruments->tracer, cgroup);
    return container;
}

static void release_cgroup(Container *container) {
    if (container->cgroup)
        tracer_forget(container->instruments->tracer, container->cgroup);
    g_clear_pointer(&container->gauge, gauge_free);
    g_clear_pointer(&container->cgroup, cgroup_free);
}

void container_free(Container *container) {
    if (!container)
        return;
    release_cgroup(container);
    summariser_free(container->summariser);
    g_free(container);
}

Cgroup *container_cgroup(const Container *container) {
    return container->cgroup;
}

const Place *container_place(const Container *container) {
    return &container->place;
}

FastReading container_last_sample(const Container *container) {
    return container->last;
}

Reading container_working_set(const Container *container) {
    Reading current = container->last.memory_current_bytes, inactive = container->stat.inactive_file_bytes;

    return (Reading){ working_set(current.value, inactive.value), current.known && inactive.known };
}

/* A task that stalls in any cgroup also counts for the node. */
static bool may_have_stalled(const Container *container) {
    Reading node = container->instruments->node_stall_usec;

    return !node.known || node.value != container->node_stall_at_check;
}

static bool memory_has_moved(const Container *container) {
    uint64_t now = container->last.memory_current_bytes.value, then = container->current_at_stat;

    return MAX(now, then) - MIN(now, then) > then / CACHE_TOLERANCE_DIVISOR;
}

/* Changes to the limits and to memory.events are notified, so reading them in turn is only a safety net. */
static Reads reads_in_turn(const Container *container, uint64_t sweep) {
    uint64_t count = sweep + container->phase, turn = count / SWEEPS_PER_SLOW_READ;
    Reads wanted = 0;

    if (count % SWEEPS_PER_SLOW_READ != 0)
        return 0;
    if (turn % TURNS_PER_FULL_READ == 0)
        return READ_ALL;
    if (turn % TURNS_PER_CACHE_READ == 0) {
        if (container->incidents.pod_limit_lags) /* the pod's limit is not notified */
            return READ_ALL;
        wanted |= READ_CACHE;
    }
    if (may_have_stalled(container))
        wanted |= READ_CACHE | READ_STALLS;
    if (memory_has_moved(container))
        wanted |= READ_CACHE;
    return (wanted & container->stale) | REPEAT_CACHE;
}

void container_sample(Container *container, uint64_t sweep) {
    take_sample(container, gauge_read(container->gauge));

    Reads reads = container->due | reads_in_turn(container, sweep);
    container->due = 0;
    if (reads)
        read_slow(container, reads);
}

void container_modified(Container *container, const char *file) {
    if (!file) {
        container->due = READ_ALL;
    } else if (g_str_equal(file, "cpu.max") || g_str_equal(file, "memory.max")) {
        /* A resize writes both. Waiting for the next sweep mostly makes one event of them. */
        container->due |= READ_LIMITS;
    } else if (g_str_equal(file, "memory.events")) {
        /* After a kill, the cgroup may not last until the next sweep. */
        read_slow(container, READ_EVENTS);
        container->due |= READ_CACHE | READ_STALLS;
    } else if (g_str_equal(file, "cgroup.events")) {
        /* It has gained its first process or lost its last: there may be no later chance. */
        take_sample(container, gauge_read_now(container->gauge));
        read_slow(container, READ_ALL | READ_PEAK);
    }
}

void container_end(Container *container) {
    read_slow(container, READ_STALLS);
    release_cgroup(container);
}

/* Throttling and CPU pressure are running totals that only summaries show, so once a window is enough. */
void container_summarise(Container *container, Draft *draft) {
    Reads reads = container->stale & (READ_CPU_WAITS | (may_have_stalled(container) ? READ_STALLS : 0));

    if (container->cgroup && reads)
        read_slow(container, reads);
    summariser_skip_if_unused(container->summariser);
    summariser_close(container->summariser, !container->cgroup, draft);
}

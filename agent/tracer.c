#include "agent/tracer.h"

#include "agent/ebpf.h"
#include "attune/base/log.h"
#include "bpf/shared.h"
#include "bpf/oom.skel.h"
#include "bpf/reclaim.skel.h"

#include <bpf/bpf.h>
#include <unistd.h>

struct Tracer {
    OomKillFunc *func;
    void *data;
    PlaceKind root;
    struct oom_bpf *oom;
    struct ring_buffer *oom_records;
    struct reclaim_bpf *reclaim;
};

/* The kernel writes "no limit" as the most pages that it can count. */
static Reading limit_of(const struct oom_level *level, uint64_t page_size) {
    if (level->limit_pages >= INT64_MAX / page_size)
        return reading_of(0);
    return (Reading){ level->limit_pages * page_size, level->limit_pages > 0 };
}

bool oom_kill_decode(const struct oom_record *record, PlaceKind root, uint64_t page_size, OomKill *ret) {
    OomKill kill = {
        .place.kind = root,
        .at = { (int64_t)(record->at_nsec / 1000) },
        /* A limit above the pod is the node's allocatable memory. One inside the container is not ours. */
        .scope =
            record->limit_cgroup_id ? WIRE__EVENT__OOM_SCOPE__SCOPE_UNKNOWN : WIRE__EVENT__OOM_SCOPE__NODE,
        .memory_current_bytes = record->memory_pages * page_size,
    };

    for (uint32_t down = 1; down <= MIN(record->depth, OOM_LEVELS); down++) {
        const struct oom_level *level = &record->levels[(record->depth - down) % OOM_LEVELS];

        kill.place = place_below(&kill.place, level->name);
        if (level->cgroup_id == record->limit_cgroup_id)
            kill.scope = kill.place.kind == PLACE_CONTAINER ? WIRE__EVENT__OOM_SCOPE__CONTAINER
                         : kill.place.kind == PLACE_POD     ? WIRE__EVENT__OOM_SCOPE__POD
                                                            : WIRE__EVENT__OOM_SCOPE__NODE;
        if (kill.place.kind == PLACE_POD)
            kill.pod_memory_limit_bytes = limit_of(level, page_size);
        if (kill.place.kind == PLACE_CONTAINER) {
            kill.memory_limit_bytes = limit_of(level, page_size);
            kill.cgroup_id = level->cgroup_id;
            *ret = kill;
            return true;
        }
    }
    return false;
}

static int on_oom_record(void *data, void *record, G_GNUC_UNUSED size_t size) {
    Tracer *tracer = data;
    OomKill kill;

    if (oom_kill_decode(record, tracer->root, sysconf(_SC_PAGESIZE), &kill))
        tracer->func(tracer->data, &kill);
    return 0;
}

static bool trace_oom_kills(Tracer *tracer, const Root *root, GError **error) {
    int errnum;

    if (!(tracer->oom = oom_bpf__open_opts(ebpf_open_options())))
        return ebpf_fail(error, errno, "open the eBPF program");
    tracer->oom->rodata->root_cgroup_id = root->cgroup_id;
    if ((errnum = -oom_bpf__load(tracer->oom)))
        return ebpf_fail(error, errnum, "load the eBPF program");
    if ((errnum = -oom_bpf__attach(tracer->oom)))
        return ebpf_fail(error, errnum, "attach to the OOM killer");
    tracer->oom_records =
        ring_buffer__new(bpf_map__fd(tracer->oom->maps.records), on_oom_record, tracer, NULL);
    return tracer->oom_records || ebpf_fail(error, errno, "map the eBPF ring buffer");
}

static bool trace_reclaim(Tracer *tracer, GError **error) {
    int errnum;

    if (!(tracer->reclaim = reclaim_bpf__open_opts(ebpf_open_options())))
        return ebpf_fail(error, errno, "open the eBPF program");
    if ((errnum = -reclaim_bpf__load(tracer->reclaim)))
        return ebpf_fail(error, errnum, "load the eBPF program");
    if ((errnum = -reclaim_bpf__attach(tracer->reclaim)))
        return ebpf_fail(error, errnum, "attach to the reclaim tracepoints");
    return true;
}

Tracer *tracer_new(const Root *root, OomKillFunc *func, void *data) {
    g_autoptr(GError) oom_error = NULL;
    g_autoptr(GError) reclaim_error = NULL;
    Tracer *tracer = g_new(Tracer, 1);

    *tracer = (Tracer){ func, data, root->kind };
    if (!root->is_cgroupfs)
        return tracer;

    if (trace_oom_kills(tracer, root, &oom_error)) {
        log_info("tracing OOM kills with eBPF");
    } else {
        log_warning("OOM kills come from memory.events alone: %s", oom_error->message);
        g_clear_pointer(&tracer->oom, oom_bpf__destroy);
    }
    if (trace_reclaim(tracer, &reclaim_error)) {
        log_info("tracing reclaim stalls with eBPF");
    } else {
        log_warning("reclaim stalls are not timed: %s", reclaim_error->message);
        g_clear_pointer(&tracer->reclaim, reclaim_bpf__destroy);
    }
    return tracer;
}

void tracer_free(Tracer *tracer) {
    if (!tracer)
        return;
    ring_buffer__free(tracer->oom_records);
    oom_bpf__destroy(tracer->oom);
    reclaim_bpf__destroy(tracer->reclaim);
    g_free(tracer);
}

int tracer_fd(const Tracer *tracer) {
    return tracer->oom ? bpf_map__fd(tracer->oom->maps.records) : -1;
}

void tracer_dispatch(Tracer *tracer) {
    if (tracer->oom)
        ring_buffer__consume(tracer->oom_records);
}

static int totals_fd(const Tracer *tracer) {
    return bpf_map__fd(tracer->reclaim->maps.totals);
}

void tracer_follow(Tracer *tracer, const Cgroup *cgroup) {
    uint64_t id = cgroup_id(cgroup);

    /* If the map is full, the cgroup's stalls read as missing. */
    if (tracer->reclaim)
        bpf_map_update_elem(totals_fd(tracer), &id, &(struct reclaim_total){ 0 }, BPF_ANY);
}

void tracer_forget(Tracer *tracer, const Cgroup *cgroup) {
    uint64_t id = cgroup_id(cgroup);

    if (tracer->reclaim)
        bpf_map_delete_elem(totals_fd(tracer), &id);
}

void tracer_read_stalls(const Tracer *tracer, const Cgroup *cgroup, SlowReading *slow) {
    uint64_t id = cgroup_id(cgroup);
    struct reclaim_total total;

    if (!tracer->reclaim || bpf_map_lookup_elem(totals_fd(tracer), &id, &total) < 0)
        return;
    slow->totals[TOTAL_RECLAIM_STALLS] = reading_of(total.stalls);
    slow->totals[TOTAL_RECLAIM_STALL_USEC] = reading_of(total.nsec / 1000);
    if (total.peak_pages) {
        slow->lifetime_peak_bytes = reading_of(total.peak_pages * sysconf(_SC_PAGESIZE));
        slow->left_behind_bytes = total.left_pages * sysconf(_SC_PAGESIZE);
    }
}

uint64_t tracer_losses(const Tracer *tracer) {
    return (tracer->oom ? tracer->oom->bss->lost : 0) + (tracer->reclaim ? tracer->reclaim->bss->lost : 0);
}

/* Turns the raw readings of one container cgroup into a ContainerSummary per window. Pure: it reads no
 * file and no clock. A restarted container is a new cgroup and needs a new Summariser.
 *
 *     if (summariser_add_fast(s, &fast) || a_second_has_passed)
 *         summariser_add_slow(s, &slow);
 *     ...
 *     summariser_close(s, false, draft);
 *
 * A counter that goes backwards, or readings more than REPORT_MAX_STEP apart, leave a gap in the covered
 * time. They never read as idleness. */
#pragma once

#include "attune/wire/report.h"

/* A value that may be missing. All zeroes is missing, so a field that is left out is too. */
typedef struct {
    uint64_t value;
    bool known;
} Reading;

static inline Reading reading_of(uint64_t value) {
    return (Reading){ value, true };
}

typedef struct {
    MonoTime at; /* when these values were read, not when the sweep was due */
    Reading cpu_usage_usec;
    Reading memory_current_bytes;
} FastReading;

/* Running totals since the cgroup was made. */
typedef enum {
    TOTAL_PERIODS, /* cpu.stat */
    TOTAL_THROTTLED_PERIODS,
    TOTAL_THROTTLED_USEC,
    TOTAL_HIGH_EVENTS, /* memory.events */
    TOTAL_MAX_EVENTS,
    TOTAL_OOM_EVENTS,
    TOTAL_OOM_KILLS,
    TOTAL_RECLAIM_STALLS, /* eBPF */
    TOTAL_RECLAIM_STALL_USEC,
    TOTAL_CPU_SOME_USEC, /* cpu.pressure and memory.pressure */
    TOTAL_MEMORY_SOME_USEC,
    TOTAL_MEMORY_FULL_USEC,
    TOTAL_REFAULTED_BYTES, /* memory.stat */
    TOTAL_COUNT,
} Total;

/* Any part may come alone. */
typedef struct {
    MonoTime at;
    Reading inactive_file_bytes;
    Reading active_file_bytes; /* counts only beside inactive_file */
    Reading totals[TOTAL_COUNT];
    Reading cpu_limit_millicores, memory_limit_bytes; /* a known 0 is "no limit" */
    Reading pod_memory_limit_bytes;                   /* counts only beside the container's own */
    Reading pod_oom_events;                           /* how often the pod's own limit has been hit */
    Reading lifetime_peak_bytes;                      /* memory.peak, which has the cache in it */
    uint64_t left_behind_bytes;                       /* beside that: what outlasted the last process */
} SlowReading;

typedef struct Summariser Summariser;

/* Copies both strings. */
Summariser *summariser_new(const char *container_id, const char *pod_uid);
void summariser_free(Summariser *summariser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summariser, summariser_free)

/* For a systemd service. Borrows the name. */
void summariser_set_unit(Summariser *summariser, const char *unit);

/* For a cgroup whose making was seen, before any reading: its counters were all 0 at that time. Otherwise
 * the first reading of each counter is only a baseline. */
void summariser_set_born(Summariser *summariser, MonoTime at);

/* True when the last inactive_file no longer tells cache from working set: read it now if the budget
 * allows, and pass it to summariser_add_slow(). The sample waits for the next one, whenever that comes. */
bool summariser_add_fast(Summariser *summariser, const FastReading *reading);
void summariser_add_slow(Summariser *summariser, const SlowReading *reading);

/* Empties the window of a cgroup that has never been charged anything. No process has run there, so its zeros
 * say nothing: a sandbox's are elsewhere. */
void summariser_skip_if_unused(Summariser *summariser);

/* Adds the window's summary to the draft and starts the next window. `ended` says that the cgroup is gone. */
void summariser_close(Summariser *summariser, bool ended, Draft *draft);

/* As the kubelet reckons it. The two figures are not read at one instant, so the second can be larger. */
static inline uint64_t working_set(uint64_t current_bytes, uint64_t inactive_file_bytes) {
    return current_bytes > inactive_file_bytes ? current_bytes - inactive_file_bytes : 0;
}

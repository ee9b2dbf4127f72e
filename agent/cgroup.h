/* The files of one cgroup, read through descriptors that stay open. Whatever cannot be read or understood is
 * a missing Reading and no error: cgroups vanish all the time, and kernels differ in what they offer. */
#pragma once

#include "attune/wire/summary.h"

typedef struct Cgroup Cgroup;

Cgroup *cgroup_open(const char *path, GError **error);
void cgroup_free(Cgroup *cgroup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_free)

uint64_t cgroup_id(const Cgroup *cgroup);
int cgroup_directory_fd(const Cgroup *cgroup);

Reading cgroup_read_memory_current(Cgroup *cgroup);
Reading cgroup_read_memory_peak(Cgroup *cgroup);
Reading cgroup_read_inactive_file(Cgroup *cgroup);

typedef struct {
    /* Page cache that can be reclaimed. tmpfs is on neither list. */
    Reading inactive_file_bytes, active_file_bytes;
    Reading reclaimable_slab_bytes;
    Reading refaulted_bytes; /* a running total of cache that was evicted and then read again */
    Reading restored_bytes;  /* the part of that which was in active use when it was evicted */
} MemoryStat;

MemoryStat cgroup_read_memory_stat(Cgroup *cgroup);

/* A cgroup counts the throttling by its own quota alone. crun puts the exact quota on a child, and systemd a
 * rounded one here. If there is such a child, throttling is read there from now on. */
void cgroup_look_for_inner_quota(Cgroup *cgroup);

/* Gives the CPU time in microseconds, and fills the throttling totals unless `slow` is NULL. */
Reading cgroup_read_cpu_stat(Cgroup *cgroup, SlowReading *slow);

/* Each fills its own part of *slow. */
void cgroup_read_memory_events(Cgroup *cgroup, SlowReading *slow);
void cgroup_read_cpu_pressure(Cgroup *cgroup, SlowReading *slow);
void cgroup_read_memory_pressure(Cgroup *cgroup, SlowReading *slow);
void cgroup_read_limits(Cgroup *cgroup, SlowReading *slow);

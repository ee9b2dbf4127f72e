/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells of each decision of the OOM killer, before the victim dies. A group kill is one decision. */
#include "bpf/kernel.h"

const volatile __u64 root_cgroup_id = 1;

__u64 lost;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 * 1024);
} records SEC(".maps");

/* False if the cgroup is not below the agent's root, as when several nodes share one kernel. */
static __always_inline bool record_path(struct oom_record *record, struct cgroup *cgroup) {
    for (__u32 up = 0; up < MAX_CGROUP_DEPTH && cgroup; up++) {
        struct kernfs_node *node = BPF_CORE_READ(cgroup, kn);
        struct oom_level *level = &record->levels[up % OOM_LEVELS];
        __u64 id = BPF_CORE_READ(node, id);

        if (id == root_cgroup_id) {
            record->depth = up;
            return true;
        }
        level->cgroup_id = id;
        if (!read_memcg_word(cgroup, OFFSET_OF(struct mem_cgroup, memory.max), &level->limit_pages))
            level->limit_pages = 0;
        bpf_probe_read_kernel_str(level->name, sizeof level->name, BPF_CORE_READ(node, name));
        cgroup = cgroup_above(cgroup);
    }
    return false;
}

/* oom_kill_process() calls this once, after it has let off a victim that was exiting anyway. */
SEC("fentry/mem_cgroup_get_oom_group")
int on_oom_kill(__u64 *arguments) {
    /* The current task is the one that asked for memory, which need not be the victim. */
    struct task_struct *chosen = (struct task_struct *)arguments[0];
    struct mem_cgroup *limited = (struct mem_cgroup *)arguments[1];
    struct cgroup *victim = BPF_CORE_READ(chosen, cgroups, dfl_cgrp);
    struct oom_record *record = bpf_ringbuf_reserve(&records, sizeof *record, 0);

    if (!record) {
        __sync_fetch_and_add(&lost, 1);
        return 0;
    }
    record->at_nsec = bpf_ktime_get_ns();
    record->limit_cgroup_id = limited ? BPF_CORE_READ(limited, css.cgroup, kn, id) : 0;
    if (!read_memory_pages(victim, &record->memory_pages))
        record->memory_pages = 0;

    if (record_path(record, victim))
        bpf_ringbuf_submit(record, 0);
    else
        bpf_ringbuf_discard(record, 0);
    return 0;
}

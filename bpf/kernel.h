/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The few kernel fields that we read. Only their names matter: libbpf finds their offsets at load time. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/shared.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* How far up from a task we look for its container. */
#define MAX_CGROUP_DEPTH 32

enum cgroup_subsys_id {
    memory_cgrp_id,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};

struct kernfs_node {
    const char *name;
    __u64 id;
    void *priv;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct list_head sibling, children;
    struct cgroup_subsys_state *parent;
};

struct task_cputime {
    __u64 sum_exec_runtime;
};

struct cgroup_base_stat {
    struct task_cputime cputime;
};

struct cgroup_rstat_cpu {
    struct cgroup_base_stat bstat;
};

/* Takes over from cgroup_rstat_cpu in Linux 6.16. */
struct cgroup_rstat_base_cpu {
    struct cgroup_base_stat bstat;
};

struct cgroup {
    struct cgroup_subsys_state self; /* always first */
    int nr_descendants;
    struct kernfs_node *kn;
    struct cgroup_subsys_state *subsys[1];
    struct cgroup_rstat_cpu *rstat_cpu;
    struct cgroup_rstat_base_cpu *rstat_base_cpu;
};

typedef struct {
    __s64 counter;
} atomic64_t;

struct page_counter {
    atomic64_t usage;
    unsigned long watermark, max;
};

struct mem_cgroup {
    struct cgroup_subsys_state css; /* always first */
    struct page_counter memory;
};

struct inode {
    void *i_private;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct task_struct {
    struct files_struct *files;
    struct css_set *cgroups;
};

struct rq {
    int cpu;
};

#pragma clang attribute pop

#define OFFSET_OF(type, field) __builtin_preserve_field_info(((type *)0)->field, BPF_FIELD_BYTE_OFFSET)

static __always_inline bool read_word(__u64 address, __u64 *ret) {
    return bpf_probe_read_kernel(ret, sizeof *ret, (const void *)address) == 0;
}

static __always_inline struct cgroup *cgroup_above(struct cgroup *cgroup) {
    return (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
}

/* 0 if the memory controller is off for this cgroup. */
static __always_inline __u64 memcg_of(struct cgroup *cgroup) {
    __u64 index = bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id);
    __u64 memcg = 0;

    read_word((__u64)cgroup + OFFSET_OF(struct cgroup, subsys) + index * sizeof(void *), &memcg);
    return memcg;
}

static __always_inline bool read_memcg_word(struct cgroup *cgroup, __u64 offset, __u64 *ret) {
    __u64 memcg = memcg_of(cgroup);

    return memcg && read_word(memcg + offset, ret);
}

/* What memory.current shows. */
static __always_inline bool read_memory_pages(struct cgroup *cgroup, __u64 *ret) {
    return read_memcg_word(cgroup, OFFSET_OF(struct mem_cgroup, memory.usage), ret);
}

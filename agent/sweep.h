/* The agent's side of bpf/sweep.bpf.c: a table of cgroups, all read by one call. */
#pragma once

#include "agent/cgroup.h"

#define SWEEP_NO_SLOT (-1)

typedef struct Sweep Sweep;

/* Fails where the kernel or our privileges do not allow it. */
Sweep *sweep_new(GError **error);
void sweep_free(Sweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweep, sweep_free)

/* Gives SWEEP_NO_SLOT if the table is full. The cgroup must outlive its slot. */
int sweep_add(Sweep *sweep, const Cgroup *cgroup);
void sweep_remove(Sweep *sweep, int slot);

void sweep_run(Sweep *sweep);
void sweep_run_one(Sweep *sweep, int slot);

/* What the last run read. *ret_partial says that the CPU time leaves out some cgroups below this one. */
FastReading sweep_result(const Sweep *sweep, int slot, bool *ret_partial);

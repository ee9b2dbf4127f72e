/* The fast readings, CPU time and memory.current: from the eBPF sweep where it works, else from the files. */
#pragma once

#include "agent/cgroup.h"
#include "agent/root.h"
#include "attune/base/clock.h"

typedef enum {
    SAMPLER_AUTO,
    SAMPLER_BPF,
    SAMPLER_FILES,
} SamplerKind;

bool sampler_kind_parse(const char *text, SamplerKind *ret, GError **error);

typedef struct Sampler Sampler;

/* Logs which way it took, and why. Only SAMPLER_BPF can fail. */
Sampler *sampler_new(SamplerKind kind, const Root *root, const Clock *clock, GError **error);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* "bpf" or "files". */
const char *sampler_name(const Sampler *sampler);

/* Begins a round, in which each gauge is read once. */
void sampler_sweep(Sampler *sampler);

/* One cgroup's place in the sampler. Both must outlive it. */
typedef struct Gauge Gauge;

Gauge *gauge_new(Sampler *sampler, Cgroup *cgroup);
void gauge_free(Gauge *gauge);

/* This round's reading, or one taken outside any round. */
FastReading gauge_read(Gauge *gauge);
FastReading gauge_read_now(Gauge *gauge);

/* Tells it what cpu.stat has just shown. If the sweep falls short of that, as when a child cgroup has taken
 * its counters with it, this gauge reads the files from then on. */
void gauge_check_against(Gauge *gauge, Reading cpu_usage_usec);

#include "agent/sampler.h"

#include "agent/sweep.h"
#include "attune/base/log.h"

/* A read that takes longer than this leaves too much doubt about when its value was true. */
#define MAX_READ_TIME MILLISECONDS(5)

static const char *const kind_names[] = {
    [SAMPLER_AUTO] = "auto",
    [SAMPLER_BPF] = "bpf",
    [SAMPLER_FILES] = "files",
};

struct Sampler {
    const Clock *clock;
    Sweep *sweep; /* NULL when reading files */
};

struct Gauge {
    Sampler *sampler;
    Cgroup *cgroup;
    int slot;
    uint64_t least_cpu_usec;  /* what the next reading must reach */
    uint64_t given_cpu_usec;  /* the last that the sweep gave */
    uint64_t missed_cpu_usec; /* by the sweep, before this gauge left it */
};

bool sampler_kind_parse(const char *text, SamplerKind *ret, GError **error) {
    for (SamplerKind kind = 0; kind < G_N_ELEMENTS(kind_names); kind++)
        if (g_str_equal(text, kind_names[kind])) {
            *ret = kind;
            return true;
        }
    return error_set(error, ERROR_INVALID, "\"%s\" is not auto, bpf or files", text);
}

/* Loading proves little: the sweep must also find a real cgroup from its descriptor, and read it. */
static Sweep *probe_sweep(const Root *root, GError **error) {
    g_autoptr(Cgroup) cgroup = NULL;
    g_autoptr(Sweep) sweep = NULL;
    bool partial;

    if (!root->is_cgroupfs) {
        error_set(error, ERROR_UNSUPPORTED, "%s is not a cgroup file system", root->path);
        return NULL;
    }
    if (!(cgroup = cgroup_open(root->path, error)) || !(sweep = sweep_new(error)))
        return NULL;

    int slot = sweep_add(sweep, cgroup);
    sweep_run_one(sweep, slot);
    FastReading reading = sweep_result(sweep, slot, &partial);
    sweep_remove(sweep, slot);
    if (!reading.cpu_usage_usec.known || !reading.memory_current_bytes.known) {
        error_set(error, ERROR_UNSUPPORTED, "the eBPF sweep cannot find this kernel's counters");
        return NULL;
    }
    return g_steal_pointer(&sweep);
}

Sampler *sampler_new(SamplerKind kind, const Root *root, const Clock *clock, GError **error) {
    g_autoptr(GError) obstacle = NULL;
    g_autoptr(Sampler) sampler = g_new(Sampler, 1);

    *sampler = (Sampler){ clock, kind == SAMPLER_FILES ? NULL : probe_sweep(root, &obstacle) };
    if (obstacle && kind == SAMPLER_BPF) {
        g_propagate_prefixed_error(error, g_steal_pointer(&obstacle), "--sampler bpf: ");
        return NULL;
    }
    if (obstacle)
        log_warning("sampling from cgroup files: %s", obstacle->message);
    else
        log_info("sampling %s", sampler->sweep ? "with the eBPF sweep" : "from cgroup files");
    return g_steal_pointer(&sampler);
}

void sampler_free(Sampler *sampler) {
    if (sampler)
        sweep_free(sampler->sweep);
    g_free(sampler);
}

const char *sampler_name(const Sampler *sampler) {
    return kind_names[sampler->sweep ? SAMPLER_BPF : SAMPLER_FILES];
}

void sampler_sweep(Sampler *sampler) {
    if (sampler->sweep)
        sweep_run(sampler->sweep);
}

Gauge *gauge_new(Sampler *sampler, Cgroup *cgroup) {
    Gauge *gauge = g_new(Gauge, 1);

    *gauge = (Gauge){ sampler, cgroup, sampler->sweep ? sweep_add(sampler->sweep, cgroup) : SWEEP_NO_SLOT };
    return gauge;
}

static void release_slot(Gauge *gauge) {
    if (gauge->slot != SWEEP_NO_SLOT)
        sweep_remove(gauge->sampler->sweep, gauge->slot);
    gauge->slot = SWEEP_NO_SLOT;
}

void gauge_free(Gauge *gauge) {
    if (gauge)
        release_slot(gauge);
    g_free(gauge);
}

static FastReading read_files(Gauge *gauge) {
    const Clock *clock = gauge->sampler->clock;
    FastReading reading = { .at = clock_mono(clock) };

    for (int attempt = 0; attempt < 2; attempt++) {
        MonoTime before = reading.at;

        reading.cpu_usage_usec = cgroup_read_cpu_stat(gauge->cgroup, NULL);
        reading.at = clock_mono(clock);
        if (mono_between(before, reading.at).usec <= MAX_READ_TIME.usec)
            break;
    }
    reading.cpu_usage_usec.value -= MIN(gauge->missed_cpu_usec, reading.cpu_usage_usec.value);
    reading.memory_current_bytes = cgroup_read_memory_current(gauge->cgroup);
    return reading;
}

/* Goes on from where the sweep left off, so that the time which it missed does not show as a spike. */
static FastReading leave_sweep(Gauge *gauge, uint64_t swept_usec) {
    FastReading reading = read_files(gauge);
    Reading *cpu = &reading.cpu_usage_usec;

    if (!cpu->known)
        return reading;
    log_debug("cgroup %" G_GUINT64_FORMAT " has cgroups of its own, so its files are read",
              cgroup_id(gauge->cgroup));
    release_slot(gauge);
    gauge->missed_cpu_usec = cpu->value - MIN(MAX(swept_usec, gauge->given_cpu_usec), cpu->value);
    cpu->value -= gauge->missed_cpu_usec;
    return reading;
}

FastReading gauge_read(Gauge *gauge) {
    bool partial;

    if (gauge->slot == SWEEP_NO_SLOT)
        return read_files(gauge);

    FastReading reading = sweep_result(gauge->sampler->sweep, gauge->slot, &partial);
    if (!reading.cpu_usage_usec.known)
        return read_files(gauge);
    if (partial || reading.cpu_usage_usec.value < gauge->least_cpu_usec)
        return leave_sweep(gauge, reading.cpu_usage_usec.value);
    gauge->least_cpu_usec = gauge->given_cpu_usec = reading.cpu_usage_usec.value;
    return reading;
}

FastReading gauge_read_now(Gauge *gauge) {
    if (gauge->slot != SWEEP_NO_SLOT)
        sweep_run_one(gauge->sampler->sweep, gauge->slot);
    return gauge_read(gauge);
}

void gauge_check_against(Gauge *gauge, Reading cpu_usage_usec) {
    if (cpu_usage_usec.known)
        gauge->least_cpu_usec = MAX(gauge->least_cpu_usec, cpu_usage_usec.value);
}

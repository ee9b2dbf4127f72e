#include "sim/replay.h"

static const TraceSeries *find_workload(const Trace *trace, const char *namespace, const char *name) {
    g_autofree char *qualified = g_strjoin("/", namespace, name, NULL);
    const TraceSeries *series = trace_find(trace, qualified);

    return series ? series : trace_find(trace, name);
}

/* A Deployment names its ReplicaSets, and a CronJob its Jobs, after itself with one more part. */
static bool has_derived_name(const Meta *pod) {
    const char *last_part = strrchr(pod->owner.name, '-');

    if (!last_part++)
        return false;
    if (g_str_equal(pod->owner.kind, "Job"))
        return g_ascii_string_to_unsigned(last_part, 10, 10000000, UINT64_MAX, NULL, NULL);
    return g_strcmp0(last_part, labels_get(&pod->labels, "pod-template-hash")) == 0;
}

const TraceSeries *replay_series(const Trace *trace, const Meta *pod, const Script *script) {
    const char *owner = pod->owner.name;

    if (script->trace)
        return trace_find(trace, script->trace);
    if (!owner)
        return find_workload(trace, pod->namespace, pod->name);

    g_autofree char *workload =
        g_strndup(owner, has_derived_name(pod) ? (size_t)(strrchr(owner, '-') - owner) : strlen(owner));
    return find_workload(trace, pod->namespace, workload);
}

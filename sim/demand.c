#include "sim/demand.h"

#include "sim/declarations.h"
#include "sim/replay.h"

#include <math.h>

struct Demand {
    Declarations *declarations;
    GRand *random;
    const Trace *trace;
    double trace_speed;
    MonoTime began;
    GHashTable *missing_series; /* the names that have been warned of */
};

/* A pod's tree is parsed only for an expression that wants it, and then once for all its containers. */
typedef struct {
    SimPod *pod;
    bool wants_whole;
    json_t *whole;
    bool asks_again; /* at the next sample */
} Subject;

Demand *demand_new(sd_event *loop, KubeClient *client, KubePool *pool, const Config *config,
                   const Trace *trace) {
    Demand *demand = g_new(Demand, 1);

    *demand = (Demand){
        .declarations = declarations_new(loop, client, pool, config->sample_interval),
        .random = g_rand_new_with_seed(config->seed),
        .trace = trace,
        .trace_speed = config->trace_speed,
        .began = clock_mono(clock_system()),
        .missing_series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return demand;
}

void demand_free(Demand *demand) {
    if (!demand)
        return;
    declarations_free(demand->declarations);
    g_rand_free(demand->random);
    g_hash_table_unref(demand->missing_series);
    g_free(demand);
}

static const json_t *fetch_pod(void *data) {
    Subject *subject = data;
    json_t **tree = subject->wants_whole ? &subject->whole : &subject->pod->outline;

    if (!*tree)
        *tree = (subject->wants_whole ? pod_object_json : pod_object_outline)(subject->pod->object);
    return *tree;
}

static const json_t *fetch_node(void *data) {
    return ((Subject *)data)->pod->machine->object->json;
}

static void read_declared(Demand *demand, Subject *subject, size_t i, Load *load) {
    const Meta *meta = &subject->pod->object->pod.meta;
    Declared *declared = &subject->pod->processes[i].declared;
    uint64_t edition = declarations_edition(demand->declarations);

    if (declared->edition != edition) {
        UsageQuery query = {
            .namespace = meta->namespace,
            .pod = meta->name,
            .container = subject->pod->sizings[i].name,
            .fetch_pod = fetch_pod,
            .fetch_node = fetch_node,
            .data = subject,
            .now = clock_wall(subject->pod->machine->clock),
            .random = demand->random,
        };

        declared->edition = declarations_read(demand->declarations, &query, declared->wanted) ? edition : 0;
        subject->asks_again |= declared->edition == 0;
    }
    memcpy(load->wanted, declared->wanted, sizeof load->wanted);
}

/* False if the container is not for the trace to speak of. A series is a workload's, so it goes to the
 * first container only, unless an annotation says otherwise. */
static bool read_trace(Demand *demand, const SimPod *pod, size_t i, Load *load) {
    const Script *script = &pod->processes[i].script;
    const Meta *meta = &pod->object->pod.meta;
    bool sought = demand->trace && (script->trace || i == 0);
    const TraceSeries *series = sought ? replay_series(demand->trace, meta, script) : NULL;

    if (!series) {
        if (script->trace && g_hash_table_add(demand->missing_series, g_strdup(script->trace)))
            log_warning("pod %s/%s: --trace has no series \"%s\"", meta->namespace, meta->name,
                        script->trace);
        return script->trace != NULL;
    }

    double elapsed = (double)mono_between(demand->began, clock_mono(pod->machine->clock)).usec;
    double offset = fmod(elapsed * demand->trace_speed, (double)trace_series_length(series).usec);
    double usage[RESOURCE_COUNT];
    if (trace_series_usage(series, (Duration){ (int64_t)offset }, usage))
        memcpy(load->wanted, usage, sizeof usage);
    return true;
}

static Load load_of(Demand *demand, Subject *subject, size_t i) {
    const Script *script = &subject->pod->processes[i].script;
    Amount cpu = script->usage[RESOURCE_CPU], memory = script->usage[RESOURCE_MEMORY];
    Load load = { { NAN, NAN }, script->page_cache, script->unmeasurable };

    if ((cpu == SCRIPT_UNSET || memory == SCRIPT_UNSET) && !read_trace(demand, subject->pod, i, &load))
        read_declared(demand, subject, i, &load);
    if (cpu != SCRIPT_UNSET)
        load.wanted[RESOURCE_CPU] = (double)cpu / 1000;
    if (memory != SCRIPT_UNSET)
        load.wanted[RESOURCE_MEMORY] = (double)memory;
    return load;
}

void demand_load(Demand *demand, SimPod *pod) {
    Subject subject = { pod, declarations_need_whole_pods(demand->declarations) };

    for (size_t i = 0; i < pod->count; i++) {
        if (!pod->processes[i].cgroup)
            continue;

        Load load = load_of(demand, &subject, i);
        sim_pod_load(pod, i, &load);
    }
    json_decref(subject.whole);
    if (!subject.asks_again)
        json_decref(g_steal_pointer(&pod->outline));
}

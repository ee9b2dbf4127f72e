#include "aggregator/policy/pods/situation.h"

#include "aggregator/apply/progress.h"
#include "aggregator/cluster/facts.h"
#include "aggregator/ingest/admit.h"
#include "aggregator/policy/floors.h"

void decision_clear(Decision *decision) {
    g_clear_pointer(&decision->plan, g_free);
}

bool still_before(PolicyRun *run, WallTime time) {
    Duration left = wall_between(clock_wall(run->app->clock), time);

    if (left.usec > 0)
        run_wake(run, left);
    return left.usec > 0;
}

const Advice *advice_for(const Situation *situation, const Container *container) {
    if (container->role == CONTAINER_INIT)
        return NULL;
    return advice_of_pod(advice_find(situation->target->advice, container->name), situation->pod);
}

Reason pod_state_hold(const Pod *pod) {
    if (pod->is_static)
        return REASON_STATIC_POD;
    if (pod->phase != POD_RUNNING || pod->meta.deleting)
        return REASON_NOT_RUNNING;
    if (pod->has_pod_resources)
        return REASON_POD_LEVEL_RESOURCES;
    if (pod->resize.infeasible.present || pod->oversized)
        return REASON_INFEASIBLE;
    if (pod->resize.deferred.present)
        return REASON_DEFERRED;
    return pod->resize.in_progress.present ? REASON_RESIZE_IN_PROGRESS : 0;
}

static const LiveFacts *live_facts(const Aggregator *app, const Pod *pod, const Container *container) {
    const LiveFacts *live = history_store_live(app->history, container->id);
    Duration recent = { 3 * admit_report_interval(app->admit, pod->node).usec + 10 * USEC_PER_SEC };

    return live && !live->ended && wall_between(live->memory_at, clock_wall(app->clock)).usec < recent.usec
               ? live
               : NULL;
}

/* Prometheus speaks for the workload, so it has seen a container that ran during its latest step. */
static Reason unseen_by_source(const Advice *advice, const Container *container) {
    if (!advice->of[RESOURCE_CPU].fresh && !advice->of[RESOURCE_MEMORY].fresh)
        return REASON_NOT_MEASURED_YET;
    return container->running && container->started_at.usec < advice->newest.usec ? 0
                                                                                  : REASON_NOT_MEASURED_YET;
}

Reason unmeasured_reason(const Situation *situation, const Container *container) {
    const Aggregator *app = situation->target->run->app;
    const Pod *pod = situation->pod;
    const Advice *advice = advice_for(situation, container);
    WallTime since = { MAX(container->started_at.usec, app->started.usec) };
    Duration grace = { 3 * admit_report_interval(app->admit, pod->node).usec };

    if (live_facts(app, pod, container))
        return 0;
    if (situation->target->source && advice)
        return unseen_by_source(advice, container);
    return container->running && wall_between(since, clock_wall(app->clock)).usec > grace.usec
               ? REASON_NOT_MEASURABLE
               : REASON_NOT_MEASURED_YET;
}

/* The first limit heard of is the one that it started with, or a raise of that. */
static Amount heap_limit(const Policy *policy, const Container *container, const LiveFacts *live) {
    Amount first = live ? live->first_memory_limit : 0;
    Heap heap = heap_under(policy, container->heap);

    return heap_least_limit(
        heap, first && heap.basis != HEAP_STATED ? first : container->spec.of[RESOURCE_MEMORY].limit);
}

/* In place of a live reading. A mean over replicas says nothing of how much this one holds. */
static Amount most_memory_held(const Policy *policy, const Advice *advice, const Container *container) {
    return policy->history.aggregation == AGGREGATION_AVG ? container->spec.of[RESOURCE_MEMORY].limit
                                                          : advice->memory_usage;
}

static PlanContainer container_input(const Situation *situation, const Container *container) {
    const Aggregator *app = situation->target->run->app;
    const Advice *advice = advice_for(situation, container);
    const LiveFacts *live = live_facts(app, situation->pod, container);
    PlanContainer input = {
        .name = container->name,
        .runs_once = container->role == CONTAINER_INIT,
        .live = container->spec,
        .sidecar = container->role == CONTAINER_SIDECAR,
        .memory_change_restarts = container->restart_on_resize[RESOURCE_MEMORY],
        .unmeasured = unmeasured_reason(situation, container),
        .memory_usage = advice ? advice->memory_usage : 0,
        .heap_limit = heap_limit(situation->target->run->policy, container, live),
    };

    FOR_EACH_RESOURCE (r)
        input.keep[r] = container->zero_limit[r] ? REASON_CAPPED_AT_LIMIT : 0;
    if (live)
        input.memory_in_use = input.memory_change_restarts ? live->working_set : live->memory_current;
    else if (situation->target->source && advice)
        input.memory_in_use = most_memory_held(situation->target->run->policy, advice, container);
    return input;
}

Question question_for(const Situation *situation, Purpose purpose) {
    const PolicyRun *run = situation->target->run;
    const Cluster *cluster = run->app->cluster;
    const Pod *pod = situation->pod;
    PlanContainer *containers = g_new(PlanContainer, pod->container_count);
    PlanInput input = {
        .policy = run->policy,
        .containers = containers,
        .count = pod->container_count,
        .can_lower_memory_limit = can_lower_memory_limit(cluster),
        .namespace = namespace_facts(cluster, run_namespace(run), purpose),
        .node = node_facts(cluster, situation->node, pod, situation->neighbours),
        .purpose = purpose,
        .critical = pod_is_critical(pod),
        .whole_cpus = situation->target->whole_cpus,
        .pod_cgroup_memory_limit = pod_cgroup_memory_limit(pod, run->app->history),
    };

    for (size_t i = 0; i < pod->container_count; i++)
        containers[i] = container_input(situation, &pod->containers[i]);
    FOR_EACH_RESOURCE (r) {
        input.refused[r] = situation->record->refused[r];
        input.allowance[r] = INT64_MAX;
    }
    return (Question){ input, containers };
}

void question_clear(Question *question) {
    g_free(question->containers);
}

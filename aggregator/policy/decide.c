#include "aggregator/policy/decide.h"

#include "aggregator/cluster/facts.h"
#include "aggregator/ingest/admit.h"

void decision_clear(Decision *decision) {
    g_clear_pointer(&decision->plan, g_free);
}

Duration cooldown_left(const Target *target, WallTime since) {
    const PolicyRun *run = target->run;

    return wall_between(clock_wall(run->app->clock), wall_add(since, run->policy->cooldown));
}

/* Only pods of an older revision make a rollout. One that is merely unready may be waiting for this resize.
 */
static bool is_rolling_out(const Workload *workload) {
    if (workload->meta.kind == &kube_replica_sets || workload->on_delete)
        return false;
    return workload->observed_generation < workload->meta.generation ||
           workload->updated < workload->current - workload->partition;
}

Reason workload_hold(const Target *target) {
    const PolicyRun *run = target->run;

    if (cluster_is_frozen(run->app->cluster, run_namespace(run)))
        return REASON_FROZEN;
    if (is_rolling_out(target->workload))
        return REASON_ROLLOUT;
    return cooldown_left(target, target->stamp).usec > 0 ? REASON_COOLDOWN : 0;
}

static const LiveFacts *live_facts(const Aggregator *app, const Pod *pod, const Container *container) {
    const LiveFacts *live = container->id ? history_store_live(app->history, container->id) : NULL;
    Duration recent = { 3 * admit_report_interval(app->admit, pod->node).usec + 10 * USEC_PER_SEC };

    return live && !live->ended && wall_between(live->memory_at, clock_wall(app->clock)).usec < recent.usec
               ? live
               : NULL;
}

Reason unmeasured_reason(const PolicyRun *run, const Pod *pod, const Container *container) {
    const Aggregator *app = run->app;
    WallTime since = { MAX(container->started_at.usec, app->started.usec) };
    Duration grace = { 3 * admit_report_interval(app->admit, pod->node).usec };

    if (live_facts(app, pod, container))
        return 0;
    return container->running && wall_between(since, clock_wall(app->clock)).usec > grace.usec
               ? REASON_NOT_MEASURABLE
               : REASON_NOT_MEASURED_YET;
}

static PlanContainer container_input(const Target *target, const Pod *pod, const Container *container) {
    const Advice *advice =
        container->role == CONTAINER_INIT ? NULL : advice_find(target->advice, container->name);
    const LiveFacts *live = live_facts(target->run->app, pod, container);
    PlanContainer input = {
        .name = container->name,
        .runs_once = container->role == CONTAINER_INIT,
        .live = container->spec,
        .memory_change_restarts = container->restart_on_resize[RESOURCE_MEMORY],
        .unmeasured = unmeasured_reason(target->run, pod, container),
    };

    if (live)
        input.memory_in_use = input.memory_change_restarts ? live->working_set : live->memory_current;
    if (!advice)
        return input;
    input.memory_usage = advice->memory_usage;
    FOR_EACH_RESOURCE (r)
        input.goal[r] = (Goal){ .known = advice->of[r].fresh,
                                .request = advice->of[r].estimate.after_bounds,
                                .ratio = advice->declared.of[r] };
    return input;
}

/* A step that a rate cap cut short goes on through the cooldown, but no further than it was meant to. */
static bool keep_only_unfinished(PlanContainer *containers, size_t count, const Record *record) {
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        const RecordedContainer *recorded = record_container(record, containers[i].name);

        FOR_EACH_RESOURCE (r) {
            Goal *goal = &containers[i].goal[r];
            Amount rest = recorded ? recorded->rest[r] : 0;

            goal->exact = true;
            goal->request = MIN(goal->request, rest);
            goal->known &= goal->request > containers[i].live.of[r].request;
            any |= goal->known;
        }
    }
    return any;
}

static void hold_for_pod_state(Decision *decision, const Pod *pod) {
    if (pod->is_static)
        decision->hold = REASON_STATIC_POD;
    else if (pod->phase != POD_RUNNING || pod->meta.deleting)
        decision->hold = REASON_NOT_RUNNING;
    else if (pod->has_pod_resources)
        decision->hold = REASON_POD_LEVEL_RESOURCES;
    else if (pod->resize.infeasible.present || pod->oversized)
        decision->hold = REASON_INFEASIBLE;
    else if (pod->resize.deferred.present)
        decision->hold = REASON_DEFERRED;
    else if (pod->resize.in_progress.present)
        decision->hold = REASON_RESIZE_IN_PROGRESS;
}

static void hold_for_budget(Decision *decision, PolicyRun *run) {
    FOR_EACH_RESOURCE (r) {
        Duration wait = budget_wait(&run->budget[r], decision->plan->cost[r], clock_mono(run->app->clock));

        if (wait.usec > decision->wait.usec) {
            decision->hold = REASON_BUDGET;
            decision->detail = resource_name(r);
            decision->wait = wait;
        }
    }
}

Decision decide(Target *target, const Pod *pod, const Record *record, const Node *node) {
    PolicyRun *run = target->run;
    const Cluster *cluster = run->app->cluster;
    g_autofree PlanContainer *containers = g_new(PlanContainer, pod->container_count);
    PlanInput input = {
        .policy = run->policy,
        .containers = containers,
        .count = pod->container_count,
        .can_lower_memory_limit = can_lower_memory_limit(cluster),
        .namespace = namespace_facts(cluster, run_namespace(run)),
        .node = node_facts(cluster, node, pod),
    };

    for (size_t i = 0; i < pod->container_count; i++)
        containers[i] = container_input(target, pod, &pod->containers[i]);
    FOR_EACH_RESOURCE (r) {
        input.refused[r] = record->refused[r];
        input.allowance[r] = budget_capacity(&run->budget[r]);
    }

    Decision decision = { plan_pod(&input) };
    if (!decision.plan->changes)
        return decision;
    if ((decision.hold = workload_hold(target)))
        return decision;
    hold_for_pod_state(&decision, pod);
    if (decision.hold)
        return decision;

    Duration cooling = cooldown_left(target, record->applied);
    if (cooling.usec > 0) {
        if (!keep_only_unfinished(containers, input.count, record))
            return (Decision){ decision.plan, REASON_COOLDOWN, .wait = cooling };
        g_free(decision.plan);
        decision.plan = plan_pod(&input);
    }
    hold_for_budget(&decision, run);
    return decision;
}

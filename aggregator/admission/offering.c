#include "aggregator/admission/offering.h"

#include "aggregator/admission/board.h"
#include "aggregator/cluster/facts.h"
#include "aggregator/guard/guards.h"
#include "aggregator/policy/decide.h"

static bool sizes_new_pods(const PolicyRun *run) {
    return run->may_act && policy_sizes_new_pods(run->policy) &&
           !guards_hold(run->app->guards, run_namespace(run));
}

/* The history knows of it even when the pods have since been replaced. */
static bool was_resized(const Target *target) {
    const json_t *row = NULL;
    size_t i = 0;

    json_array_foreach (status_history(target->run->status), i, row) {
        if (g_strcmp0(json_string_at(row, "workload"), target_name(target)) == 0 &&
            g_strcmp0(json_string_at(row, "method"), "InPlace") == 0 &&
            g_strcmp0(json_string_at(row, "result"), "Success") == 0)
            return true;
    }
    return target->resized;
}

static void add_target(Offer *offer, const Target *target) {
    WorkloadOffer *workload = offer_add_workload(offer, target->workload->meta.uid);

    if (!offer->policy)
        return;
    workload->closed = target->blocked_by || !canary_is_promoted(target);
    workload->whole_cpus = target->whole_cpus;
    if (target->memo.reverts > 0)
        workload->withheld_until = cooldown_end(target);
    FOR_EACH_RESOURCE (r)
        workload->keep[r] = target->request_held_by[r];
    if (!advice_may_size_new_pods(target->advice, was_resized(target)))
        return;

    for (size_t i = 0; i < target->advice->len; i++) {
        const Advice *advice = advice_at(target->advice, i);
        ContainerOffer *container = offer_add_container(workload, advice->name);

        container->recommended = advice->recommended;
        container->memory_usage = advice->memory_usage;
        FOR_EACH_RESOURCE (r)
            if (advice->of[r].fresh)
                container->good_until[r] = advice->of[r].fresh_until;
    }
}

void offering_publish(const PolicyRun *run) {
    Offer *offer = offer_new(run->object, run_weight(run));

    if (sizes_new_pods(run)) {
        offer->policy = policy_ref(run->policy);
        offer->namespace = namespace_facts(run->app->cluster, run_namespace(run));
        offer->no_decrease = guards_stop_decreases(run->app->guards) ? REASON_BREAKER : 0;
    }
    /* A policy on another kind can claim its workloads in no other way. */
    if (offer->policy || run->other_kind)
        FOR_EACH_TARGET (node, run)
            add_target(offer, g_tree_node_value(node));
    board_publish(run->app->board, offer);
}

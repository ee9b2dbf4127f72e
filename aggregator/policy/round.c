#include "aggregator/policy/round.h"

#include "aggregator/apply/progress.h"
#include "aggregator/apply/resizer.h"
#include "aggregator/cluster/facts.h"
#include "aggregator/policy/decide.h"
#include "aggregator/policy/outcome.h"
#include "aggregator/policy/stamp.h"

/* What one look at the workload's pods found. */
typedef struct {
    Target *target;
    int free_slots;
    bool unfinished; /* some pod is being resized, or will be once its turn or its budget comes */
    WallTime latest; /* the end of the latest resize */
} Round;

static bool applies(const PolicyRun *run) {
    const char *kind = run->policy->target.kind;

    /* Jobs are too short-lived to resize in place. */
    return run->may_act && run->policy->mode == MODE_AUTO && !g_str_has_suffix(kind, "Job");
}

static bool plan_live(Resize *resize, const Node *node, void *data) {
    Target *target = data;
    PolicyRun *run = target->run;

    if (!run->policy || !applies(run))
        return false;

    g_auto(Decision) decision = decide(target, resize->pod, resize->record, node);
    if (!decision_acts(&decision)) {
        outcome_declined(target, resize->pod, &decision);
        return false;
    }

    record_open(resize->record, run_name(run), clock_wall(run->app->clock));
    for (size_t i = 0; i < decision.plan->count; i++) {
        const Container *container = &resize->pod->containers[i];
        const ContainerPlan *plan = &decision.plan->containers[i];

        if (plan->reason == REASON_USAGE || plan->rest[RESOURCE_CPU] || plan->rest[RESOURCE_MEMORY]) {
            RecordedContainer *recorded =
                record_add(resize->record, container->name, &container->spec, &plan->step);

            FOR_EACH_RESOURCE (r)
                recorded->rest[r] = plan->rest[r];
        }
    }
    FOR_EACH_RESOURCE (r) {
        resize->cost[r] = decision.plan->cost[r];
        budget_spend(&run->budget[r], resize->cost[r]);
    }
    outcome_planned(target, resize->pod, decision.plan);
    return true;
}

static bool still_allowed(G_GNUC_UNUSED const Resize *resize, void *data) {
    const PolicyRun *run = ((const Target *)data)->run;

    return run->policy && applies(run) && !cluster_is_frozen(run->app->cluster, run_namespace(run));
}

static void on_moved(const Resize *resize, void *data) {
    Target *target = data;

    if (resize->machine.step == STEP_END) {
        if (!resize->machine.may_hold)
            FOR_EACH_RESOURCE (r)
                budget_refund(&target->run->budget[r], resize->cost[r]);
        outcome_finished(target, resize);
    }
    run_wake(target->run, MILLISECONDS(50));
}

static const ResizeOwner owner = { plan_live, still_allowed, on_moved };

static bool hold(const Target *target, Reason reason, const Pod *pod, const char *container,
                 const char *detail) {
    return holds_add(target->run->holds,
                     (Hold){ reason, target_name(target), pod ? pod->meta.name : NULL, container, detail });
}

static void start(Round *round, const Pod *pod) {
    Target *target = round->target;
    Duration rest = resizer_rest(target->run->app->resizer, pod);

    if (rest.usec > 0) {
        hold(target, REASON_RETRY_WAIT, pod, NULL, NULL);
        run_wake(target->run, rest);
        /* A pod that keeps failing must not put off the cooldown of the others for ever. */
        round->unfinished |= rest.usec < 20 * USEC_PER_SEC;
        return;
    }
    round->unfinished = true;
    if (round->free_slots <= 0) {
        hold(target, REASON_CONCURRENCY, pod, NULL, NULL);
        return;
    }
    round->free_slots--;
    target->resizing++;
    resizer_start(target->run->app->resizer, pod, &owner, target);
}

static void consider(Round *round, const Pod *pod, const Record *record) {
    Target *target = round->target;
    g_auto(Decision) decision = decide(target, pod, record, cached_node_of(target->run->app->cluster, pod));

    for (size_t i = 0; i < decision.plan->count; i++) {
        const ContainerPlan *plan = &decision.plan->containers[i];

        round->unfinished |= plan->reason == REASON_NOT_MEASURED_YET && pod->containers[i].running;
        if (plan->reason > REASON_USAGE && hold(target, plan->reason, pod, pod->containers[i].name, NULL))
            outcome_held(target, plan);
    }
    if (decision_acts(&decision))
        start(round, pod);
    else if (decision.hold)
        hold(target, decision.hold, decision.hold >= REASON_COOLDOWN ? NULL : pod, NULL, decision.detail);
    if (decision.wait.usec > 0)
        run_wake(target->run, decision.wait);
    round->unfinished |= decision.hold == REASON_BUDGET || decision.hold == REASON_ROLLOUT;
}

static void hold_unmeasurable(const Target *target, const Pod *pod) {
    for (size_t i = 0; i < pod->container_count; i++) {
        const Container *container = &pod->containers[i];

        if (advice_find(target->advice, container->name) &&
            unmeasured_reason(target->run, pod, container) == REASON_NOT_MEASURABLE)
            hold(target, REASON_NOT_MEASURABLE, pod, container->name, NULL);
    }
}

static void visit(Round *round, const Pod *pod, bool may_plan) {
    Target *target = round->target;
    g_autoptr(Record) record = record_of(pod);

    hold_unmeasurable(target, pod);
    if (record->applied.usec) {
        target->resized = true;
        round->latest.usec = MAX(round->latest.usec, record->applied.usec);
    }
    if (pod->resize.infeasible.present)
        hold(target, REASON_INFEASIBLE, pod, NULL, pod->resize.infeasible.message);
    else if (pod->resize.deferred.present)
        hold(target, REASON_DEFERRED, pod, NULL, NULL);

    if (resizer_find(target->run->app->resizer, pod) || pod->meta.deleting)
        return;
    if (record_is_open(record))
        start(round, pod);
    else if (may_plan)
        consider(round, pod, record);
}

/* A resize that the kubelet has stalled gives up its slot, so that one full node does not stop the rest. */
static int count_resizing(const Target *target) {
    int count = 0;

    for (size_t i = 0; i < target->pods->len; i++) {
        const Resize *resize = resizer_find(target->run->app->resizer, target->pods->pdata[i]);

        count += resize && !resize->stalled;
    }
    return count;
}

void round_advance(Target *target) {
    PolicyRun *run = target->run;
    Reason shortfall = advice_shortfall(target->advice);

    stamp_read(target);
    target->resized = false;
    target->resizing = count_resizing(target);
    if (shortfall)
        hold(target, shortfall, NULL, NULL, NULL);

    Round round = { target, run->policy->max_concurrent_resizes - target->resizing, target->resizing > 0 };
    for (size_t i = 0; i < target->pods->len; i++)
        visit(&round, target->pods->pdata[i], applies(run) && !shortfall);
    if (!round.unfinished && !shortfall)
        stamp_write(target, round.latest);

    Duration cooling = cooldown_left(target, target->stamp);
    target->cooling = cooling.usec > 0;
    if (target->cooling)
        run_wake(run, cooling);
}

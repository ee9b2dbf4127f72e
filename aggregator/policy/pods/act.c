#include "aggregator/policy/pods/act.h"

#include "aggregator/apply/tracking.h"
#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/allowance.h"
#include "aggregator/policy/pods/decide.h"
#include "aggregator/policy/pods/safety.h"
#include "aggregator/policy/report/outcome.h"
#include "aggregator/policy/rescue/unwind.h"
#include "aggregator/policy/workload/evict.h"
#include "aggregator/policy/workload/restart.h"

static void enter_change(const Situation *situation, const Plan *plan, Deed deed, Record *record) {
    const PolicyRun *run = situation->target->run;

    record_open(record, deed, run_name(run), clock_wall(run->app->clock));
    record_set_workload(record, target_name(situation->target));
    record->generation = run->object->meta.generation;

    for (size_t i = 0; i < plan->count; i++) {
        const Container *container = &situation->pod->containers[i];
        const ContainerPlan *of = &plan->containers[i];

        if (of->reason != REASON_USAGE && !of->rest[RESOURCE_CPU] && !of->rest[RESOURCE_MEMORY])
            continue;

        RecordedContainer *recorded = record_add(record, container->name, &container->spec, &of->step);
        FOR_EACH_RESOURCE (r)
            recorded->rest[r] = of->rest[r];
        if (deed == DEED_RESIZE && run->policy->auto_revert && of->reason == REASON_USAGE)
            safety_watch(record, recorded, container);
    }
    outcome_planned(situation->target, situation->pod, plan);
}

static Got enter(const Situation *situation, const Decision *decision, Resize *resize) {
    PolicyRun *run = situation->target->run;
    WallTime now = clock_wall(run->app->clock);

    switch (decision->act) {
    case ACT_RESIZE:
        resize->keeps_period =
            decision->restart != RESTART_GRANTED && safety_keeps_period(situation, decision->plan);
        enter_change(situation, decision->plan, DEED_RESIZE, resize->record);
        if (decision->restart == RESTART_GRANTED)
            restart_enter(situation->target, resize->record);
        FOR_EACH_RESOURCE (r)
            resize->cost[r] = decision->plan->cost[r];
        resize->cycle = allowance_spend(run, resize->cost);
        return GOT_OK;
    case ACT_REVERT:
        safety_enter_revert(situation, decision->plan, resize->record);
        if (decision->plan->changes)
            return GOT_OK;
        /* The cluster allows no way back, but the size has failed all the same. */
        record_close(resize->record, RESULT_APPLIED, now);
        return GOT_NOTE;
    case ACT_BOOST:
        enter_change(situation, decision->plan, DEED_BOOST, resize->record);
        resize->annotations = json_pack("{s:s}", BOOST_STAMP, wall_time_format(now).s);
        return GOT_OK;
    case ACT_UNBOOST:
        enter_change(situation, decision->plan, DEED_UNBOOST, resize->record);
        return GOT_OK;
    case ACT_UNWIND:
        unwind_enter(situation, resize->record);
        if (!decision->plan->changes)
            return GOT_NOTE;
        enter_change(situation, decision->plan, DEED_UNWIND, resize->record);
        return GOT_OK;
    case ACT_RELEASE:
        resize->unharmed = safety_enter_release(situation, resize->record);
        return GOT_NOTE;
    case ACT_END_BOOST:
        resize->annotations = json_pack("{s:n}", BOOST_STAMP);
        return GOT_NOTE;
    case ACT_EVICT:
        evict_start(situation->target, situation->pod);
        break;
    case ACT_RESCUE:
    case ACT_NONE:
        break;
    }
    return GOT_NO_CHANGE;
}

static Got plan_live(Resize *resize, void *data) {
    Situation situation = { data, resize->pod, resize->record, resize->node, resize->neighbours };

    if (!situation.target->run->may_act || resize->pod->meta.deleting)
        return GOT_NO_CHANGE;

    g_auto(Decision) decision = decide(&situation);
    bool needs_turn = decision.act == ACT_RESIZE || decision.act == ACT_EVICT;
    if (!decision_acts(&decision) || (needs_turn && !resize->has_turn) ||
        (resize->under_way && decision.act != ACT_REVERT)) {
        outcome_declined(situation.target, resize->pod, &decision);
        return GOT_NO_CHANGE;
    }
    resize->tag = (int)decision.act;
    return enter(&situation, &decision, resize);
}

static bool still_allowed(const Resize *resize, void *data) {
    const PolicyRun *run = ((const Target *)data)->run;
    const Guards *guards = run->app->guards;

    if (resize->record->deed == DEED_REVERT)
        return !guards_forbid(guards);
    return run->may_act && mode_applies(run->policy->mode) && !guards_hold(guards, run_namespace(run));
}

static void on_moved(const Resize *resize, void *data) {
    Target *target = data;

    if (resize->machine.step == STEP_END) {
        if (!resize->machine.may_hold)
            allowance_refund(target->run, resize->cost, resize->cycle);
        if (resize->has_turn && resize->tag == ACT_NONE)
            pace_refund(target->run->app->guards->pace);
        outcome_finished(target, resize);
    }
    if (resize->machine.step == STEP_END || resize->stalled)
        run_wake(target->run, MILLISECONDS(50));
}

void act_start(Target *target, const Pod *pod, bool has_turn, Urgency urgency) {
    static const ResizeOwner owner = { plan_live, still_allowed, on_moved };
    const PolicyRun *run = target->run;

    resizer_start(run->app->resizer, pod,
                  &(ResizeOptions){ &owner, target, run->policy->deferred_timeout, has_turn, urgency });
}

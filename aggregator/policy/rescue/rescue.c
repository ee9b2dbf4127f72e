#include "aggregator/policy/rescue/rescue.h"

#include "aggregator/apply/progress.h"
#include "aggregator/cluster/facts.h"
#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/allowance.h"
#include "aggregator/policy/report/outcome.h"
#include "aggregator/policy/rescue/mend.h"
#include "aggregator/policy/rescue/raise.h"
#include "aggregator/policy/rescue/tell.h"
#include "aggregator/policy/workload/evict.h"
#include "aggregator/rescue/permits.h"
#include "aggregator/rescue/reserves.h"
#include "aggregator/rescue/unbrake.h"
#include "attune/sizing/rescue.h"

/* A raise that waits for room holds up every other change to the pod, and saves nothing. */
#define ROOM_TIMEOUT SECONDS(10)
/* Rate caps refill and nodes empty without any event. */
#define RETRY_INTERVAL SECONDS(5)

static Amount growth_of(const RecordedContainer *recorded) {
    return recorded->to.of[RESOURCE_MEMORY].limit - recorded->from.of[RESOURCE_MEMORY].limit;
}

static void enter_container(const Situation *situation, const Container *container, Want want,
                            const Sizes *to, Resize *resize) {
    const Aggregator *app = situation->target->run->app;
    const Demand *demand = alarms_demand(app->alarms, container);
    RecordedContainer *recorded = record_add_raise(resize->record, container, to, want.trigger, want.since);

    reserves_promise(app->reserves, situation->pod, container->name, growth_of(recorded),
                     to->of[RESOURCE_MEMORY].limit);
    if (demand && want.trigger <= TRIGGER_HELD) {
        alarms_note_answer(app->alarms, container);
        resize->signalled = demand->received;
    }
}

static void enter(const Situation *situation, const Plan *plan, Resize *resize) {
    PolicyRun *run = situation->target->run;
    WallTime now = clock_wall(run->app->clock);

    /* A revert that was overtaken before it wrote its sizes must not pass for done. */
    if (record_is_open(resize->record))
        record_close(resize->record, resize->under_way ? RESULT_UNCONFIRMED : RESULT_DROPPED, now);
    record_open(resize->record, DEED_RESCUE, run_name(run), now);
    record_set_workload(resize->record, target_name(situation->target));
    for (size_t i = 0; i < plan->count; i++) {
        const Container *container = &situation->pod->containers[i];

        if (plan->containers[i].reason == REASON_USAGE)
            enter_container(situation, container, raise_wanted(situation, container),
                            &plan->containers[i].step, resize);
    }
    resize->cost[RESOURCE_MEMORY] = plan->cost[RESOURCE_MEMORY];
    resize->cycle = allowance_spend(run, resize->cost);
    pace_jump_queue(run->app->guards->pace, clock_mono(run->app->clock));
}

static Got plan_live(Resize *resize, void *data) {
    Situation situation = { data, resize->pod, resize->record, resize->node, resize->neighbours };
    g_auto(Decision) decision = raise_decide(&situation);

    if (!decision_acts(&decision))
        return GOT_NO_CHANGE;
    if (decision.act == ACT_EVICT) {
        evict_start(situation.target, resize->pod);
        return GOT_NO_CHANGE;
    }
    enter(&situation, decision.plan, resize);
    return GOT_OK;
}

static bool still_allowed(G_GNUC_UNUSED const Resize *resize, void *data) {
    const PolicyRun *run = ((const Target *)data)->run;

    return run_rescues(run) && !guards_hold(run->app->guards, run_namespace(run));
}

static void take_back(PolicyRun *run, const Resize *resize) {
    allowance_refund(run, resize->cost, resize->cycle);
    for (size_t i = 0; i < resize->record->containers->len; i++) {
        const RecordedContainer *recorded = record_container_at(resize->record, i);

        if (recorded_change(recorded))
            reserves_promise(run->app->reserves, resize->pod, recorded->name, -growth_of(recorded),
                             recorded->from.of[RESOURCE_MEMORY].limit);
    }
}

static void on_moved(const Resize *resize, void *data) {
    Target *target = data;
    const Aggregator *app = target->run->app;

    if (resize->machine.step == STEP_AWAIT_KUBELET && !resize->stalled && resize->signalled.usec)
        metrics_observe(app->metrics, METRIC_RESCUE_ANSWER, NO_LABELS,
                        duration_seconds(wall_between(resize->signalled, clock_wall(app->clock))));
    if (resize->machine.step == STEP_END) {
        if (!resize->machine.may_hold && resize->cost[RESOURCE_MEMORY])
            take_back(target->run, resize);
        outcome_finished(target, resize);
    }
    if (resize->machine.step == STEP_END || resize->stalled)
        run_wake(target->run, SECONDS(0));
}

static bool is_rescue(const Resize *resize) {
    return resize && resize->urgency == URGENCY_RESCUE;
}

static void start(Target *target, const Pod *pod) {
    static const ResizeOwner owner = { plan_live, still_allowed, on_moved };
    PolicyRun *run = target->run;
    Duration rest = resizer_rest(run->app->resizer, pod, URGENCY_RESCUE);

    if (rest.usec > 0)
        run_wake(run, rest);
    else
        resizer_start(run->app->resizer, pod,
                      &(ResizeOptions){ &owner, target, ROOM_TIMEOUT, .urgency = URGENCY_RESCUE });
}

/* True if it was started, or is about to be. */
static bool pursue(const Situation *situation, const Decision *decision) {
    Resizer *resizer = situation->target->run->app->resizer;
    const Resize *resize = resizer_find(resizer, situation->pod);

    /* The kubelet takes a pod's resize whole or not at all, so one that has no room must go first. */
    if (decision->hold == REASON_DEFERRED && resize && !is_rescue(resize))
        resizer_give_up(resizer, situation->pod);
    if (!decision_acts(decision))
        return false;
    start(situation->target, situation->pod);
    return true;
}

/* While a rescue is writing, or the cache has yet to show what it wrote, there is nothing sound to plan from.
 */
static bool rescue_is_ahead(const Target *target, const Pod *pod) {
    const Resize *resize = resizer_find(target->run->app->resizer, pod);

    return is_rescue(resize) &&
           (!resize_is_waiting(resize) || resize->pod->meta.generation > pod->meta.generation);
}

static void remember_kill(const Situation *situation, const Container *container, const Kill *kill) {
    Target *target = situation->target;
    Amount limit =
        MIN(whole_mib_above(rescue_limit_after_kill(kill->limit)), raise_ceiling(situation, container));

    if (!kill->by_the_node && !kill->by_stale_pod && kill->limit && limit > kill->limit)
        memo_add_raise(&target->memo, container->name, limit, kill->at);
}

void rescue_on_alarm(Target *target, const Pod *pod, const Container *container, const Kill *kill) {
    PolicyRun *run = target->run;
    g_autoptr(Record) record = record_of(pod);
    Situation situation = { target, pod, record, cached_node_of(run->app->cluster, pod) };

    if (kill) {
        tell_of_kill(&situation, container, kill);
        if (run_rescues(run) && raise_covers(&situation, container))
            remember_kill(&situation, container, kill);
        run_wake(run, SECONDS(0));
        return;
    }
    if (!run_rescues(run) || rescue_is_ahead(target, pod) || mend_pod_cgroup(&situation))
        return;

    g_auto(Decision) decision = raise_decide(&situation);
    /* The pass says why not, and withdraws the permit. */
    if (!pursue(&situation, &decision) && decision.plan)
        run_wake(run, SECONDS(0));
}

bool rescue_visit(const Situation *situation) {
    Target *target = situation->target;

    if (rescue_is_ahead(target, situation->pod) || mend_pod_cgroup(situation))
        return true;

    g_auto(Decision) decision = raise_decide(situation);
    if (tell_of_refusals(situation, &decision))
        run_wake(target->run, RETRY_INTERVAL);
    return pursue(situation, &decision);
}

/* A raise on its way may have used up the ceiling or a rate cap, and is still worth waiting for. */
static bool may_count_on_raise(const Situation *situation, const Container *container) {
    const PolicyRun *run = situation->target->run;
    const Resize *resize = resizer_find(run->app->resizer, situation->pod);
    Reason obstacle = raise_obstacle(situation, container);

    if (is_rescue(resize) && resize->machine.result == RESULT_NONE && !resize->stalled)
        return obstacle != REASON_STALE_POD_CGROUP && !guards_hold(run->app->guards, run_namespace(run));
    return !obstacle;
}

static void grant_for_pod(const Situation *situation, GArray *granted) {
    PolicyRun *run = situation->target->run;
    const Pod *pod = situation->pod;

    for (const Container *c = pod->containers; c < pod->containers + pod->container_count; c++) {
        const RescuePolicy *rescue = &policy_for(situation, c)->rescue;
        bool brake = rescue->brake && run->app->allow_brake;

        if (!rescue->enabled || !c->running || !c->id || !raise_covers(situation, c))
            continue;
        if (brake && c->spec.of[RESOURCE_MEMORY].limit < raise_ceiling(situation, c))
            unbraker_watch(run->app->unbraker, run->object, pod, c);
        if (may_count_on_raise(situation, c))
            g_array_append_vals(granted, &(Permit){ pod, c, brake }, 1);
        else
            run_wake(run, RETRY_INTERVAL);
    }
}

void rescue_grant(Target *target) {
    const Aggregator *app = target->run->app;
    bool enabled = run_rescues(target->run);
    g_autoptr(GArray) granted = g_array_new(false, false, sizeof(Permit));

    for (size_t i = 0; enabled && i < target->pods->len; i++) {
        const Pod *pod = target->pods->pdata[i];

        if (pod->node)
            grant_for_pod(
                &(Situation){ target, pod, target->records->pdata[i], cached_node_of(app->cluster, pod) },
                granted);
    }
    permits_publish(app->permits, target, (const Permit *)granted->data, granted->len);
}

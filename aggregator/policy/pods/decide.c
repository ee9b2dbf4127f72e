#include "aggregator/policy/pods/decide.h"

#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/aim.h"
#include "aggregator/policy/pods/allowance.h"
#include "aggregator/policy/pods/boost.h"
#include "aggregator/policy/pods/cooldown.h"
#include "aggregator/policy/pods/safety.h"
#include "aggregator/policy/rescue/unwind.h"
#include "aggregator/policy/workload/evict.h"
#include "aggregator/policy/workload/restart.h"

/* Only pods of an older revision make a rollout. One that is merely unready may be waiting for this resize.
 */
bool is_rolling_out(const Workload *workload) {
    if (workload->meta.kind == &kube_replica_sets || workload->on_delete)
        return false;
    return workload->observed_generation < workload->meta.generation ||
           workload->updated < workload->current - workload->partition;
}

static Reason workload_hold(const Target *target) {
    PolicyRun *run = target->run;
    Reason guard = guards_hold(run->app->guards, run_namespace(run));

    /* A dry run comes last, so that it tells only of what would really be done. */
    if (guard && guard != REASON_DRY_RUN)
        return guard;
    if (target->blocked_by)
        return target->blocked_by;
    if (is_rolling_out(target->workload))
        return REASON_ROLLOUT;
    if (!run_schedule_is_open(run))
        return REASON_SCHEDULE;
    return cooldown_stops_workload(target) ? REASON_COOLDOWN : 0;
}

static Reason why_not_lower(const Situation *situation, const Container *container, Resource r) {
    if (r == RESOURCE_CPU && boost_protects(situation, container))
        return REASON_BOOSTED;
    if (r == RESOURCE_MEMORY && raise_is_held(situation, container))
        return REASON_RESCUED;
    if (target_no_decrease(situation->target))
        return target_no_decrease(situation->target);
    return safety_is_overdue(situation) ? REASON_UNDER_OBSERVATION : 0;
}

/* For a resize in place, or else for the size that a new pod would get. */
static Question question_once_rested(const Situation *situation, bool in_place) {
    const Target *target = situation->target;
    const Policy *policy = target->run->policy;
    Question question = question_for(situation, PURPOSE_RESIZE);

    FOR_EACH_RESOURCE (r) {
        question.input.allowance[r] = allowance_capacity(target->run, r);
        for (size_t i = 0; i < question.input.count; i++) {
            const Container *container = &situation->pod->containers[i];
            PlanContainer *input = &question.containers[i];

            input->goal[r] = (in_place ? aim_in_place : aim_steady)(situation, container, r);
            input->no_decrease[r] = why_not_lower(situation, container, r);
            if (!input->keep[r])
                input->keep[r] = target->request_held_by[r];
            if (!input->keep[r] && !policy->allow_restarts && aim_minds_restart(policy, container, r))
                input->keep[r] = REASON_RESTART_NOT_ALLOWED;
        }
    }
    if (in_place)
        aim_with_replicas(situation, &question);
    return question;
}

static Question question_to_size(const Situation *situation, bool in_place) {
    Question question = question_once_rested(situation, in_place);

    if (target_is_adaptive(situation->target))
        cooldown_restrict(situation, &question);
    return question;
}

Plan *decide_preview(const Situation *situation) {
    g_auto(Question) question = question_once_rested(situation, true);

    return plan_pod(&question.input);
}

static bool lacks_room(const Plan *plan) {
    return plan_has(plan, REASON_NODE_FULL) || plan_has(plan, REASON_NODE_TOO_SMALL);
}

static bool last_result_was(const Record *record, Result result) {
    return record->deed == DEED_RESIZE && g_strcmp0(record->result, result_name(result)) == 0;
}

/* Whether an increase has found no room for as long as the policy is willing to wait. */
static bool out_of_patience(const Situation *situation, const Plan *plan) {
    PolicyRun *run = situation->target->run;

    if (!lacks_room(plan))
        return false;
    return last_result_was(situation->record, RESULT_TIMED_OUT) ||
           !still_before(run, wall_add(target_no_room_since(situation->target, situation->pod),
                                       run->policy->deferred_timeout));
}

/* Whether only a new pod can have the size. A rule that forbids the resize may forbid that pod too, and after
 * a decrease has timed out, the next plan leaves more room. */
static bool is_stuck(const Situation *situation, const Plan *plan) {
    const Record *record = situation->record;

    if (situation->pod->resize.infeasible.present || plan_has(plan, REASON_INFEASIBLE) ||
        plan_has(plan, REASON_STALE_POD_CGROUP))
        return true;
    return plan->changes && ((last_result_was(record, RESULT_REFUSED) && !record->forbidden) ||
                             (last_result_was(record, RESULT_TIMED_OUT) && record_raises_request(record)));
}

/* A new pod is born with the steady size, which may be no better than what this one has. */
static bool new_pod_would_help(const Situation *situation) {
    g_auto(Question) question = question_to_size(situation, false);
    g_autofree Plan *plan = plan_pod(&question.input);

    return lacks_room(plan) || is_stuck(situation, plan);
}

static void replan(Decision *decision, const Question *question) {
    g_free(decision->plan);
    decision->plan = plan_pod(&question->input);
    decision->act = decision->plan->changes ? ACT_RESIZE : ACT_NONE;
}

/* Where the size cannot be had in place: a new pod if that is allowed, and otherwise the most that fits. */
static void find_way_out(const Situation *situation, Question *question, Decision *decision) {
    bool no_room = out_of_patience(situation, decision->plan);
    Reason state = pod_state_hold(situation->pod);
    bool evictable = situation->target->run->policy->may_recreate && (!state || state == REASON_INFEASIBLE);

    if (evictable && (no_room || is_stuck(situation, decision->plan)) && new_pod_would_help(situation)) {
        Reason hold = evict_hold(situation->target);

        if (!hold) {
            decision->act = ACT_EVICT;
            return;
        }
        decision->hold = hold;
    }
    if (no_room) {
        question->input.take_what_fits = true;
        replan(decision, question);
    }
    if (decision->act == ACT_RESIZE && !state)
        decision->hold = 0;
}

static Reason pod_hold(const Situation *situation, Act act) {
    const Target *target = situation->target;
    Reason state = act == ACT_EVICT ? 0 : pod_state_hold(situation->pod);

    if (state)
        return state;
    if (situation->node && !situation->node->ready)
        return REASON_NODE_NOT_READY;
    if (!canary_is_promoted(target) && target->canary.vacancies <= 0 &&
        !canary_includes(target, situation->pod, situation->record))
        return REASON_CANARY;
    return 0;
}

static bool restarts(const Situation *situation, const Plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        const Container *container = &situation->pod->containers[i];

        FOR_EACH_RESOURCE (r)
            if (aim_minds_restart(situation->target->run->policy, container, r) &&
                size_differs(plan->containers[i].step.of[r], container->spec.of[r]))
                return true;
    }
    return false;
}

/* What needs no restart goes ahead. But a decrease waits for a turn that is coming, since it would start a
 * cooldown, and put the restart off. */
static void await_turn_to_restart(const Situation *situation, Question *question, Decision *decision) {
    const PolicyRun *run = situation->target->run;
    Reason wait = restart_hold(situation->target, situation->pod, situation->record);

    decision->restart = wait ? RESTART_WANTED : RESTART_GRANTED;
    if (!wait)
        return;
    for (size_t i = 0; i < question->input.count; i++) {
        PlanContainer *input = &question->containers[i];

        FOR_EACH_RESOURCE (r) {
            if (!input->keep[r] && aim_minds_restart(run->policy, &situation->pod->containers[i], r))
                input->keep[r] = wait;
            if (!input->no_decrease[r] && wait == REASON_RESTART_WAIT)
                input->no_decrease[r] = wait;
        }
    }
    replan(decision, question);
}

static Decision size_to_usage(const Situation *situation) {
    PolicyRun *run = situation->target->run;
    g_auto(Question) question = question_to_size(situation, true);
    Decision decision = { 0 };

    replan(&decision, &question);
    decision.no_room = lacks_room(decision.plan);
    find_way_out(situation, &question, &decision);
    if (!decision_acts(&decision) || (decision.hold = workload_hold(situation->target)) ||
        (decision.hold = pod_hold(situation, decision.act)))
        return decision;

    if (decision.act == ACT_RESIZE && !target_is_adaptive(situation->target) &&
        cooldown_holds_pod(situation)) {
        if (cooldown_keep_only_unfinished(situation, &question))
            replan(&decision, &question);
        else
            decision.hold = REASON_COOLDOWN;
    }
    if (decision.act == ACT_RESIZE && restarts(situation, decision.plan) && !guards_forbid(run->app->guards))
        await_turn_to_restart(situation, &question, &decision);
    if (decision.act == ACT_RESIZE && !decision.hold)
        decision.hold = allowance_hold(run, decision.plan->cost, &decision.detail);
    if (decision.hold == REASON_BUDGET)
        decision.until = allowance_refilled_at(run, decision.plan->cost);
    if (decision_acts(&decision))
        decision.hold = guards_forbid(run->app->guards);
    return decision;
}

Decision decide(const Situation *situation) {
    const Target *target = situation->target;
    Decision decision = safety_decide(situation);

    if (decision.act || decision.hold)
        return decision;
    decision = unwind_decide(situation);
    if (decision.act || !run_resizes(target->run))
        return decision;
    decision = boost_decide(situation);
    if (decision_acts(&decision) || advice_shortfall(target->advice))
        return decision;

    /* A boost that is held up does not stop the ordinary change, but is told of if there is none. */
    g_auto(Decision) boost = decision;
    decision = size_to_usage(situation);
    if (!decision.act && !decision.hold)
        decision.hold = boost.hold;
    return decision;
}

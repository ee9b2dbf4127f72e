#include "attune/sizing/planner.h"

#include "lib/sizing/checks.h"
#include "lib/sizing/fallback.h"
#include "lib/sizing/slot.h"

/* For a size whose request has come to equal its limit. */
static Size kept_uneven(const Range *range, Resource r, Size live, Size size) {
    Size under = { just_under(r, size.limit), size.limit };

    /* Under a request that has not moved, the limit would follow it down a unit at a time. */
    if (size.request == live.request || under.request < MAX(least_request(range, size.limit), 1) ||
        (under.request < live.request && size.limit >= live.limit))
        return live;
    return under;
}

/* Leaves one request under its limit, so that a Burstable pod does not turn Guaranteed. `sizes` may be the
 * targets themselves. */
static bool stay_burstable(const PlanInput *input, const Sizes *targets, Sizes *sizes, Plan *plan) {
    if (class_of(sizes, input->count) != CLASS_GUARANTEED)
        return false;
    for (size_t i = 0; i < input->count; i++) {
        FOR_EACH_RESOURCE (r) {
            Size live = input->containers[i].live.of[r];
            Size *size = &sizes[i].of[r];

            if (live.request == live.limit && live.limit)
                continue;
            *size = kept_uneven(&input->namespace.container[r], r, live, *size);
            if (overshoots(live, *size, targets[i].of[r]))
                *size = live;
            reasons_add(&plan->containers[i].shaped_by[r], REASON_QOS_CLASS);
            return true;
        }
    }
    return false;
}

static void stop_at_targets(const PlanInput *input, const Sizes *targets, Sizes *steps) {
    for (size_t i = 0; i < input->count; i++)
        FOR_EACH_RESOURCE (r)
            if (overshoots(input->containers[i].live.of[r], steps[i].of[r], targets[i].of[r]))
                steps[i].of[r] = targets[i].of[r];
}

static Amount growth(const PlanInput *input, const PlanContainer *container, const Sizes *step, Resource r) {
    if (input->purpose == PURPOSE_RESCUE)
        return step->of[r].limit - container->live.of[r].limit;
    return MAX(step->of[r].request - container->live.of[r].request, 0);
}

/* Plans container i on top of `steps`, which holds what was settled for those before it. */
static void plan_container(const PlanInput *input, Class class, bool pod_moves, size_t i, Sizes *steps,
                           Plan *plan) {
    const PlanContainer *container = &input->containers[i];
    const Policy *policy = policy_for_container(input->policy, container->name);
    ContainerPlan *result = &plan->containers[i];

    result->target = result->step = container->live;
    FOR_EACH_RESOURCE (r) {
        Slot slot = { input,    container, policy, r, container->live.of[r], class, &result->shaped_by[r],
                      pod_moves };

        plan_slot(&slot, plan->cost[r], result);
        steps[i].of[r] = result->step.of[r];
        if (node_has_refused(input, steps, i, r)) {
            steps[i].of[r] = container->live.of[r];
            reasons_add(slot.why, REASON_INFEASIBLE);
        }
    }

    result->reason = check_change(input, steps, i);
    if (result->reason)
        steps[i] = container->live;
    FOR_EACH_RESOURCE (r)
        plan->cost[r] += growth(input, container, &steps[i], r);
}

/* The checks passed totals that have been altered since. */
static void check_again(const PlanInput *input, Sizes *steps, Plan *plan) {
    bool forbidden = false;

    for (size_t i = 0; i < input->count; i++) {
        Reason reason = check_change(input, steps, i);

        if (reason)
            plan->containers[i].reason = reason;
        forbidden |= reason != 0;
    }
    for (size_t i = 0; forbidden && i < input->count; i++)
        steps[i] = input->containers[i].live;
}

static void plan_once(const PlanInput *input, bool pod_moves, Sizes *targets, Sizes *steps, Plan *plan) {
    for (size_t i = 0; i < input->count; i++)
        steps[i] = input->containers[i].live;

    Class class = class_of(steps, input->count);
    for (size_t i = 0; i < input->count; i++) {
        plan_container(input, class, pod_moves, i, steps, plan);
        targets[i] = plan->containers[i].target;
    }
    if (class != CLASS_BURSTABLE)
        return;

    bool shortened = stay_burstable(input, targets, targets, plan);
    if (shortened)
        stop_at_targets(input, targets, steps);
    if (stay_burstable(input, targets, steps, plan) || shortened)
        check_again(input, steps, plan);
}

/* A pod is created once, so a container gets another turn whenever a later one may have made room for it. */
static void plan_new_pod(const PlanInput *input, Sizes *steps, Plan *plan) {
    g_autofree PlanContainer *containers = g_memdup2(input->containers, input->count * sizeof *containers);
    g_autofree Sizes *unchecked = g_new(Sizes, input->count);
    PlanInput so_far = *input;
    bool moved = true;

    so_far.containers = containers;
    for (size_t turn = 0; moved && turn <= input->count; turn++) {
        plan_once(&so_far, false, unchecked, steps, plan);
        moved = false;
        for (size_t i = 0; i < input->count; i++) {
            moved |= !sizes_equal(&containers[i].live, &steps[i]);
            containers[i].live = steps[i];
        }
    }
    if (input->fill_defaults)
        fill_empty_slots(input, steps, plan);
}

static void conclude(const PlanInput *input, const Sizes *targets, const Sizes *steps, Plan *plan) {
    FOR_EACH_RESOURCE (r)
        plan->cost[r] = 0;
    for (size_t i = 0; i < input->count; i++) {
        const PlanContainer *container = &input->containers[i];
        ContainerPlan *result = &plan->containers[i];
        Amount cpu = steps[i].of[RESOURCE_CPU].request;

        result->target = targets[i];
        result->step = steps[i];
        result->stopped_by = result->reason;
        result->boosted &= input->purpose == PURPOSE_NEW_POD
                               ? !result->reason && cpu > container->goal[RESOURCE_CPU].request
                               : cpu > container->live.of[RESOURCE_CPU].request;
        FOR_EACH_RESOURCE (r)
            plan->cost[r] += growth(input, container, &steps[i], r);
        if (!sizes_equal(&steps[i], &container->live)) {
            result->reason = REASON_USAGE;
            plan->changes = true;
        } else if (!result->reason) {
            result->reason =
                reasons_main(result->shaped_by[RESOURCE_CPU] | result->shaped_by[RESOURCE_MEMORY]);
        }
    }
}

static Plan *make_plan(const PlanInput *input, bool pod_moves) {
    Plan *plan = g_malloc0(sizeof(Plan) + input->count * sizeof(ContainerPlan));
    g_autofree Sizes *targets = g_new(Sizes, input->count);
    g_autofree Sizes *steps = g_new(Sizes, input->count);
    bool is_new = input->purpose == PURPOSE_NEW_POD;

    plan->count = input->count;
    if (is_new)
        plan_new_pod(input, steps, plan);
    else
        plan_once(input, pod_moves, targets, steps, plan);
    conclude(input, is_new ? steps : targets, steps, plan);
    return plan;
}

void plan_container_cool_down(PlanContainer *container, const Policy *policy) {
    const Policy *own = policy_for_container(policy, container->name);

    FOR_EACH_RESOURCE (r) {
        Reason *why = own->of[r].increases_at_once ? &container->no_decrease[r] : &container->keep[r];

        if (!*why)
            *why = REASON_COOLDOWN;
    }
}

bool plan_has(const Plan *plan, Reason reason) {
    for (size_t i = 0; i < plan->count; i++) {
        const ContainerPlan *container = &plan->containers[i];

        if (container->reason == reason ||
            reasons_have(container->shaped_by[RESOURCE_CPU] | container->shaped_by[RESOURCE_MEMORY], reason))
            return true;
    }
    return false;
}

static bool any_goal_tags_along(const PlanInput *input) {
    for (size_t i = 0; i < input->count; i++)
        FOR_EACH_RESOURCE (r)
            if (input->containers[i].goal[r].known && input->containers[i].goal[r].course.tags_along)
                return true;
    return false;
}

static bool is_stopped(const ContainerPlan *plan) {
    return plan->reason >= REASON_POD_UNREADABLE && plan->reason <= REASON_POD_LIMIT_RANGE;
}

/* What tags along must not cost a container the change that it needed, nor be told of as a want of room. */
static bool keeps_every_change(const Plan *needed, const Plan *fuller) {
    for (size_t i = 0; i < needed->count; i++)
        if ((needed->containers[i].reason == REASON_USAGE && fuller->containers[i].reason != REASON_USAGE) ||
            is_stopped(&fuller->containers[i]) != is_stopped(&needed->containers[i]))
            return false;
    return true;
}

Plan *plan_pod(const PlanInput *input) {
    g_autofree Plan *needed = make_plan(input, false);
    g_autofree Plan *fuller =
        needed->changes && input->purpose == PURPOSE_RESIZE && any_goal_tags_along(input)
            ? make_plan(input, true)
            : NULL;

    return fuller && keeps_every_change(needed, fuller) ? g_steal_pointer(&fuller) : g_steal_pointer(&needed);
}

#include "attune/sizing/planner.h"

#include "attune/sizing/filter.h"
#include "lib/sizing/checks.h"

typedef enum {
    CLASS_BEST_EFFORT,
    CLASS_BURSTABLE,
    CLASS_GUARANTEED,
} Class;

/* One resource of one container, while it is being planned. */
typedef struct {
    const PlanInput *input;
    const PlanContainer *container;
    Resource resource;
    Size live;
    Class class;
    Reasons *why;
} Slot;

static Amount unit_of(Resource resource) {
    return resource == RESOURCE_MEMORY ? MIB : 1;
}

static Amount round_down(Resource resource, Amount amount) {
    return amount - amount % unit_of(resource);
}

static Amount round_up(Resource resource, Amount amount) {
    return round_down(resource, amount + unit_of(resource) - 1);
}

static Class class_of(const Sizes *sizes, size_t count) {
    bool any = false;
    bool all_equal = true;

    for (size_t i = 0; i < count; i++) {
        FOR_EACH_RESOURCE (r) {
            any |= sizes[i].of[r].request || sizes[i].of[r].limit;
            all_equal &= sizes[i].of[r].limit && sizes[i].of[r].request == sizes[i].of[r].limit;
        }
    }
    if (!any)
        return CLASS_BEST_EFFORT;
    return all_equal ? CLASS_GUARANTEED : CLASS_BURSTABLE;
}

/* Gives `instead`, and notes the reason if that differs from what was wanted. */
static Amount settle(const Slot *slot, Amount wanted, Amount instead, Reason reason) {
    if (instead != wanted)
        reasons_add(slot->why, reason);
    return instead;
}

static Amount within_range(const Slot *slot, Amount amount) {
    const Range *range = &slot->input->namespace.container[slot->resource];

    return settle(slot, amount, CLAMP(amount, range->min, range->max ? range->max : INT64_MAX),
                  REASON_LIMIT_RANGE);
}

static Amount usage_floor(const Slot *slot) {
    const PlanContainer *container = slot->container;
    Amount used =
        MAX(slot->input->purpose == PURPOSE_REVERT ? 0 : container->memory_usage, container->memory_in_use);
    __int128 margin = ((__int128)used * slot->input->policy->usage_margin_percent + 99) / 100;

    return round_up(RESOURCE_MEMORY, used + MAX((Amount)margin, 1));
}

/* The nearest to a lower limit that can be put in force. */
static Amount enforceable_limit(const Slot *slot, Amount wanted) {
    Amount live = slot->live.limit;

    if (slot->resource == RESOURCE_CPU)
        return wanted;
    if (!slot->input->can_lower_memory_limit && !slot->container->memory_change_restarts)
        return settle(slot, wanted, live, REASON_MEMORY_LIMIT_CLAMPED);

    Amount floor = usage_floor(slot);
    /* Live usage wanders, and a limit that sat on the floor would follow every dip. */
    if (floor > wanted && floor > live - live / 20)
        floor = live;
    return settle(slot, wanted, MAX(wanted, floor), REASON_USAGE_FLOOR);
}

static Reason why_not_lower(const Slot *slot) {
    return slot->container->unmeasured ? slot->container->unmeasured
                                       : slot->container->no_decrease[slot->resource];
}

static Amount lowered_limit(const Slot *slot, Amount request, Amount wanted) {
    Amount live = slot->live.limit;

    /* Where a bound has forced the request down, the limit follows it. */
    if (!slot->input->policy->of[slot->resource].allow_decrease && request >= slot->live.request)
        return settle(slot, wanted, live, REASON_DECREASE_NOT_ALLOWED);
    if (why_not_lower(slot))
        return settle(slot, wanted, live, why_not_lower(slot));
    return enforceable_limit(slot, wanted);
}

static Amount limit_for(const Slot *slot, Amount request) {
    Size ratio = slot->container->goal[slot->resource].ratio;

    if (!slot->input->policy->of[slot->resource].controls_limit || !slot->live.limit || !ratio.request ||
        !ratio.limit)
        return slot->live.limit;

    /* A limit that the request then had to follow would raise the next limit, and so on without end. */
    Amount limit =
        slot->class == CLASS_GUARANTEED ? request : limit_for_request(slot->resource, ratio, request);
    int64_t max_ratio = slot->input->namespace.container[slot->resource].max_ratio_milli;
    if (max_ratio && limit > (__int128)request * max_ratio / 1000)
        limit = MAX(request, round_down(slot->resource, (Amount)((__int128)request * max_ratio / 1000)));
    limit = within_range(slot, limit);
    return limit < slot->live.limit ? lowered_limit(slot, request, limit) : limit;
}

/* The nearest size to `request` that the API server would accept and that is safe to apply. */
static Size nearest_allowed(const Slot *slot, Amount request) {
    request = within_range(slot, request);
    if (why_not_lower(slot))
        request = settle(slot, request, MAX(request, slot->live.request), why_not_lower(slot));

    Amount limit = limit_for(slot, request);
    Amount least = least_request(&slot->input->namespace.container[slot->resource], limit);
    if (request < least)
        request = settle(slot, request, round_up(slot->resource, least), REASON_LIMIT_RANGE);
    if (limit && request > limit)
        request = settle(slot, request, limit, REASON_CAPPED_AT_LIMIT);
    if (slot->class == CLASS_GUARANTEED && request != limit) {
        /* Following a limit that was held up for its own reason needs no second one. */
        if (limit == slot->live.limit && !(*slot->why >> REASON_USAGE_FLOOR))
            reasons_add(slot->why, REASON_QOS_CLASS);
        request = limit;
    }
    return (Size){ request, limit };
}

static Size reverted(const Slot *slot, Size before) {
    Size size = { MAX(before.request, slot->live.request ? unit_of(slot->resource) : 0), slot->live.limit };

    if (before.limit && slot->live.limit)
        size.limit = before.limit < slot->live.limit ? enforceable_limit(slot, before.limit) : before.limit;
    if (size.limit && (size.request > size.limit || slot->class == CLASS_GUARANTEED))
        size.request = size.limit;
    return size;
}

/* A controlled limit is lifted as far as the boost needs; any other caps it. */
static Size boosted(const Slot *slot, Size steady) {
    const ResourcePolicy *policy = &slot->input->policy->of[RESOURCE_CPU];
    const Goal *goal = &slot->container->goal[RESOURCE_CPU];
    Amount request =
        within_range(slot, filter_bounds(policy, (Amount)((double)goal->request * slot->input->boost)));
    Amount limit = steady.limit && policy->controls_limit && goal->ratio.limit ? MAX(request, steady.limit)
                                                                               : steady.limit;

    if (limit && request > limit)
        request = settle(slot, request, limit, REASON_CAPPED_AT_LIMIT);
    return request > steady.request ? (Size){ request, limit } : steady;
}

static Size boosted_in_place(const Slot *slot) {
    Size steady = nearest_allowed(slot, slot->container->goal[RESOURCE_CPU].request);
    Size size = boosted(slot, (Size){ slot->live.request, MAX(steady.limit, slot->live.limit) });

    return size.request > slot->live.request ? size : slot->live;
}

static Size within_allowance(const Slot *slot, Size step, Amount allowance, Reason reason) {
    if (step.request - slot->live.request <= allowance)
        return step;
    reasons_add(slot->why, reason);

    Amount most = round_down(slot->resource, slot->live.request + allowance);
    if (most <= slot->live.request)
        return slot->live;
    step = nearest_allowed(slot, most);
    return step.request <= most ? step : slot->live;
}

/* `spent` is what the containers before this one have added to the pod's requests. */
static void plan_slot(const Slot *slot, Amount spent, ContainerPlan *plan) {
    Resource r = slot->resource;
    const Goal *goal = &slot->container->goal[r];
    Filtered filtered = { .target = goal->request, .step = goal->request };

    if (!goal->known)
        return;
    if (!goal->exact) {
        filtered = filter_change(&slot->input->policy->of[r], r, slot->live.request, goal->request);
        if (filtered.held == HELD_BY_DEAD_BAND)
            reasons_add(slot->why, REASON_SMALL_CHANGE);
        if (filtered.held == HELD_BY_DIRECTION)
            reasons_add(slot->why, REASON_DECREASE_NOT_ALLOWED);
    }
    if (slot->class == CLASS_BEST_EFFORT) {
        reasons_add(slot->why, REASON_QOS_CLASS);
        return;
    }

    if (slot->container->keep[r]) {
        settle(slot, filtered.step, slot->live.request, slot->container->keep[r]);
        return;
    }
    if (slot->input->purpose == PURPOSE_REVERT || slot->input->purpose == PURPOSE_BOOST) {
        plan->target.of[r] = plan->step.of[r] =
            slot->input->purpose == PURPOSE_REVERT ? reverted(slot, goal->ratio) : boosted_in_place(slot);
        plan->boosted =
            slot->input->purpose == PURPOSE_BOOST && plan->step.of[r].request > slot->live.request;
        return;
    }

    Size step = nearest_allowed(slot, filtered.step);
    if (slot->input->take_what_fits)
        step = within_allowance(slot, step, MAX(room_on_node(slot->input, r) - spent, 0), REASON_NODE_FULL);
    plan->target.of[r] = nearest_allowed(slot, filtered.target);
    plan->step.of[r] = within_allowance(slot, step, slot->input->allowance[r] - spent, REASON_BUDGET);
    if (plan->step.of[r].request != step.request)
        plan->rest[r] = step.request;
}

/* Leaves one request just under its limit, so that a Burstable pod does not turn Guaranteed. */
static void stay_burstable(const PlanInput *input, Sizes *sizes, Plan *plan) {
    if (class_of(sizes, input->count) != CLASS_GUARANTEED)
        return;
    for (size_t i = 0; i < input->count; i++) {
        FOR_EACH_RESOURCE (r) {
            const Range *range = &input->namespace.container[r];
            Size live = input->containers[i].live.of[r];
            Size *size = &sizes[i].of[r];
            Amount under = round_down(r, size->limit - 1);

            if (live.request == live.limit && live.limit)
                continue;
            if (under < MAX(least_request(range, size->limit), 1) ||
                (under < live.request && size->limit == live.limit))
                *size = live;
            else
                size->request = under;
            reasons_add(&plan->containers[i].shaped_by[r], REASON_QOS_CLASS);
            return;
        }
    }
}

static Amount growth(const PlanContainer *container, const Sizes *step, Resource r) {
    return MAX(step->of[r].request - container->live.of[r].request, 0);
}

/* Plans container i on top of `steps`, which holds what was settled for those before it. */
static void plan_container(const PlanInput *input, Class class, size_t i, Sizes *steps, Plan *plan) {
    const PlanContainer *container = &input->containers[i];
    ContainerPlan *result = &plan->containers[i];

    result->target = result->step = container->live;
    FOR_EACH_RESOURCE (r) {
        Slot slot = { input, container, r, container->live.of[r], class, &result->shaped_by[r] };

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
        plan->cost[r] += growth(container, &steps[i], r);
}

static void conclude(const PlanInput *input, const Sizes *targets, const Sizes *steps, Plan *plan) {
    FOR_EACH_RESOURCE (r)
        plan->cost[r] = 0;
    for (size_t i = 0; i < input->count; i++) {
        ContainerPlan *result = &plan->containers[i];

        result->target = targets[i];
        result->step = steps[i];
        FOR_EACH_RESOURCE (r)
            plan->cost[r] += growth(&input->containers[i], &steps[i], r);
        if (!sizes_equal(&steps[i], &input->containers[i].live)) {
            result->reason = REASON_USAGE;
            plan->changes = true;
        } else if (!result->reason) {
            result->reason =
                reasons_main(result->shaped_by[RESOURCE_CPU] | result->shaped_by[RESOURCE_MEMORY]);
        }
    }
}

Plan *plan_pod(const PlanInput *input) {
    Plan *plan = g_malloc0(sizeof(Plan) + input->count * sizeof(ContainerPlan));
    g_autofree Sizes *targets = g_new(Sizes, input->count);
    g_autofree Sizes *steps = g_new(Sizes, input->count);

    plan->count = input->count;
    for (size_t i = 0; i < input->count; i++)
        steps[i] = input->containers[i].live;

    Class class = class_of(steps, input->count);
    for (size_t i = 0; i < input->count; i++) {
        plan_container(input, class, i, steps, plan);
        targets[i] = plan->containers[i].target;
    }
    if (class == CLASS_BURSTABLE) {
        stay_burstable(input, targets, plan);
        stay_burstable(input, steps, plan);
    }
    conclude(input, targets, steps, plan);
    return plan;
}

#include "lib/sizing/checks.h"

/* One resource of the pod, around the change of one container. */
typedef struct {
    const PlanInput *input;
    Resource resource;
    Size before, after;         /* of that container */
    Size live_total, new_total; /* of the pod */
} Change;

static Change change_of(const PlanInput *input, const Sizes *sizes, size_t index, Resource r) {
    Change change = { input, r, input->containers[index].live.of[r], sizes[index].of[r] };

    for (size_t i = 0; i < input->count; i++) {
        if (input->containers[i].runs_once)
            continue;
        change.live_total.request += input->containers[i].live.of[r].request;
        change.live_total.limit += input->containers[i].live.of[r].limit;
        change.new_total.request += sizes[i].of[r].request;
        change.new_total.limit += sizes[i].of[r].limit;
    }
    return change;
}

static bool changes(const Change *c) {
    return size_differs(c->before, c->after);
}

static bool grows(const Change *c) {
    return c->after.request > c->before.request;
}

static bool node_unreadable(const Change *c) {
    return grows(c) && !c->input->node.known;
}

static bool node_under_pressure(const Change *c) {
    return grows(c) && c->input->node.pressure[c->resource];
}

static bool node_too_small(const Change *c) {
    return grows(c) && c->new_total.request > c->input->node.allocatable[c->resource];
}

Amount room_on_node(const PlanInput *input, Resource resource) {
    Amount room = input->node.allocatable[resource] - input->node.taken[resource];

    for (size_t i = 0; i < input->count; i++)
        room -= input->containers[i].runs_once ? 0 : input->containers[i].live.of[resource].request;
    return room;
}

static bool node_full(const Change *c) {
    const NodeFacts *node = &c->input->node;

    return grows(c) && c->new_total.request > node->allocatable[c->resource] - node->taken[c->resource];
}

static bool quota_unreadable(const Change *c) {
    return grows(c) && !c->input->namespace.known;
}

static bool over_quota(const Change *c) {
    Size room = c->input->namespace.quota_room[c->resource];

    return (grows(c) && c->new_total.request - c->live_total.request > room.request) ||
           (c->after.limit > c->before.limit && c->new_total.limit - c->live_total.limit > room.limit);
}

Amount least_request(const Range *range, Amount limit) {
    int64_t ratio = range->max_ratio_milli;

    return MAX(range->min, ratio ? (Amount)(((__int128)limit * 1000 + ratio - 1) / ratio) : 0);
}

static bool outside_pod_range(const Change *c) {
    const Range *range = &c->input->namespace.pod[c->resource];
    Size total = c->new_total;

    return changes(c) && (total.request < least_request(range, total.limit) ||
                          (range->max && MAX(total.request, total.limit) > range->max));
}

static const struct {
    bool (*forbids)(const Change *change);
    Reason reason;
} checks[] = {
    { node_unreadable, REASON_NODE_UNREADABLE },   { node_under_pressure, REASON_NODE_PRESSURE },
    { node_too_small, REASON_NODE_TOO_SMALL },     { node_full, REASON_NODE_FULL },
    { quota_unreadable, REASON_QUOTA_UNREADABLE }, { over_quota, REASON_QUOTA },
    { outside_pod_range, REASON_POD_LIMIT_RANGE },
};

Reason check_change(const PlanInput *input, const Sizes *sizes, size_t index) {
    Change cpu = change_of(input, sizes, index, RESOURCE_CPU);
    Change memory = change_of(input, sizes, index, RESOURCE_MEMORY);

    if (input->purpose == PURPOSE_REVERT && !input->critical)
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (checks[i].forbids(&cpu) || checks[i].forbids(&memory))
            return checks[i].reason;
    return 0;
}

bool node_has_refused(const PlanInput *input, const Sizes *sizes, size_t index, Resource resource) {
    Change change = change_of(input, sizes, index, resource);
    Amount refused = input->refused[resource];

    if (input->purpose == PURPOSE_REVERT)
        return false;
    if (refused == REFUSED_ANY)
        return changes(&change);
    return refused && grows(&change) && change.new_total.request >= refused;
}

#include "tests/unit/harness.h"

#include "attune/sizing/planner.h"

/* Rows give CPU in millicores and memory in MiB, as request and limit. */
typedef struct {
    Size cpu, memory;
} Row;

typedef struct {
    const char *name;
    Row live, goal;
    Row step; /* all zero: as live */
    Reason reason;
    bool limits; /* the policy controls them */
    Amount usage, current;
    void (*given)(Policy *policy, PlanInput *input, PlanContainer *containers);
} Case;

#define GIVEN(name)                                                                                          \
    static void name(G_GNUC_UNUSED Policy *policy, G_GNUC_UNUSED PlanInput *input,                           \
                     G_GNUC_UNUSED PlanContainer *containers)

GIVEN(old_kubernetes) {
    input->can_lower_memory_limit = false;
}
GIVEN(no_margin) {
    policy->usage_margin_percent = 0;
}
GIVEN(half_steps) {
    policy->of[RESOURCE_CPU].max_increase_percent = policy->of[RESOURCE_CPU].max_decrease_percent = 50;
}
GIVEN(no_decreases) {
    policy->of[RESOURCE_MEMORY].allow_decrease = false;
}
GIVEN(unmeasurable) {
    containers[0].unmeasured = REASON_NOT_MEASURABLE;
}
GIVEN(cpu_range) {
    input->namespace.container[RESOURCE_CPU] = (Range){ 150, 400 };
}
GIVEN(cpu_ratio_4) {
    input->namespace.container[RESOURCE_CPU].max_ratio_milli = 4000;
}
GIVEN(pod_range) {
    input->namespace.pod[RESOURCE_CPU].max = 250;
}
GIVEN(nothing_readable) {
    input->node.known = input->namespace.known = false;
}
GIVEN(quotas_unreadable) {
    input->namespace.known = false;
}
GIVEN(memory_pressure) {
    input->node.pressure[RESOURCE_MEMORY] = true;
}
GIVEN(busy_node) {
    input->node.taken[RESOURCE_CPU] = 7750;
}
GIVEN(quota_room_100) {
    input->namespace.quota_room[RESOURCE_CPU] = (Size){ 100, 100 };
}
GIVEN(allowance_100) {
    input->allowance[RESOURCE_CPU] = 100;
}
GIVEN(allowance_0) {
    input->allowance[RESOURCE_CPU] = 0;
}
GIVEN(memory_refused) {
    input->refused[RESOURCE_MEMORY] = REFUSED_ANY;
}
GIVEN(cpu_refused_at_600) {
    input->refused[RESOURCE_CPU] = 600;
}
GIVEN(unsized_init_container) {
    containers[input->count++] = (PlanContainer){ .name = "init", .runs_once = true };
}

/* clang-format off */
static const Case cases[] = {
    { "a request follows its goal", { { 200 } }, { { 300 } }, { { 300 } }, REASON_USAGE },
    { "a request at its goal stays", { { 300 } }, { { 300 } }, .reason = REASON_AT_TARGET },
    { "a small change is not made", { { 250 } }, { { 240 } }, .reason = REASON_SMALL_CHANGE },
    { "step caps measure from the live size", { { 1000 } }, { { 100 } }, { { 500 } }, REASON_USAGE,
      .given = half_steps },
    { "a controlled limit follows the step", { { 200, 400 } }, { { 1000, 2000 } }, { { 300, 600 } },
      REASON_USAGE, true, .given = half_steps },
    { "no limit is invented", { { 200 } }, { { 300, 600 } }, { { 300 } }, REASON_USAGE, true },
    { "a leftover limit caps the request", { { 100, 200 }, { 64 } }, { { 500 } }, { { 200, 200 }, { 64 } },
      REASON_USAGE },
    { "a request at a leftover limit stays", { { 200, 200 }, { 64 } }, { { 500 } },
      .reason = REASON_CAPPED_AT_LIMIT },
    { "neither request nor limit falls without allowDecrease", { .memory = { 512, 2048 } },
      { .memory = { 256, 512 } }, .reason = REASON_DECREASE_NOT_ALLOWED, true, .given = no_decreases },

    { "before 1.34 the memory limit stays", { .memory = { 512, 1024 } }, { .memory = { 384, 768 } },
      { .memory = { 384, 1024 } }, REASON_USAGE, true, .given = old_kubernetes },
    { "and a Guaranteed pod's request with it", { { 500, 500 }, { 1024, 1024 } }, { { 300, 300 }, { 768, 768 } },
      { { 300, 300 }, { 1024, 1024 } }, REASON_USAGE, true, .given = old_kubernetes },
    { "a memory limit stays above usage", { .memory = { 512, 1024 } }, { .memory = { 256, 512 } },
      { .memory = { 256, 550 } }, REASON_USAGE, true, 500 },
    { "a Guaranteed request rises to that floor", { { 500, 500 }, { 1024, 1024 } }, { .memory = { 512, 512 } },
      { { 500, 500 }, { 550, 550 } }, REASON_USAGE, true, 500 },
    { "the floor never raises a limit", { .memory = { 200, 520 } }, { .memory = { 200, 400 } },
      .reason = REASON_USAGE_FLOOR, true, 500 },
    { "with no margin the floor is still above usage", { .memory = { 256, 1024 } }, { .memory = { 256, 400 } },
      { .memory = { 256, 501 } }, REASON_USAGE, true, 500, .given = no_margin },
    { "page cache holds the limit while the rest lands", { { 500 }, { 1024, 2048 } }, { { 200 }, { 256, 512 } },
      { { 200 }, { 256, 2048 } }, REASON_USAGE, true, 300, 1800 },

    { "Guaranteed cannot shrink without its limit", { { 500, 500 }, { 64, 64 } }, { { 300 } },
      .reason = REASON_QOS_CLASS },
    { "Burstable stops short of Guaranteed", { { 100, 200 }, { 64, 64 } }, { { 500 } },
      { { 199, 200 }, { 64, 64 } }, REASON_USAGE },
    { "and stays there", { { 199, 200 }, { 64, 64 } }, { { 500 } }, .reason = REASON_QOS_CLASS },
    { "an init container counts towards the class", { { 100, 200 }, { 64, 64 } }, { { 500 } },
      { { 200, 200 }, { 64, 64 } }, REASON_USAGE, .given = unsized_init_container },
    { "BestEffort gains nothing", { { 0 } }, { { 300 } }, .reason = REASON_QOS_CLASS },

    { "an unmeasurable container is not lowered", { { 500, 1000 } }, { { 100, 200 } },
      .reason = REASON_NOT_MEASURABLE, true, .given = unmeasurable },
    { "but may be raised", { { 100 } }, { { 500 } }, { { 500 } }, REASON_USAGE, .given = unmeasurable },

    { "a LimitRange's minimum is the nearest size", { { 300 } }, { { 50 } }, { { 150 } }, REASON_USAGE,
      .given = cpu_range },
    { "its maximum holds the limit too", { { 150, 300 } }, { { 300, 600 } }, { { 300, 400 } }, REASON_USAGE, true,
      .given = cpu_range },
    { "its ratio holds the request up", { { 500, 1000 } }, { { 100 } }, { { 250, 1000 } }, REASON_USAGE,
      .given = cpu_ratio_4 },
    { "a controlled limit gives way to that ratio", { { 100, 400 } }, { { 200, 1600 } }, { { 200, 800 } },
      REASON_USAGE, true, .given = cpu_ratio_4 },
    { "a Guaranteed pod ignores a wider template ratio", { { 100, 100 }, { 64, 64 } }, { { 200, 400 } },
      { { 200, 200 }, { 64, 64 } }, REASON_USAGE, true },
    { "a range on the pod stops the change", { { 200 } }, { { 300 } }, .reason = REASON_POD_LIMIT_RANGE,
      .given = pod_range },
    { "an unreadable node stops increases", { { 200 } }, { { 300 } }, .reason = REASON_NODE_UNREADABLE,
      .given = nothing_readable },
    { "unreadable quotas stop increases", { { 200 } }, { { 300 } }, .reason = REASON_QUOTA_UNREADABLE,
      .given = quotas_unreadable },
    { "neither stops decreases", { { 200 } }, { { 100 } }, { { 100 } }, REASON_USAGE, .given = nothing_readable },
    { "memory pressure stops more memory", { .memory = { 256 } }, { .memory = { 320 } },
      .reason = REASON_NODE_PRESSURE, .given = memory_pressure },
    { "but not more CPU", { { 200 } }, { { 300 } }, { { 300 } }, REASON_USAGE, .given = memory_pressure },
    { "a pod cannot outgrow its node", { { 200 } }, { { 9000 } }, .reason = REASON_NODE_TOO_SMALL },
    { "nor the room beside its neighbours", { { 200 } }, { { 300 } }, .reason = REASON_NODE_FULL,
      .given = busy_node },
    { "a quota stops growth beyond its room", { { 200 } }, { { 500 } }, .reason = REASON_QUOTA,
      .given = quota_room_100 },
    { "and allows growth within it", { { 450 } }, { { 500 } }, { { 500 } }, REASON_USAGE, .given = quota_room_100 },
    { "a quota on limits counts too", { { 200, 800 } }, { { 300, 1200 } }, .reason = REASON_QUOTA, true,
      .given = quota_room_100 },

    { "an increase larger than the rate goes in steps", { { 200 } }, { { 900 } }, { { 300 } }, REASON_USAGE,
      .given = allowance_100 },
    { "a rate of zero forbids it", { { 200 } }, { { 900 } }, .reason = REASON_BUDGET, .given = allowance_0 },
    { "but not the other resource's decrease", { { 200 }, { 512 } }, { { 900 }, { 256 } }, { { 200 }, { 256 } },
      REASON_USAGE, .given = allowance_0 },
    { "a refused resource does not hold the other", { { 200 }, { 512 } }, { { 300 }, { 256 } },
      { { 300 }, { 512 } }, REASON_USAGE, .given = memory_refused },
    { "a refused size is not tried again", { { 200 } }, { { 600 } }, .reason = REASON_INFEASIBLE,
      .given = cpu_refused_at_600 },
    { "but a smaller one is", { { 200 } }, { { 500 } }, { { 500 } }, REASON_USAGE, .given = cpu_refused_at_600 },
};
/* clang-format on */

static Sizes sizes_of(Row row) {
    return (Sizes){ { row.cpu, { row.memory.request * MIB, row.memory.limit * MIB } } };
}

static void check(void **state) {
    const Case *c = *state;
    Policy policy = { .usage_margin_percent = 10 };
    PlanContainer containers[2] = {
        { "app", .live = sizes_of(c->live), .memory_usage = c->usage * MIB,
          .memory_in_use = c->current * MIB },
    };
    PlanInput input = { &policy, containers,        1,
                        true,    { .known = true }, { true, .allocatable = { 8000, 32 * GIB } } };

    FOR_EACH_RESOURCE (r) {
        Size goal = sizes_of(c->goal).of[r];

        policy.of[r] = (ResourcePolicy){ .max_allowed = AMOUNT_UNLIMITED,
                                         .controls_limit = c->limits,
                                         .allow_decrease = true,
                                         .max_increase_percent = 10000,
                                         .max_decrease_percent = 100 };
        containers[0].goal[r] = (Goal){ .known = goal.request > 0, .request = goal.request, .ratio = goal };
        input.namespace.quota_room[r] = (Size){ INT64_MAX, INT64_MAX };
        input.allowance[r] = INT64_MAX;
    }
    if (c->given)
        c->given(&policy, &input, containers);

    g_autofree Plan *plan = plan_pod(&input);
    Sizes want = sizes_of(c->reason == REASON_USAGE ? c->step : c->live);
    assert_string_equal(reason_info(plan->containers[0].reason)->name, reason_info(c->reason)->name);
    assert_int_equal(plan->changes, c->reason == REASON_USAGE);
    FOR_EACH_RESOURCE (r) {
        assert_int_equal(plan->containers[0].step.of[r].request, want.of[r].request);
        assert_int_equal(plan->containers[0].step.of[r].limit, want.of[r].limit);
        assert_int_equal(plan->cost[r], MAX(want.of[r].request - containers[0].live.of[r].request, 0));
    }

    containers[0].live = plan->containers[0].target;
    g_autofree Plan *from_target = plan_pod(&input);
    assert_false(from_target->changes);
}

static void every_reason_has_a_name_and_a_sentence(G_GNUC_UNUSED void **state) {
    for (Reason reason = 0; reason < REASON_COUNT; reason++) {
        assert_non_null(reason_info(reason)->name);
        assert_non_null(reason_info(reason)->sentence);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = { cmocka_unit_test(every_reason_has_a_name_and_a_sentence) };

    return RUN_ROWS(cases, check) + cmocka_run_group_tests(tests, NULL, NULL);
}

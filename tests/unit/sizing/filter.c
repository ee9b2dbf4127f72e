#include "tests/unit/harness.h"

#include "attune/sizing/filter.h"

#define CPU RESOURCE_CPU
#define MEMORY RESOURCE_MEMORY
#define NONE AMOUNT_UNLIMITED

typedef struct {
    Amount min, max;
    bool decrease;
    int cap;
} Rules;

static ResourcePolicy policy_of(Rules rules) {
    return (ResourcePolicy){
        .min_allowed = rules.min,
        .max_allowed = rules.max,
        .allow_decrease = rules.decrease,
        .max_increase_percent = rules.cap,
        .max_decrease_percent = rules.cap,
    };
}

typedef struct {
    const char *name;
    Resource resource;
    Rules rules;
    Amount current, wanted, target, step;
    HeldBy held;
} ChangeCase;

/* clang-format off */
static const ChangeCase changes[] = {
    { "just under 10% is not worth it",
      CPU, { 1, NONE, true, 50 }, 1000, 1099, 1000, 1000, HELD_BY_DEAD_BAND },
    { "exactly 10% is",
      CPU, { 1, NONE, true, 50 }, 1000, 900, 900, 900, HELD_BY_NOTHING },
    { "the right size already",
      CPU, { 1, NONE, true, 50 }, 1000, 1000, 1000, 1000, HELD_BY_NOTHING },
    { "exactly the cap passes",
      CPU, { 1, NONE, true, 50 }, 1000, 1500, 1500, 1500, HELD_BY_NOTHING },
    { "the cap shortens only the step",
      CPU, { 1, NONE, true, 50 }, 333, 10, 10, 167, HELD_BY_STEP_CAP },
    { "no request yet means no band and no cap",
      CPU, { 1, NONE, false, 50 }, 0, 9000, 9000, 9000, HELD_BY_NOTHING },
    { "a decrease may be forbidden",
      CPU, { 1, NONE, false, 50 }, 1000, 100, 1000, 1000, HELD_BY_DIRECTION },
    { "the maximum beats the cap",
      CPU, { 1, 200, true, 50 }, 1000, 100, 100, 200, HELD_BY_MAX_ALLOWED },
    { "the maximum beats the direction",
      CPU, { 1, 800, false, 50 }, 1000, 100, 800, 800, HELD_BY_MAX_ALLOWED },
    { "the minimum beats the dead band",
      CPU, { 105, NONE, true, 50 }, 100, 100, 105, 105, HELD_BY_MIN_ALLOWED },
    { "a request never becomes absent",
      CPU, { 0, NONE, true, 100 }, 100, 0, 1, 1, HELD_BY_MIN_ALLOWED },
    { "memory is rounded up",
      MEMORY, { 1, NONE, true, 30 }, 256 * MIB, 500 * MIB + 1, 501 * MIB, 333 * MIB, HELD_BY_STEP_CAP },
    { "rounding stops short of the maximum",
      MEMORY, { 1, 100000000, true, 100 }, 64 * MIB, GIB, 95 * MIB, 95 * MIB, HELD_BY_MAX_ALLOWED },
    { "bounds with no whole MiB between them",
      MEMORY, { 100000000, 100000000, true, 100 }, 0, GIB, 100000000, 100000000, HELD_BY_MAX_ALLOWED },
    { "an unchanged request is not rounded",
      MEMORY, { 1, NONE, false, 30 }, 100000000, MIB, 100000000, 100000000, HELD_BY_DIRECTION },
    { "rounding never turns a decrease into an increase",
      MEMORY, { 1, NONE, true, 30 }, 5200000, 4300000, 5200000, 5200000, HELD_BY_NOTHING },
};
/* clang-format on */

static void check_change(void **state) {
    const ChangeCase *c = *state;
    ResourcePolicy policy = policy_of(c->rules);
    Filtered got = filter_change(&policy, c->resource, c->current, c->wanted);

    assert_int_equal(got.target, c->target);
    assert_int_equal(got.step, c->step);
    assert_int_equal(got.held, c->held);
}

static void each_direction_has_its_own_cap(G_GNUC_UNUSED void **state) {
    ResourcePolicy policy = policy_of((Rules){ 1, NONE, true, 80 });

    policy.max_decrease_percent = 20;
    assert_int_equal(filter_change(&policy, CPU, 1000, 5000).step, 1800);
    assert_int_equal(filter_change(&policy, CPU, 1000, 1).step, 800);
}

/* Small amounts, where rounding, bounds and the dead band get in each other's way most. */
static void the_target_is_in_bounds_and_a_fixed_point(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < 300000; i++) {
        Resource resource = i % 2;
        Amount unit = resource == CPU ? 1 : MIB / 16;
        Amount min = g_rand_int_range(random, 1, 100) * unit;
        Amount max = g_rand_boolean(random) ? NONE : min + g_rand_int_range(random, 0, 200) * unit;
        ResourcePolicy policy =
            policy_of((Rules){ min, max, g_rand_boolean(random), g_rand_int_range(random, 1, 101) });
        Amount current = g_rand_int_range(random, 0, 400) * unit;
        Amount wanted = g_rand_int_range(random, 0, 400) * unit;

        Filtered first = filter_change(&policy, resource, current, wanted);
        Filtered again = filter_change(&policy, resource, first.target, wanted);

        assert_in_range(first.target, min, max == NONE ? INT64_MAX : max);
        assert_in_range(first.step, min, max == NONE ? INT64_MAX : max);
        assert_in_range(first.step, MIN(current, first.target), MAX(current, first.target));
        assert_int_equal(again.target, first.target);
        assert_int_equal(again.step, first.target);
    }
}

typedef struct {
    const char *name;
    Resource resource;
    Size template;
    Amount request, limit;
} LimitCase;

static const LimitCase limits[] = {
    { "keeps the ratio", CPU, { 500, 1000 }, 360, 720 },
    { "CPU is truncated", CPU, { 300, 1000 }, 200, 666 },
    { "no limit is invented", CPU, { 500, 0 }, 360, 0 },
    { "no request gives no ratio", CPU, { 0, 1000 }, 360, 0 },
    { "never below the request", CPU, { 500, 100 }, 360, 360 },
    { "memory is rounded up", MEMORY, { 300 * MIB, 1000 * MIB }, 200 * MIB, 667 * MIB },
    { "equal values stay equal", MEMORY, { GIB, GIB }, 100000000, 100000000 },
    { "the template's request keeps its limit", MEMORY, { 100000000, 200000000 }, 100000000, 200000000 },
    { "large values do not overflow", MEMORY, { 512 * GIB, 1024 * GIB }, 600 * GIB, 1200 * GIB },
};

static void check_limit(void **state) {
    const LimitCase *c = *state;

    assert_int_equal(limit_for_request(c->resource, c->template, c->request), c->limit);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_direction_has_its_own_cap),
        cmocka_unit_test(the_target_is_in_bounds_and_a_fixed_point),
    };

    return RUN_ROWS(changes, check_change) + RUN_ROWS(limits, check_limit) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

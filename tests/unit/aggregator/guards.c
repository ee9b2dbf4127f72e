#include "tests/unit/harness.h"

#include "aggregator/guard/breaker.h"
#include "aggregator/guard/pace.h"

typedef struct {
    const char *name;
    int fine, reverted;
    bool trips;
} BreakerCase;

static const BreakerCase breaker_cases[] = {
    { "nine observations are too few", 0, 9, false },
    { "two of ten are a fifth, and no more", 8, 2, false },
    { "three of ten are more", 7, 3, true },
    { "ten of the last fifty are a fifth", 500, 10, false },
    { "older successes do not excuse the eleventh", 500, 11, true },
};

static void check_breaker(void **state) {
    const BreakerCase *c = *state;
    Breaker breaker = { 0 };
    WallTime now = { USEC_PER_DAY };

    for (int i = 0; i < c->fine + c->reverted; i++)
        breaker_observe(&breaker, i >= c->fine, now);
    assert_int_equal(breaker_is_open(&breaker, wall_add(now, MINUTES(59))), c->trips);
    assert_false(breaker_is_open(&breaker, wall_add(now, HOURS(1))));
}

static MonoTime at(int64_t seconds) {
    return (MonoTime){ seconds * USEC_PER_SEC };
}

static void turns_go_to_increases_and_then_to_the_largest_saving(G_GNUC_UNUSED void **state) {
    g_autoptr(Pace) pace = pace_new(60, at(0));

    assert_int_equal(pace_ask(pace, "little", 10, at(0)).usec, USEC_PER_SEC);
    pace_ask(pace, "much", 900, at(0));
    pace_ask(pace, "grows", RANK_INCREASE, at(0));

    assert_int_equal(pace_ask(pace, "little", 10, at(1)).usec, 2 * USEC_PER_SEC);
    assert_int_equal(pace_ask(pace, "much", 900, at(1)).usec, USEC_PER_SEC);
    assert_int_equal(pace_ask(pace, "grows", RANK_INCREASE, at(1)).usec, 0);
    assert_int_equal(pace_ask(pace, "much", 900, at(2)).usec, 0);
    assert_int_equal(pace_ask(pace, "little", 10, at(3)).usec, 0);
}

static void a_revert_takes_the_turn_that_others_wait_for(G_GNUC_UNUSED void **state) {
    g_autoptr(Pace) pace = pace_new(60, at(0));

    pace_ask(pace, "grows", RANK_INCREASE, at(0));
    pace_jump_queue(pace, at(1));
    assert_int_equal(pace_ask(pace, "grows", RANK_INCREASE, at(1)).usec, USEC_PER_SEC);
}

static void a_waiter_that_never_returns_loses_its_place(G_GNUC_UNUSED void **state) {
    g_autoptr(Pace) pace = pace_new(1, at(0));

    pace_ask(pace, "gone", RANK_INCREASE, at(0));
    assert_true(pace_ask(pace, "other", 1, at(60)).usec > 0);
    assert_int_equal(pace_ask(pace, "other", 1, at(63)).usec, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(turns_go_to_increases_and_then_to_the_largest_saving),
        cmocka_unit_test(a_revert_takes_the_turn_that_others_wait_for),
        cmocka_unit_test(a_waiter_that_never_returns_loses_its_place),
    };

    return RUN_ROWS(breaker_cases, check_breaker) + cmocka_run_group_tests(tests, NULL, NULL);
}

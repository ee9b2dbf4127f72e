#include "tests/unit/harness.h"

#include "attune/sizing/budget.h"

static MonoTime at(int64_t seconds) {
    return (MonoTime){ seconds * USEC_PER_SEC };
}

static void a_spent_bucket_refills_over_a_minute(G_GNUC_UNUSED void **state) {
    Budget budget = budget_full(300, at(0));

    budget_spend(&budget, 300);
    assert_int_equal(budget_available(&budget, at(30)), 150);
    assert_int_equal(budget_wait(&budget, 300, at(30)).usec, 30 * USEC_PER_SEC);
    assert_int_equal(budget_available(&budget, at(60)), 300);
    assert_int_equal(budget_available(&budget, at(3600)), 300);
}

typedef struct {
    const char *name;
    int64_t rate, piece;
    Duration every;
} GrantCase;

static const GrantCase grants[] = {
    { "asked every 10 s", 600, 100, { 10 * USEC_PER_SEC } },
    { "asked every minute", 600, 100, { USEC_PER_MINUTE } },
    { "asked every second, with a remainder each time", 100, 1, { USEC_PER_SEC } },
    { "asked every millisecond for bytes", GIB, MIB, { USEC_PER_MSEC } },
};

static void five_minutes_grant_five_times_the_rate(void **state) {
    const GrantCase *c = *state;
    Budget budget = budget_empty(c->rate, at(0));
    int64_t granted = 0;

    for (MonoTime now = at(0); now.usec <= at(300).usec; now = mono_add(now, c->every))
        for (; budget_available(&budget, now) >= c->piece; granted += c->piece)
            budget_spend(&budget, c->piece);
    assert_int_equal(granted, 5 * c->rate);
}

static void the_wait_ends_exactly_at_the_refill(G_GNUC_UNUSED void **state) {
    Budget budget = budget_empty(7, at(0));
    MonoTime due = mono_add(at(1), budget_wait(&budget, 3, at(1)));

    assert_int_equal(budget_available(&budget, (MonoTime){ due.usec - 1 }), 2);
    assert_int_equal(budget_available(&budget, due), 3);
}

static void a_new_rate_refills_nothing(G_GNUC_UNUSED void **state) {
    Budget budget = budget_full(300, at(0));

    budget_spend(&budget, 200);
    budget_set_rate(&budget, 1000, at(0));
    assert_int_equal(budget_available(&budget, at(0)), 100);
    budget_set_rate(&budget, 0, at(0));
    assert_int_equal(budget_available(&budget, at(600)), 0);
    budget_set_rate(&budget, BUDGET_UNLIMITED, at(600));
    assert_int_equal(budget_available(&budget, at(600)), INT64_MAX);
    budget_set_rate(&budget, 50, at(600));
    assert_int_equal(budget_available(&budget, at(600)), 50);
}

static void refunds_stop_at_the_capacity(G_GNUC_UNUSED void **state) {
    Budget budget = budget_full(300, at(0));

    budget_spend(&budget, 100);
    budget_refund(&budget, 250);
    assert_int_equal(budget_available(&budget, at(0)), 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spent_bucket_refills_over_a_minute),
        cmocka_unit_test(the_wait_ends_exactly_at_the_refill),
        cmocka_unit_test(a_new_rate_refills_nothing),
        cmocka_unit_test(refunds_stop_at_the_capacity),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) +
           RUN_ROWS(grants, five_minutes_grant_five_times_the_rate);
}

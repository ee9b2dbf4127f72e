#include "tests/unit/harness.h"

#include "aggregator/policy/pods/verdict.h"

#define RESIZED_AT (1000 * USEC_PER_SEC)
/* clang-format off */
#define KILLED(seconds)                                                                                      \
    {                                                                                                        \
        true, true, 137, {                                                                                   \
            RESIZED_AT + (seconds) * USEC_PER_SEC                                                            \
        }                                                                                                    \
    }
/* clang-format on */

static const Sizes before = { { { 500, 1000 }, { 512 * MIB, 512 * MIB } } };
static const Sizes smaller = { { { 300, 600 }, { 256 * MIB, 256 * MIB } } };
static const Sizes larger = { { { 800, 1600 }, { GIB, GIB } } };
static const Sizes less_cpu_more_memory = { { { 300, 600 }, { GIB, GIB } } };
static const Sizes same_cpu_more_memory = { { { 500, 1000 }, { GIB, GIB } } };

typedef struct {
    const char *name;
    const Sizes *now;
    const char *verdict;
    const Sizes *goal;
    Container container;
    Observation observation;
    bool unready;
} Case;

static const Case cases[] = {
    { "a healthy container is left", &smaller, .observation = { true, 100, 10 } },
    { "an OOM kill reverts a decrease", &smaller, "oomkill", &before, { .last_termination = KILLED(5) } },
    { "so does one that it is still down from", &smaller, "oomkill", &before, { .termination = KILLED(5) } },
    { "the node's clock may lag a little", &smaller, "oomkill", &before, { .termination = KILLED(-1) } },
    { "an earlier kill is not ours", &smaller, .container = { .last_termination = KILLED(-60) } },
    { "an OOM kill never takes memory down",
      &less_cpu_more_memory,
      "oomkill",
      &same_cpu_more_memory,
      { .termination = KILLED(5) } },
    { "nor do the restarts that it causes", &larger,
      .container = { .last_termination = KILLED(5), .restart_count = 9 }, .observation = { true },
      .unready = true },
    { "one restart is let pass", &smaller, .container = { .restart_count = 4 } },
    { "two are not", &larger, "restart", &before, { .restart_count = 5 } },
    { "throttling waits for the period's end", &smaller, .observation = { false, 100, 90 } },
    { "and then reverts a lower limit", &smaller, "throttle", &before, .observation = { true, 100, 51 } },
    { "half is not yet too much", &smaller, .observation = { true, 100, 50 } },
    { "a higher limit is not to blame", &larger, .observation = { true, 100, 90 } },
    { "unreadiness waits for the period's end", &smaller, .unready = true },
    { "and then reverts", &larger, "notready", &before, .observation = { true }, .unready = true },
};

static void check(void **state) {
    const Case *c = *state;
    RecordedContainer recorded = { .watched = { RESIZED_AT }, .safe = before, .restarts = 3 };
    Container container = c->container;

    container.spec = *c->now;
    const char *verdict = verdict_on(&(Pod){ .ready = !c->unready }, &container, &recorded, c->observation);
    assert_string_equal(verdict ? verdict : "none", c->verdict ? c->verdict : "none");
    if (verdict) {
        Sizes goal = revert_goal(&container, &recorded, verdict);

        assert_memory_equal(&goal, c->goal, sizeof goal);
    }
}

int main(void) {
    return RUN_ROWS(cases, check);
}

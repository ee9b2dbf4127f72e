#include "agent/brake.h"
#include "tests/unit/harness.h"

#define END(name) WIRE__HOLD__END__##name

typedef struct {
    const char *name;
    uint64_t limit_mib;
    unsigned cpus;
    uint64_t gap_mib;
    uint64_t page_kib; /* 4 unless given */
} GapCase;

static const GapCase gaps[] = {
    { "a small limit", 128, 2, 23 },
    { "a larger one needs a smaller share", 1024, 2, 82 },
    { "more CPUs need more", 1024, 32, 189 },
    { "and so do larger pages", 1024, 2, 214, .page_kib = 64 },
    { "never over a quarter", 128, 64, 32 },
    { "never within the overage that costs no sleep", 65536, 2, 2048 },
};

static void check_gap(void **state) {
    const GapCase *c = *state;
    BrakeRules rules = { c->cpus, MAX(c->page_kib, 4) * KIB };

    assert_int_equal(brake_gap(c->limit_mib * MIB, &rules) / MIB, c->gap_mib);
}

/* Sizes are in MiB. Under a limit of 1024 the brake normally stands at 941. */
typedef struct {
    int second;
    uint64_t limit, needed, cache, usual;
    uint64_t level; /* expected, like the next two */
    bool held;
    Wire__Hold__End end;
    bool forbidden;
} Step;

typedef struct {
    const char *name;
    Step steps[6];
} Story;

/* clang-format off */
#define ARMED { 0, 1024, 100, 0, 100, 941 }
#define HELD { 1, 1024, 945, 0, 100, 941, true }

static const Story stories[] = {
    { "a raise ends a hold and moves the brake", { ARMED, HELD, { 3, 2048, 950, 0, 100, 1918, false, END(RAISED) } } },
    { "a token raise does not", { ARMED, HELD, { 3, 1025, 950, 0, 100, 941, true } } },
    { "cache at the brake is no hold", { ARMED, { 1, 1024, 300, 645, 100, 941 } } },
    { "memory is given back", { ARMED, HELD, { 2, 1024, 500, 0, 100, 941, false, END(EASED) } } },
    { "a hold times out, and only a new episode is held",
      { ARMED, HELD, { 10, 1024, 960, 0, 100, 941, true }, { 11, 1024, 960, 0, 100, 0, false, END(TIMED_OUT) },
        { 40, 1024, 945, 0, 945, 0 }, { 50, 1024, 500, 0, 500, 941 } } },
    { "a late raise is a new episode",
      { ARMED, HELD, { 11, 1024, 960, 0, 100, 0, false, END(TIMED_OUT) }, { 12, 2048, 960, 0, 100, 1918 } } },
    { "a permit that comes back does not start the clock again",
      { ARMED, HELD, { 2, 1024, 945, 0, 100, 0, false, END(DISARMED), true }, { 3, 1024, 945, 0, 100, 0 } } },
    { "no permit, no brake", { ARMED, { 1, 1024, 100, 0, 100, 0, .forbidden = true }, ARMED } },
    { "it is armed above what is in use", { { 0, 1024, 964, 0, 100, 984 }, { 1, 1024, 964, 0, 100, 984 } } },
    { "and comes down when it can", { { 0, 1024, 964, 0, 964, 984 }, { 1, 1024, 100, 0, 100, 941 } } },
    { "it makes way for slow growth", { ARMED, { 60, 1024, 925, 0, 925, 958 } } },
    { "too close to the limit there is none", { { 0, 1024, 1000, 0, 1000, 0 } } },
    { "it follows a lower limit", { ARMED, { 1, 512, 100, 0, 100, 458 } } },
    { "and goes with the limit", { ARMED, { 1, 0, 100, 0, 100, 0, .forbidden = true }, ARMED } },
};
/* clang-format on */

static void check_story(void **state) {
    const Story *story = *state;
    BrakeRules rules = { 2, 4 * KIB, SECONDS(10) };
    Brake brake = { 0 };

    for (const Step *s = story->steps; s < story->steps + G_N_ELEMENTS(story->steps) && s->needed; s++) {
        BrakeInput input = {
            .at = { s->second * USEC_PER_SEC },
            .allowed = !s->forbidden,
            .limit_bytes = s->limit * MIB,
            .current_bytes = (s->needed + s->cache) * MIB,
            .needed_bytes = s->needed * MIB,
            .usual_bytes = s->usual * MIB,
        };
        Release release = brake_update(&brake, &rules, &input);

        assert_int_equal(brake.level_bytes / MIB, s->level);
        assert_int_equal(brake.held, s->held);
        assert_int_equal(release.end, s->end);
        assert_int_equal(release.held.usec, s->end ? (s->second - 1) * USEC_PER_SEC : 0);
    }
}

int main(void) {
    return RUN_ROWS(gaps, check_gap) + RUN_ROWS(stories, check_story);
}

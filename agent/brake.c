#include "agent/brake.h"

#include <math.h>

/* The kernel makes a task sleep for 64 s x (overage / memory.high)^2 for each batch that it charges. */
#define PENALTY_SECONDS 64.0
#define CHARGE_BATCH_PAGES 64
#define SECONDS_TO_HOLD 10.0
/* Sleeping tasks need no CPU, so even a small node can have several. */
#define MIN_TASKS 4u
/* What a task takes before its first sleep: a batch, or now and then a huge page. */
#define LEAST_HEAD_START_BYTES ((uint64_t)MIB)

/* The largest page size, so that the kernel keeps a level as it is written. */
#define LEVEL_UNIT (64 * (uint64_t)KIB)

/* Summing the penalty, n tasks cross a gap g in 64 s x g^3 / (3 x n x batch x high^2). The lower bound is
 * there because an overage of under 1.25 % costs no sleep at all. */
uint64_t brake_gap(uint64_t limit_bytes, const BrakeRules *rules) {
    unsigned tasks = MAX(rules->cpus, MIN_TASKS);
    uint64_t batch = CHARGE_BATCH_PAGES * rules->page_bytes;
    double limit = (double)limit_bytes;
    double crossed = cbrt(3 * tasks * (double)batch * limit * limit * SECONDS_TO_HOLD / PENALTY_SECONDS);
    uint64_t gap = (uint64_t)crossed + tasks * MAX(batch, LEAST_HEAD_START_BYTES);

    return CLAMP(gap, limit_bytes / 32, limit_bytes / 4);
}

/* A container that lives inside the gap keeps a third of the room that it has left. The level is never a
 * round number, which tells it from one that a person chose. */
static uint64_t level_above(uint64_t in_use, uint64_t limit, uint64_t gap) {
    uint64_t lifted = in_use < limit ? in_use + (limit - in_use) / 3 : limit;

    return (MAX(limit - gap, lifted) / LEVEL_UNIT | 1) * LEVEL_UNIT;
}

/* Differences smaller than this are noise. */
static uint64_t slack(const Brake *brake) {
    return (brake->limit_bytes - brake->level_bytes) / 8;
}

bool brake_bites(const Brake *brake, uint64_t current_bytes, uint64_t needed_bytes) {
    if (brake->held)
        return needed_bytes + 2 * slack(brake) >= brake->level_bytes;
    return brake->level_bytes && current_bytes >= brake->level_bytes &&
           needed_bytes + slack(brake) >= brake->level_bytes;
}

/* What the pod leaves of a limit wavers a little. */
static bool is_well_above(uint64_t limit, uint64_t other, uint64_t gap) {
    return limit >= other + gap / 4;
}

static Wire__Hold__End end_of_hold(const Brake *brake, const BrakeRules *rules, const BrakeInput *input,
                                   uint64_t gap) {
    if (is_well_above(input->limit_bytes, brake->limit_bytes, gap))
        return WIRE__HOLD__END__RAISED;
    if (!brake_bites(brake, input->current_bytes, input->needed_bytes))
        return WIRE__HOLD__END__EASED;
    if (!input->allowed)
        return WIRE__HOLD__END__DISARMED;
    if (mono_between(brake->held_since, input->at).usec >= rules->timeout.usec)
        return WIRE__HOLD__END__TIMED_OUT;
    return WIRE__HOLD__END__END_UNSPECIFIED;
}

static void let_go(Brake *brake, Wire__Hold__End end) {
    brake->held = false;
    if (end == WIRE__HOLD__END__DISARMED || end == WIRE__HOLD__END__TIMED_OUT) {
        brake->spent_above_bytes = brake->level_bytes - 2 * slack(brake);
        brake->level_bytes = 0;
    }
}

/* It follows usual use upwards, so only a burst meets it, and comes down no further than present use allows.
 */
static uint64_t next_level(const Brake *brake, const BrakeInput *input, uint64_t gap) {
    uint64_t least = level_above(input->usual_bytes, input->limit_bytes, gap);
    uint64_t most = level_above(MAX(input->usual_bytes, input->needed_bytes), input->limit_bytes, gap);

    if (!brake->level_bytes || most + slack(brake) < brake->level_bytes)
        return most;
    return least > brake->level_bytes + slack(brake) ? least : brake->level_bytes;
}

static void place(Brake *brake, const BrakeInput *input, uint64_t gap) {
    if (is_well_above(input->limit_bytes, brake->limit_bytes, gap) ||
        is_well_above(brake->limit_bytes, input->limit_bytes, gap))
        *brake = (Brake){ .limit_bytes = input->limit_bytes };
    if (input->needed_bytes < brake->spent_above_bytes)
        brake->spent_above_bytes = 0;

    uint64_t level = input->allowed && !brake->spent_above_bytes ? next_level(brake, input, gap) : 0;
    /* Any closer to the limit, it would hold nothing. */
    brake->level_bytes = is_well_above(brake->limit_bytes, level, gap) ? level : 0;
}

Release brake_update(Brake *brake, const BrakeRules *rules, const BrakeInput *input) {
    uint64_t gap = brake_gap(input->limit_bytes, rules);
    Release release = { 0 };

    if (brake->held) {
        release =
            (Release){ end_of_hold(brake, rules, input, gap), mono_between(brake->held_since, input->at) };
        if (!release.end)
            return (Release){ 0 };
        let_go(brake, release.end);
    }
    place(brake, input, gap);
    if (brake_bites(brake, input->current_bytes, input->needed_bytes)) {
        brake->held = true;
        brake->held_since = input->at;
    }
    return release;
}

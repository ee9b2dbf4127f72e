#include "attune/sizing/percentile.h"

#include <math.h>

/* A maximum of more than this many times p95 is a burst. */
#define BURST_THRESHOLD 3

/* Far above any machine, exact as a double, and safe to add up. */
#define AMOUNT_CEILING 0x1p53

static Amount round_up(double value) {
    return (Amount)ceil(fmin(fmax(value, 0), AMOUNT_CEILING));
}

static Amount scale(Amount amount, double factor) {
    return round_up((double)amount * factor);
}

static Rank rank_of(int percentile) {
    switch (percentile) {
    case 50:
        return RANK_P50;
    case 90:
        return RANK_P90;
    case 99:
        return RANK_P99;
    default:
        return RANK_P95;
    }
}

static const char *const change_filter_names[HELD_BY_MAX_ALLOWED + 1] = {
    [HELD_BY_DEAD_BAND] = "min_change_filtered",
    [HELD_BY_STEP_CAP] = "max_change_capped",
};

static const char *describe_adjustment(const ResourcePolicy *policy, const Filtered *filtered,
                                       Amount current) {
    Amount before = filtered->after_change_filter;

    if (filtered->step == before)
        return NULL;
    if (filtered->held == HELD_BY_DIRECTION)
        return "decrease suppressed: allowDecrease is false";

    Amount directed = policy->allow_decrease ? before : MAX(before, current);
    Amount bounded = filter_bounds(policy, directed);
    if (bounded != directed)
        return bounded > directed ? "raised to minAllowed" : "lowered to maxAllowed";
    return "rounded to whole MiB";
}

/* Runs the chain on an estimate whose raw percentile, overhead, burst factor and confidence are set. */
static Estimate run_chain(Estimate e, const ResourcePolicy *policy, Resource resource, Amount current) {
    e.after_overhead = scale(e.raw_percentile, 1 + e.overhead_percent / 100);
    e.after_burst = scale(e.after_overhead, e.burst_factor);
    e.confidence_factor = 1 + (1 - e.confidence) * (1 - e.confidence);
    e.after_confidence = scale(e.after_burst, e.confidence_factor);

    e.min_allowed = policy->min_allowed;
    e.max_allowed = policy->max_allowed;
    e.after_bounds = filter_bounds(policy, e.after_confidence);
    if (e.after_bounds != e.after_confidence)
        e.bounds_applied = e.after_bounds > e.after_confidence ? "min" : "max";

    Filtered filtered = filter_change(policy, resource, current, e.after_confidence);
    e.min_change_percent = DEAD_BAND_PERCENT;
    e.max_change_percent =
        e.after_bounds < current ? policy->max_decrease_percent : policy->max_increase_percent;
    e.change_filter_applied = change_filter_names[filtered.change_filter];
    e.after_change_filter = filtered.after_change_filter;
    e.final = filtered.step;
    e.final_adjustment = describe_adjustment(policy, &filtered, current);
    e.target = filtered.target;
    e.held = filtered.held;
    return e;
}

Estimate percentile_estimate(const ResourcePolicy *policy, Resource resource, const Profile *profile,
                             Amount current) {
    Rank rank = rank_of(policy->percentile);
    Estimate estimate = {
        .raw_percentile = current,
        .overhead_percent = policy->overhead_percent,
        .burst_factor = 1,
        .confidence = profile->confidence,
    };

    if (profile->samples > 0)
        estimate.raw_percentile = round_up(fmax(profile->overall[rank], profile->peak_hour[rank]));
    if (profile->burst_magnitude > BURST_THRESHOLD)
        estimate.burst_factor += policy->burst_sensitivity * log2(profile->burst_magnitude);
    return run_chain(estimate, policy, resource, current);
}

Estimate percentile_memory_from_cpu(const ResourcePolicy *memory_policy, double gib_per_core, Amount cpu,
                                    Amount current) {
    Estimate estimate = {
        .raw_percentile = round_up((double)cpu * gib_per_core * GIB / 1000),
        .burst_factor = 1,
        .confidence = 1,
    };

    return run_chain(estimate, memory_policy, RESOURCE_MEMORY, current);
}

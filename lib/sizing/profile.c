#include "attune/sizing/percentile.h"

#include <math.h>
#include <stdlib.h>

#define HOURS_PER_DAY 24
#define DAYS_TO_FULL_CONFIDENCE 7

static const double rank_fraction[RANK_COUNT] = {
    [RANK_P50] = 0.50, [RANK_P90] = 0.90, [RANK_P95] = 0.95, [RANK_P99] = 0.99, [RANK_MAX] = 1,
};

static int by_time(const void *a, const void *b) {
    int64_t x = ((const Sample *)a)->time.usec, y = ((const Sample *)b)->time.usec;

    return (x > y) - (x < y);
}

static int by_value(const void *a, const void *b) {
    double x = ((const Sample *)a)->value, y = ((const Sample *)b)->value;

    return (x > y) - (x < y);
}

static size_t thin(Sample *samples, size_t count) {
    if (count <= PROFILE_MAX_SAMPLES)
        return count;

    qsort(samples, count, sizeof *samples, by_time);
    for (size_t i = 0; i < PROFILE_MAX_SAMPLES; i++)
        samples[i] = samples[i * (count - 1) / (PROFILE_MAX_SAMPLES - 1)];
    return PROFILE_MAX_SAMPLES;
}

static size_t drop_gaps(Sample *samples, size_t count) {
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (isfinite(samples[i].value))
            samples[kept++] = samples[i];
    return kept;
}

static double interpolate(const Sample *sorted, size_t count, Rank rank) {
    double position = rank_fraction[rank] * (double)(count - 1);
    double low = sorted[(size_t)floor(position)].value;
    double high = sorted[(size_t)ceil(position)].value;

    return low + (high - low) * (position - floor(position));
}

static int hour_of_day(WallTime time) {
    return (int)((time.usec % USEC_PER_DAY + USEC_PER_DAY) % USEC_PER_DAY / USEC_PER_HOUR);
}

/* Dealing sorted samples out to their hours leaves each hour sorted too. */
static void find_peak_hours(const Sample *sorted, size_t count, double peak[RANK_COUNT]) {
    g_autofree Sample *dealt = g_new0(Sample, count);
    size_t first[HOURS_PER_DAY + 1] = { 0 }, size[HOURS_PER_DAY] = { 0 };

    for (size_t i = 0; i < count; i++)
        first[hour_of_day(sorted[i].time) + 1]++;
    for (int hour = 0; hour < HOURS_PER_DAY; hour++)
        first[hour + 1] += first[hour];
    for (size_t i = 0; i < count; i++) {
        int hour = hour_of_day(sorted[i].time);
        dealt[first[hour] + size[hour]++] = sorted[i];
    }

    for (int hour = 0; hour < HOURS_PER_DAY; hour++)
        for (Rank rank = 0; size[hour] > 0 && rank < RANK_COUNT; rank++)
            peak[rank] = fmax(peak[rank], interpolate(dealt + first[hour], size[hour], rank));
}

static double confidence_in(const Sample *samples, size_t count) {
    int64_t oldest = INT64_MAX, newest = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        oldest = MIN(oldest, samples[i].time.usec);
        newest = MAX(newest, samples[i].time.usec);
    }

    double days = fmin((double)(newest - oldest) / USEC_PER_DAY, sqrt((double)count / HOURS_PER_DAY));
    return fmin(days / DAYS_TO_FULL_CONFIDENCE, 1);
}

Profile profile_from_samples(Sample *samples, size_t count) {
    count = drop_gaps(samples, thin(samples, count));
    if (count == 0)
        return (Profile){ 0 };

    Profile profile = { .samples = count, .confidence = confidence_in(samples, count) };

    qsort(samples, count, sizeof *samples, by_value);
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        profile.overall[rank] = interpolate(samples, count, rank);
    find_peak_hours(samples, count, profile.peak_hour);
    if (profile.overall[RANK_P95] > 0)
        profile.burst_magnitude = profile.overall[RANK_MAX] / profile.overall[RANK_P95];
    return profile;
}

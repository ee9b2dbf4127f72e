/* Reading a history: its points and open tallies become samples, and those a profile. */
#include "aggregator/history/internal.h"

#include <stdlib.h>

/* Each point's cover is rounded, so a whole number of steps may add up to a little less. */
#define COVER_TOLERANCE 0.01

typedef struct {
    Sample sample;
    size_t place; /* among the points of its slot */
} Reading;

typedef struct {
    Resource resource;
    WallTime cutoff, now;
    Reading *readings; /* with room for them all; or NULL, if they are only to be counted */
    GArray *steps;     /* of MeasuredStep, or NULL */
    size_t count;
    WallTime first, last;
    double covered; /* in microseconds, times COVER_FULL */
    int64_t runs;
} Reader;

static inline void read_slot(Reader *reader, Slot slot, const Point *points, size_t count) {
    Resource r = reader->resource;

    if (slot_end(slot).usec <= reader->cutoff.usec || is_in_future(slot.start, reader->now))
        return;
    reader->runs += MAX(points[0].instances, 1) - 1;
    for (size_t i = 0; i < count; i++) {
        if (points[i].value[r] == VALUE_ABSENT)
            continue;

        int64_t covered = slot.step.usec * points[i].cover[r];
        if (reader->steps && i == 0) {
            MeasuredStep step = {
                slot.start, slot.step, { covered / COVER_FULL }, value_decode(r, points->value[r])
            };
            g_array_append_val(reader->steps, step);
        }
        if (reader->readings)
            reader->readings[reader->count] =
                (Reading){ { slot.start, value_decode(r, points[i].value[r]) }, i };
        reader->first.usec = reader->count++ ? MIN(reader->first.usec, slot.start.usec) : slot.start.usec;
        reader->last.usec = MAX(reader->last.usec, slot.start.usec);
        reader->covered += (double)covered;
    }
}

static void read_chunk(Reader *reader, const History *history, const Chunk *chunk) {
    g_autofree Point *points = chunk_points(chunk);
    int64_t first_open = history->open->len ? history_open_at(history, 0)->slot.start.usec : INT64_MAX;

    for (size_t first = 0, end = 0; first < chunk->count; first = end) {
        Slot slot = chunk_slot(chunk, &points[first]);

        while (end < chunk->count && points[end].slot == points[first].slot)
            end++;
        /* A slot that a late report opened again is read with its tallies. */
        if (slot.start.usec < first_open || !history_is_open(history, slot))
            read_slot(reader, slot, points + first, end - first);
    }
}

static void read_history(Reader *reader, const History *history) {
    for (size_t i = 0; i < history->series.chunks->len; i++)
        read_chunk(reader, history, series_chunk(&history->series, i));

    for (size_t i = 0; i < history->open->len; i++) {
        const OpenSlot *open = history_open_at(history, i);
        Point points[SLOT_MAX_POINTS];
        size_t count = open_slot_fold(open, &history->series, history_folding(history), points);

        read_slot(reader, open->slot, points, count);
    }
}

static int by_place_then_time(const void *a, const void *b) {
    const Reading *x = a, *y = b;

    if (x->place != y->place)
        return x->place < y->place ? -1 : 1;
    return (x->sample.time.usec > y->sample.time.usec) - (x->sample.time.usec < y->sample.time.usec);
}

/* A trailing mean. Points do not name their pod, so the busiest of one slot follows the busiest of the last.
 */
static void smooth(Reading *readings, size_t count, Duration over, Sample *ret) {
    size_t first = 0;
    double sum = 0;

    qsort(readings, count, sizeof *readings, by_place_then_time);
    for (size_t i = 0; i < count; i++) {
        const Reading *last = &readings[i];

        sum += last->sample.value;
        while (readings[first].place != last->place ||
               wall_between(readings[first].sample.time, last->sample.time).usec >= over.usec)
            sum -= readings[first++].sample.value;
        ret[i] = (Sample){ last->sample.time, sum / (double)(i + 1 - first) };
    }
}

static Reader reader_of(const History *history, Resource resource) {
    return (Reader){
        .resource = resource,
        .cutoff = history_store_cutoff(history->store, history->policy.window),
        .now = clock_wall(history->store->clock),
    };
}

GArray *history_steps(const History *history, Resource resource) {
    Reader reader = reader_of(history, resource);

    reader.steps = g_array_new(false, false, sizeof(MeasuredStep));
    read_history(&reader, history);
    return reader.steps;
}

static Usage survey(const History *history, Resource resource, Reading *readings) {
    const HistoryPolicy *policy = &history->policy;
    Reader reader = reader_of(history, resource);

    reader.readings = readings;
    read_history(&reader, history);
    if (reader.count == 0)
        return (Usage){ 0 };
    return (Usage){
        .profile = { reader.count, .confidence = profile_confidence(wall_between(reader.first, reader.last),
                                                                    reader.count) },
        .data_points = (int64_t)(reader.covered / (double)(policy->step.usec * COVER_FULL) + COVER_TOLERANCE),
        .runs = history_folding(history).counts_runs ? reader.runs : 0,
        .newest = history->newest[resource],
    };
}

Usage history_coverage(const History *history, Resource resource) {
    return survey(history, resource, NULL);
}

static Usage compute_usage(const History *history, Resource resource) {
    const HistoryPolicy *policy = &history->policy;
    g_autofree Reading *readings =
        g_new(Reading, history->series.points + (size_t)history->open->len * SLOT_MAX_POINTS);
    Usage usage = survey(history, resource, readings);
    size_t count = usage.profile.samples;

    if (count == 0)
        return usage;

    g_autofree Sample *samples = g_new(Sample, count);

    if (resource == RESOURCE_CPU && policy->rate_window.usec > policy->step.usec)
        smooth(readings, count, policy->rate_window, samples);
    else
        for (size_t i = 0; i < count; i++)
            samples[i] = readings[i].sample;

    usage.profile = profile_from_samples(samples, count);
    return usage;
}

const Usage *history_usage(History *history, Resource resource) {
    if (!history->usage)
        history->usage = g_new0(CachedUsage, RESOURCE_COUNT);

    CachedUsage *cached = &history->usage[resource];
    if (cached->revision != history->revision)
        *cached = (CachedUsage){ history->revision, compute_usage(history, resource) };
    return &cached->usage;
}

#include "attune/wire/histogram.h"

#include <glib.h>
#include <math.h>
#include <string.h>

#define STEP_BITS 4
#define STEPS (1U << STEP_BITS) /* buckets per doubling */

G_STATIC_ASSERT(HISTOGRAM_BUCKETS == (32 - STEP_BITS + 1) * STEPS);

uint32_t histogram_bucket_of(uint32_t value) {
    uint32_t shift = value < 2 * STEPS ? 0 : g_bit_storage(value) - STEP_BITS - 1;

    return shift * STEPS + (value >> shift);
}

static uint32_t shift_of(uint32_t bucket) {
    return bucket < 2 * STEPS ? 0 : bucket / STEPS - 1;
}

uint32_t histogram_bucket_low(uint32_t bucket) {
    return (bucket - shift_of(bucket) * STEPS) << shift_of(bucket);
}

uint32_t histogram_bucket_high(uint32_t bucket) {
    return histogram_bucket_low(bucket) + ((1U << shift_of(bucket)) - 1);
}

static uint32_t *counts_of(const Histogram *histogram) {
    return histogram->cells ? histogram->cells + histogram->capacity : NULL;
}

static void grow(Histogram *histogram) {
    uint16_t before = histogram->capacity;

    histogram->capacity = MAX(2 * before, 4);
    histogram->cells = g_renew(uint32_t, histogram->cells, 2 * (size_t)histogram->capacity);
    memmove(counts_of(histogram), histogram->cells + before, histogram->length * sizeof(uint32_t));
}

static void insert(Histogram *histogram, size_t at, uint32_t bucket) {
    if (histogram->length == histogram->capacity)
        grow(histogram);

    uint32_t *buckets = histogram->cells, *counts = buckets + histogram->capacity;
    size_t tail = (histogram->length++ - at) * sizeof(uint32_t);

    memmove(buckets + at + 1, buckets + at, tail);
    memmove(counts + at + 1, counts + at, tail);
    buckets[at] = bucket;
    counts[at] = 0;
}

static void add_to_bucket(Histogram *histogram, uint32_t bucket, uint32_t count) {
    size_t at = 0;

    while (at < histogram->length && histogram->cells[at] < bucket)
        at++;
    if (at == histogram->length || histogram->cells[at] != bucket)
        insert(histogram, at, bucket);

    uint32_t *cell = &histogram->cells[histogram->capacity + at];
    *cell += MIN(count, UINT32_MAX - *cell);
}

void histogram_add(Histogram *histogram, uint32_t value) {
    add_to_bucket(histogram, histogram_bucket_of(value), 1);
}

void histogram_merge(Histogram *histogram, const Wire__Histogram *other) {
    for (size_t i = 0; i < other->n_buckets; i++)
        add_to_bucket(histogram, other->buckets[i], other->counts[i]);
}

void histogram_clear(Histogram *histogram) {
    g_free(histogram->cells);
    *histogram = (Histogram){ 0 };
}

Wire__Histogram histogram_view(const Histogram *histogram) {
    Wire__Histogram view = WIRE__HISTOGRAM__INIT;

    view.n_buckets = view.n_counts = histogram->length;
    view.buckets = histogram->cells;
    view.counts = counts_of(histogram);
    return view;
}

uint64_t histogram_total(const Wire__Histogram *histogram) {
    uint64_t total = 0;

    for (size_t i = 0; i < histogram->n_counts; i++)
        total += histogram->counts[i];
    return total;
}

bool histogram_quantile(const Wire__Histogram *histogram, double fraction, uint32_t *ret) {
    double wanted = fmax(fmin(fraction, 1) * (double)histogram_total(histogram), 1);
    uint64_t seen = 0;

    for (size_t i = 0; i < histogram->n_counts; i++) {
        seen += histogram->counts[i];
        if ((double)seen >= wanted) {
            *ret = histogram_bucket_high(histogram->buckets[i]);
            return true;
        }
    }
    return false;
}

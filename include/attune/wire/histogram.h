/* Counts of samples in fixed logarithmic buckets. The buckets are part of the wire format.
 *
 * Values under 32 have a bucket each. Above that, every doubling is cut into 16 equal buckets, so a bucket
 * is never wider than 1/16 of the values in it. Only buckets that are not empty take memory. */
#pragma once

#include "lib/wire/report.pb-c.h"

#include <stdbool.h>

#define HISTOGRAM_BUCKETS 464

uint32_t histogram_bucket_of(uint32_t value);
/* The least and the greatest value that a bucket under HISTOGRAM_BUCKETS holds. */
uint32_t histogram_bucket_low(uint32_t bucket);
uint32_t histogram_bucket_high(uint32_t bucket);

/* All zeroes is an empty histogram. Counts stop at UINT32_MAX. */
typedef struct {
    uint32_t *cells; /* `capacity` ascending bucket indexes, then as many counts */
    uint16_t length, capacity;
} Histogram;

void histogram_add(Histogram *histogram, uint32_t value);
/* `other` must have passed report_check(). */
void histogram_merge(Histogram *histogram, const Wire__Histogram *other);
/* Frees the memory and leaves it empty. */
void histogram_clear(Histogram *histogram);

/* Borrows from the histogram until it next changes. */
Wire__Histogram histogram_view(const Histogram *histogram);

uint64_t histogram_total(const Wire__Histogram *histogram);
/* The top of the bucket at or under which `fraction` of the samples lie. False if there are none. */
bool histogram_quantile(const Wire__Histogram *histogram, double fraction, uint32_t *ret);

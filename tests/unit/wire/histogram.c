#include "attune/wire/histogram.h"
#include "tests/unit/harness.h"

typedef struct {
    const char *name;
    uint32_t value, bucket, low, high;
} BucketCase;

/* These are the wire format: a change here breaks mixed versions. */
static const BucketCase buckets[] = {
    { "zero has its own bucket", 0, 0, 0, 0 },
    { "the last exact value", 31, 31, 31, 31 },
    { "the first shared bucket", 33, 32, 32, 33 },
    { "one core", 1000, 111, 992, 1023 },
    { "one gibibyte", 1 << 20, 272, 1048576, 1114111 },
    { "the largest value", UINT32_MAX, 463, 4160749568, UINT32_MAX },
};

static void check_bucket(void **state) {
    const BucketCase *c = *state;

    assert_int_equal(histogram_bucket_of(c->value), c->bucket);
    assert_int_equal(histogram_bucket_low(c->bucket), c->low);
    assert_int_equal(histogram_bucket_high(c->bucket), c->high);
}

static void buckets_are_narrow_and_leave_no_holes(G_GNUC_UNUSED void **state) {
    for (uint32_t b = 0; b < HISTOGRAM_BUCKETS; b++) {
        uint32_t low = histogram_bucket_low(b), high = histogram_bucket_high(b);

        assert_int_equal(histogram_bucket_of(low), b);
        assert_int_equal(histogram_bucket_of(high), b);
        assert_true(high - low <= low / 16);
        assert_int_equal(low, b == 0 ? 0 : histogram_bucket_high(b - 1) + 1);
    }
}

static void merging_equals_adding_every_sample(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Histogram halves[2] = { 0 }, whole = { 0 };

    for (int i = 0; i < 5000; i++) {
        uint32_t value = g_rand_int(random) >> g_rand_int_range(random, 0, 32);

        histogram_add(&halves[i % 2], value);
        histogram_add(&whole, value);
    }
    Wire__Histogram second = histogram_view(&halves[1]);
    histogram_merge(&halves[0], &second);

    Wire__Histogram got = histogram_view(&halves[0]), want = histogram_view(&whole);
    assert_int_equal(histogram_total(&got), 5000);
    assert_int_equal(got.n_buckets, want.n_buckets);
    assert_memory_equal(got.buckets, want.buckets, want.n_buckets * sizeof(uint32_t));
    assert_memory_equal(got.counts, want.counts, want.n_counts * sizeof(uint32_t));
    histogram_clear(&halves[0]);
    histogram_clear(&halves[1]);
    histogram_clear(&whole);
}

static void counts_saturate(G_GNUC_UNUSED void **state) {
    Wire__Histogram full = { .n_buckets = 1, (uint32_t[]){ 7 }, 1, (uint32_t[]){ UINT32_MAX } };
    Histogram histogram = { 0 };

    histogram_add(&histogram, 7);
    histogram_merge(&histogram, &full);
    Wire__Histogram view = histogram_view(&histogram);
    assert_int_equal(histogram_total(&view), UINT32_MAX);
    histogram_clear(&histogram);
}

static void a_quantile_is_the_top_of_its_bucket(G_GNUC_UNUSED void **state) {
    Histogram histogram = { 0 };
    Wire__Histogram view = histogram_view(&histogram);
    uint32_t value = 0;

    assert_false(histogram_quantile(&view, 0.5, &value));
    for (int i = 0; i < 100; i++)
        histogram_add(&histogram, i < 90 ? 10 : 1000);
    view = histogram_view(&histogram);
    assert_true(histogram_quantile(&view, 0.9, &value));
    assert_int_equal(value, 10);
    assert_true(histogram_quantile(&view, 0.91, &value));
    assert_int_equal(value, 1023);
    histogram_clear(&histogram);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_are_narrow_and_leave_no_holes),
        cmocka_unit_test(merging_equals_adding_every_sample),
        cmocka_unit_test(counts_saturate),
        cmocka_unit_test(a_quantile_is_the_top_of_its_bucket),
    };
    return RUN_ROWS(buckets, check_bucket) + cmocka_run_group_tests(tests, NULL, NULL);
}

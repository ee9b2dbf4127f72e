#include "aggregator/metrics/endpoints.h"
#include "aggregator/metrics/gzip.h"
#include "tests/unit/http/client.h"

#include <math.h>
#include <stdio.h>
#include <zlib.h>

#define AWKWARD "a\"b\\c\nd\xff"

static void assert_rendered(Metrics *metrics, const char *part) {
    g_autoptr(GString) text = metrics_render(metrics);

    assert_contains(text->str, part);
}

typedef struct {
    const char *name;
    double value;
    const char *line;
} Number;

static Number numbers[] = {
    { "a fraction is short", 0.1, "} 0.1\n" },
    { "a byte count is whole", 68719476736.0, "} 68719476736\n" },
    { "no digit is lost", 0.1 + 0.2, "} 0.30000000000000004\n" },
    { "not a number", NAN, "} NaN\n" },
    { "minus infinity", -INFINITY, "} -Inf\n" },
};

static void check_number(void **state) {
    const Number *row = *state;
    g_autoptr(Metrics) metrics = metrics_new();

    metrics_set(metrics, METRIC_SAVINGS_DOLLARS, LABELS("shop"), row->value);
    assert_rendered(metrics, row->line);
}

static void label_values_stay_text(G_GNUC_UNUSED void **state) {
    g_autoptr(Metrics) metrics = metrics_new();

    metrics_add(metrics, METRIC_BUDGET_EXHAUSTED, LABELS(AWKWARD, NULL), 1);
    assert_rendered(metrics, "{namespace=\"a\\\"b\\\\c\\nd\uFFFD\",policy=\"\"} 1\n");
}

static void buckets_are_cumulative_and_include_their_bound(G_GNUC_UNUSED void **state) {
    g_autoptr(Metrics) metrics = metrics_new();
    const double ages[] = { 30, 31, 9000, NAN };

    for (size_t i = 0; i < G_N_ELEMENTS(ages); i++)
        metrics_observe(metrics, METRIC_DEFERRED_AGE, LABELS("shop", "web"), ages[i]);
    assert_rendered(metrics, "_bucket{namespace=\"shop\",policy=\"web\",le=\"30\"} 1\n");
    assert_rendered(metrics, "le=\"7200\"} 2\n");
    assert_rendered(metrics, "le=\"+Inf\"} 3\n");
    assert_rendered(metrics, "_sum{namespace=\"shop\",policy=\"web\"} 9061\n");
    assert_rendered(metrics, "_count{namespace=\"shop\",policy=\"web\"} 3\n");
}

static void forgetting_takes_only_exact_matches(G_GNUC_UNUSED void **state) {
    g_autoptr(Metrics) metrics = metrics_new();
    const char *lookalike = "x\",policy=\"web";

    metrics_set(metrics, METRIC_PODS_DEFERRED, LABELS("shop", "web"), 1);
    metrics_add(metrics, METRIC_CAPACITY_SKIPS, LABELS("shop", "web", "pressure"), 1);
    metrics_set(metrics, METRIC_PODS_DEFERRED, LABELS("shop", "web-2"), 2);
    metrics_set(metrics, METRIC_PODS_DEFERRED, LABELS("bank", "web"), 3);
    metrics_set(metrics, METRIC_PODS_DEFERRED, LABELS("shop", lookalike), 4);
    metrics_set(metrics, METRIC_CONFIDENCE, LABELS("shop", "web", "app"), 5);

    metrics_forget(metrics, LABELS("policy", "web", "namespace", "shop"));
    assert_true(isnan(metrics_get(metrics, METRIC_PODS_DEFERRED, LABELS("shop", "web"))));
    assert_true(isnan(metrics_get(metrics, METRIC_CAPACITY_SKIPS, LABELS("shop", "web", "pressure"))));
    assert_true(metrics_get(metrics, METRIC_PODS_DEFERRED, LABELS("shop", "web-2")) == 2);
    assert_true(metrics_get(metrics, METRIC_PODS_DEFERRED, LABELS("bank", "web")) == 3);
    assert_true(metrics_get(metrics, METRIC_PODS_DEFERRED, LABELS("shop", lookalike)) == 4);
    assert_true(metrics_get(metrics, METRIC_CONFIDENCE, LABELS("shop", "web", "app")) == 5);

    metrics_remove(metrics, METRIC_CONFIDENCE, LABELS("shop", "web", "app"));
    assert_true(isnan(metrics_get(metrics, METRIC_CONFIDENCE, LABELS("shop", "web", "app"))));
}

static void *count_and_scrape(void *metrics) {
    for (int i = 0; i < 2000; i++) {
        metrics_add(metrics, METRIC_RECONCILE_ERRORS, LABELS("fetch"), 1);
        g_string_free(metrics_render(metrics), TRUE);
    }
    return NULL;
}

static void threads_lose_no_count(G_GNUC_UNUSED void **state) {
    g_autoptr(Metrics) metrics = metrics_new();
    GThread *other = g_thread_new("other", count_and_scrape, metrics);

    count_and_scrape(metrics);
    g_thread_join(other);
    assert_true(metrics_get(metrics, METRIC_RECONCILE_ERRORS, LABELS("fetch")) == 4000);
}

static void gzip_holds_the_same_text(G_GNUC_UNUSED void **state) {
    g_autoptr(Metrics) metrics = metrics_new();

    /* Random names, so that one metric fills zlib's output many times over. */
    for (int i = 0; i < 5000; i++) {
        g_autofree char *name = g_uuid_string_random();

        metrics_set(metrics, METRIC_PODS_DEFERRED, LABELS("shop", name), i);
    }
    metrics_set(metrics, METRIC_CONFIDENCE, LABELS("shop", "web", "app"), 1);

    g_autoptr(GString) text = metrics_render(metrics);
    g_autoptr(GString) packed = metrics_render_gzip(metrics);
    g_autofree char *unpacked = g_malloc0(text->len + 1);
    z_stream stream = { .next_in = (Bytef *)packed->str,
                        .avail_in = packed->len,
                        .next_out = (Bytef *)unpacked,
                        .avail_out = text->len };

    assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);
    assert_int_equal(stream.avail_in, 0);
    assert_string_equal(unpacked, text->str);
}

static void gzip_is_only_for_those_who_ask(G_GNUC_UNUSED void **state) {
    assert_true(gzip_is_asked_for("gzip"));
    assert_true(gzip_is_asked_for("zstd, GZip ,br"));
    assert_false(gzip_is_asked_for(NULL));
    assert_false(gzip_is_asked_for("identity"));
    assert_false(gzip_is_asked_for("gzip;q=0"));
}

static void every_row_passes_promtool(G_GNUC_UNUSED void **state) {
    const char *const values[METRIC_MAX_LABELS] = { AWKWARD };
    g_autoptr(Metrics) metrics = metrics_new();

    for (Metric m = 0; m < METRIC_COUNT; m++) {
        const MetricLabels labels = { values, g_strv_length((char **)metric_table[m].labels) };

        assert_non_null(metric_table[m].name);
        (metric_table[m].type == METRIC_TYPE_HISTOGRAM ? metrics_observe : metrics_set)(metrics, m, labels,
                                                                                        1);
    }
    g_autoptr(GString) text = metrics_render(metrics);
    FILE *promtool = popen("promtool check metrics", "w");

    g_assert(promtool);
    fputs(text->str, promtool);
    assert_int_equal(pclose(promtool), 0);
}

typedef struct {
    sd_event *loop;
    Clock clock;
    Metrics *metrics;
    Endpoints *endpoints;
} Served;

static int serve(void **state) {
    Served *served = *state = g_new0(Served, 1);

    served->loop = loop_new(NULL);
    served->clock = clock_manual((WallTime){ 1700000000 * USEC_PER_SEC });
    served->metrics = metrics_new();
    served->endpoints = endpoints_new(&(EndpointsOptions){ "127.0.0.1:0", "127.0.0.1:0", served->metrics,
                                                           served->loop, SECONDS(1), &served->clock },
                                      NULL);
    return served->endpoints ? 0 : -1;
}

static int stop_serving(void **state) {
    Served *served = *state;

    endpoints_free(served->endpoints);
    metrics_free(served->metrics);
    sd_event_unref(served->loop);
    g_free(served);
    return 0;
}

#define GET(port, path) client_start(port, "GET " path " HTTP/1.0\r\n\r\n")

static void a_scrape_describes_the_process(void **state) {
    Served *served = *state;

    assert_reply(GET(endpoints_metrics_port(served->endpoints), "/metrics"), "version=0.0.4",
                 "attune_build_info{version=\"" ATTUNE_VERSION "\"} 1\n");
    assert_true(metrics_get(served->metrics, METRIC_PROCESS_CPU, NO_LABELS) > 0);
    assert_true(metrics_get(served->metrics, METRIC_PROCESS_MEMORY, NO_LABELS) > MIB);
    assert_true(metrics_get(served->metrics, METRIC_PROCESS_OPEN_FDS, NO_LABELS) > 3);
}

static void health_follows_the_loop(void **state) {
    Served *served = *state;
    uint16_t port = endpoints_health_port(served->endpoints);

    assert_reply(GET(port, "/healthz"), " 200 ", "ok");
    clock_advance(&served->clock, SECONDS(2));
    assert_reply(GET(port, "/healthz"), " 503 ", "has not run for 2s");
    assert_true(sd_event_run(served->loop, PATIENCE_SECONDS * USEC_PER_SEC) > 0);
    assert_reply(GET(port, "/healthz"), " 200 ", "ok");
}

static void readiness_gives_its_reason(void **state) {
    Served *served = *state;
    uint16_t port = endpoints_health_port(served->endpoints);

    assert_reply(GET(port, "/readyz"), " 503 ", "starting");
    endpoints_set_ready(served->endpoints);
    assert_reply(GET(port, "/readyz"), " 200 ", "ok");
    endpoints_set_unready(served->endpoints, "listing pods");
    assert_reply(GET(port, "/readyz"), " 503 ", "listing pods");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(label_values_stay_text),
        cmocka_unit_test(buckets_are_cumulative_and_include_their_bound),
        cmocka_unit_test(forgetting_takes_only_exact_matches),
        cmocka_unit_test(threads_lose_no_count),
        cmocka_unit_test(gzip_holds_the_same_text),
        cmocka_unit_test(gzip_is_only_for_those_who_ask),
        cmocka_unit_test(every_row_passes_promtool),
        cmocka_unit_test_setup_teardown(a_scrape_describes_the_process, serve, stop_serving),
        cmocka_unit_test_setup_teardown(health_follows_the_loop, serve, stop_serving),
        cmocka_unit_test_setup_teardown(readiness_gives_its_reason, serve, stop_serving),
    };

    return RUN_ROWS(numbers, check_number) + cmocka_run_group_tests(tests, NULL, NULL);
}

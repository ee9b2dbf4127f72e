#include "sim/trace/trace.h"

#include "tests/unit/harness.h"

#include <zlib.h>

#define HEADER "timestamp,workload,cpu_cores,memory_bytes"
#define CLEAN HEADER "\n60,web,0.5,1024\n120,web,1.5,2048\n"

typedef struct {
    const char *name, *text;
} Text;

static const Text forms[] = {
    { "clean", CLEAN },
    { "a byte-order mark and CRLF", "\uFEFF" HEADER "\r\n60,web,0.5,1024\r\n120,web,1.5,2048" },
    { "CR alone", HEADER "\r60,web,0.5,1024\r120,web,1.5,2048\r" },
    { "other columns, order and case", "Memory Bytes,note,cpuCores,WORKLOAD,timestamp\n"
                                       "2048,\"a,\"\"b\"\"\nc\",1.5,web,120\n1024,,0.5,web,60\n" },
    { "semicolons and decimal commas", "sep=;\ntimestamp;workload;cpu_cores;memory_bytes\n"
                                       "60;web;0,5;1024\n120;web;1,5;2,048E+03\n" },
    { "tabs", "timestamp\tworkload\tcpu_cores\tmemory_bytes\n60\tweb\t0.5\t1024\n120\tweb\t1.5\t2048\n" },
    { "a title, comments, blanks and quotes", "Usage,,,\n\n" HEADER ",\n,,,\n# note\n"
                                              " 60 , \"web\" ,0.5,1024,\n\n120,web\u00A0,1.5,2048\n" },
    { "the same file twice", CLEAN CLEAN },
    { "dates and quantities",
      HEADER "\n2026-01-01T01:00:00+01:00,web,500m,1Ki\n2026-01-01 00:01:00,web,1.5,2Ki\n" },
};

/* Each is named by what its error says. */
static const Text faults[] = {
    { "t.csv:1: expected the header", "" },
    { "t.csv:1: expected the header timestamp,", "60,web,1,1\n" },
    { "t.csv:1: the header has no column memory_bytes", "timestamp,workload,cpu_cores,memory_mib\n" },
    { "t.csv:1: the header has cpu_cores twice", HEADER ",cpu_cores\n" },
    { "t.csv:1: no rows follow the header", HEADER "\n" },
    { "t.csv:4: memory_bytes: the row ends before", CLEAN "180,web,1\n" },
    { "t.csv:4: 5 cells, but the header has 4", CLEAN "180,web,0,5,1024\n" },
    { "t.csv:4: cpu_cores: \"0,5\" is not a number", CLEAN "180,web,\"0,5\",1024\n" },
    { "t.csv:4: cpu_cores: \"-1\" is negative", CLEAN "180,web,-1,1\n" },
    { "t.csv:4: cpu_cores: \"1e300\" is too large", CLEAN "180,web,1e300,1\n" },
    { "t.csv:4: memory_bytes: write \"524.288\" without", CLEAN "180,web,1,524.288\n" },
    { "t.csv:4: workload: \"Web\" is also spelt \"web\"", CLEAN "180,Web,1,1\n" },
    { "t.csv:4: workload: the name is empty", CLEAN "180,,1,1\n" },
    { "t.csv:4: timestamp: \"01/02/2026\" is neither", CLEAN "01/02/2026,web,1,1\n" },
    { "t.csv:4: timestamp: \"1767226200000\" is out of range", CLEAN "1767226200000,web,1,1\n" },
    { "t.csv:4: the quotes of cell 2 do not pair up", CLEAN "180,\"web,1,1\n" },
    { "t.csv:4: line 2 gives web other usage at the same time", CLEAN "60,web,1,1\n" },
    { "t.csv: line 4 is not text", CLEAN "180,caf\xE9,1,1\n" },
};

static Trace *parse(const void *bytes, size_t length) {
    g_autoptr(GError) error = NULL;
    Trace *trace = trace_parse("t.csv", bytes, length, &error);

    if (!trace)
        fail_msg("%s", error->message);
    return trace;
}

/* -1 where there is no sample. */
static double usage_at(const TraceSeries *series, int64_t seconds, Resource resource) {
    double usage[RESOURCE_COUNT] = { 0 };

    return trace_series_usage(series, SECONDS(seconds), usage) ? usage[resource] : -1;
}

static void assert_reads_as_clean(const void *bytes, size_t length) {
    g_autoptr(Trace) trace = parse(bytes, length);
    const TraceSeries *web = trace_find(trace, "web");

    assert_int_equal(trace_series_count(trace), 1);
    assert_int_equal(trace_series_length(web).usec, SECONDS(120).usec);
    assert_true(usage_at(web, 59, RESOURCE_CPU) == 0.5 && usage_at(web, 0, RESOURCE_MEMORY) == 1024);
    assert_true(usage_at(web, 60, RESOURCE_CPU) == 1.5 && usage_at(web, 119, RESOURCE_MEMORY) == 2048);
}

static void check_form(void **state) {
    const Text *row = *state;

    assert_reads_as_clean(row->text, strlen(row->text));
}

static void check_fault(void **state) {
    const Text *row = *state;
    g_autoptr(GError) error = NULL;

    assert_null(trace_parse("t.csv", row->text, strlen(row->text), &error));
    assert_error_says(error, row->name);
}

static void utf16_is_read(G_GNUC_UNUSED void **state) {
    gsize length = 0;
    g_autofree char *wide = g_convert(CLEAN, -1, "UTF-16", "UTF-8", NULL, &length, NULL);

    assert_reads_as_clean(wide, length);
    assert_reads_as_clean(wide + 2, length - 2);
}

static void gzip_is_read_unless_cut_short(G_GNUC_UNUSED void **state) {
    unsigned char text[] = CLEAN, packed[512];
    z_stream stream = { .next_in = text, .avail_in = sizeof text - 1, .next_out = packed, .avail_out = 256 };
    g_autoptr(GError) error = NULL;

    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    size_t length = stream.total_out;
    deflateEnd(&stream);

    assert_reads_as_clean(packed, length);
    memcpy(packed + length, packed, length);
    assert_reads_as_clean(packed, 2 * length);
    assert_null(trace_parse("t.gz", packed, length - 4, &error));
    assert_error_says(error, "t.gz: the gzip data is damaged: it ends too soon");
}

static void a_series_has_gaps_and_starts_over(G_GNUC_UNUSED void **state) {
    const char *text = HEADER "\n100,b,1,1\n110,b,2,1\n120,b,,1\n130,b,0,1\n200,b,5,1\n215,b,6,1\n7,a,9,1\n";
    const double want[][2] = {
        { 0, 1 },   { 19, 2 },  { 20, -1 }, { 39, 0 },  { 40, -1 },
        { 99, -1 }, { 114, 5 }, { 124, 6 }, { 125, 1 }, { -1, 6 },
    };
    g_autoptr(Trace) trace = parse(text, strlen(text));

    for (size_t i = 0; i < G_N_ELEMENTS(want); i++) {
        if (usage_at(trace_find(trace, "b"), (int64_t)want[i][0], RESOURCE_CPU) != want[i][1])
            fail_msg("wrong usage at %g s", want[i][0]);
    }
    assert_string_equal(trace_series_name(trace_series_at(trace, 0)), "a");
    assert_true(usage_at(trace_series_at(trace, 0), 1000, RESOURCE_CPU) == 9);
    assert_null(trace_find(trace, "c"));
}

static void a_missing_file_is_not_found(G_GNUC_UNUSED void **state) {
    g_autoptr(GError) error = NULL;

    assert_null(trace_load("no-such-trace.csv", &error));
    assert_true(error_is(error, ERROR_NOT_FOUND));
    assert_error_says(error, "no-such-trace.csv");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(utf16_is_read),
        cmocka_unit_test(gzip_is_read_unless_cut_short),
        cmocka_unit_test(a_series_has_gaps_and_starts_over),
        cmocka_unit_test(a_missing_file_is_not_found),
    };

    return RUN_ROWS(forms, check_form) + RUN_ROWS(faults, check_fault) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

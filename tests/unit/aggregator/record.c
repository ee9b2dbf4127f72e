#include "tests/unit/harness.h"

#include "aggregator/apply/record.h"
#include "attune/sizing/planner.h"

/* As released. Later versions must go on reading it. */
static const char stored[] =
    "{\"policy\":\"web\",\"started\":\"2026-01-01T00:00:00.000000Z\",\"result\":\"applied\","
    "\"applied\":\"2026-01-01T00:00:02.500000Z\",\"containers\":{\"app\":{"
    "\"original\":{\"requests\":{\"cpu\":\"1\",\"memory\":\"1Gi\"},\"limits\":{\"memory\":\"2Gi\"}},"
    "\"from\":{\"requests\":{\"cpu\":\"200m\"}},\"to\":{\"requests\":{\"cpu\":\"300m\"}},"
    "\"rest\":{\"cpu\":\"400m\"}}},\"refused\":{\"cpu\":\"8\",\"memory\":\"any\"}}";

static void a_stored_record_is_read_and_written_whole(G_GNUC_UNUSED void **state) {
    g_autoptr(Record) record = record_parse(stored);
    g_autofree char *text = record_to_text(record);
    const RecordedContainer *app = record_container(record, "app");

    assert_false(record_is_open(record));
    assert_int_equal(app->original.of[RESOURCE_MEMORY].limit, 2 * GIB);
    assert_int_equal(app->to.of[RESOURCE_CPU].request, 300);
    assert_int_equal(app->rest[RESOURCE_CPU], 400);
    assert_int_equal(record->refused[RESOURCE_MEMORY], REFUSED_ANY);
    assert_string_equal(text, stored);
}

static void original_sizes_outlast_later_resizes(G_GNUC_UNUSED void **state) {
    g_autoptr(Record) record = record_parse(stored);

    record_open(record, DEED_RESIZE, "web", (WallTime){ 1 });
    assert_true(record_is_open(record));
    assert_false(recorded_change(record_container(record, "app")));

    const RecordedContainer *app =
        record_add(record, "app", &(Sizes){ { { 300 } } }, &(Sizes){ { { 400 } } });
    assert_int_equal(app->original.of[RESOURCE_CPU].request, 1000);
    assert_int_equal(app->from.of[RESOURCE_CPU].request, 300);
}

static void a_mangled_record_reads_as_none(G_GNUC_UNUSED void **state) {
    const char *texts[] = { NULL, "", "garbage", "[1]", "{\"started\":7,\"containers\":[],\"refused\":3}" };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Record) record = record_parse(texts[i]);

        assert_false(record_is_open(record));
        assert_int_equal(record->containers->len, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_record_is_read_and_written_whole),
        cmocka_unit_test(original_sizes_outlast_later_resizes),
        cmocka_unit_test(a_mangled_record_reads_as_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

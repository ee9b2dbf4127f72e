#include "tests/unit/kube/support.h"

#include "lib/kube/splitter.h"

/* JSON is written here with ' for ". */
typedef struct {
    const char *name;
    SplitMode mode;
    const char *text;
    const char *wanted; /* the pieces, then a list's envelope */
    const char *error;
} Case;

static const Case cases[] = {
    { "events", SPLIT_WATCH, "{'a':1}\n{ 'b' : [ {} ] }\r\n", "[{'a':1},{'b':[{}]}]" },
    { "brackets and escapes in strings", SPLIT_WATCH, "{'a':'}\\'{ ]\\\\'}{}", "[{'a':'}\\'{ ]\\\\'},{}]" },
    { "an event's managed fields", SPLIT_WATCH,
      "{'object':{'metadata':{'managedFields':[{'f:]':{}}],'name':'a'}}}",
      "[{'object':{'metadata':{'managedFields':null,'name':'a'}}}]" },
    { "managed fields elsewhere", SPLIT_WATCH, "{'object':{'metadata':{},'spec':{'managedFields':[1]}}}",
      "[{'object':{'metadata':{},'spec':{'managedFields':[1]}}}]" },
    { "metadata after the items", SPLIT_LIST,
      "{'items':[{'metadata':{'managedFields':[1]}},{'items':[{}]}],'metadata':{'a':1,'b':{}}}",
      "[{'metadata':{'managedFields':null}},{'items':[{}]},{'items':[],'metadata':{'a':1,'b':{}}}]" },
    { "no items", SPLIT_LIST, "{'items':null}", "[{'items':null}]" },
    { "a key that only ends in items", SPLIT_LIST, "{'a,\\'items':[{}]}", "[{'a,\\'items':[{}]}]" },
    { "half an event", SPLIT_WATCH, "{'a':'}", .error = "cut short" },
    { "half a list", SPLIT_LIST, "{'items':[{},", .error = "cut short" },
    { "a web page", SPLIT_LIST, "<html>", .error = "not a JSON object" },
    { "a stray bracket", SPLIT_WATCH, "{}}", .error = "not a JSON object" },
    { "a broken item", SPLIT_LIST, "{'items':[{'a'}]}", .error = "bad JSON" },
};

static bool collect(json_t *piece, void *pieces, G_GNUC_UNUSED GError **error) {
    return json_array_append(pieces, piece) == 0;
}

static json_t *split(SplitMode mode, const char *text, size_t step, GError **error) {
    json_auto_t *pieces = json_array();
    g_autoptr(Splitter) splitter = splitter_new(mode, collect, pieces);
    size_t length = strlen(text);

    for (size_t i = 0; i < length; i += step) {
        if (!splitter_feed(splitter, text + i, MIN(step, length - i), error))
            return NULL;
    }
    bool whole = mode == SPLIT_WATCH ? splitter_end_watch(splitter, error)
                                     : json_array_append_new(pieces, splitter_end_list(splitter, error)) == 0;
    return whole ? json_incref(pieces) : NULL;
}

static void check_case(void **state) {
    const Case *c = *state;
    g_autofree char *text = g_strdelimit(g_strdup(c->text), "'", '"');

    for (size_t step = 1; step <= strlen(text); step++) {
        g_autoptr(GError) error = NULL;
        json_auto_t *pieces = split(c->mode, text, step, &error);

        if (c->error)
            assert_error_says(error, c->error);
        else
            assert_json(pieces, c->wanted);
    }
}

static json_t *random_object(GRand *random, int depth) {
    static const char *const words[] = { "metadata", "managedFields", "items", "\\",
                                         "\"}",      ",\"metadata",   "[ {" };
    json_t *object = json_object();

    for (int n = depth > 0 ? g_rand_int_range(random, 0, 5) : 0; n > 0; n--) {
        const char *key = words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))];
        json_t *value = g_rand_int_range(random, 0, 4) ? random_object(random, depth - 1) : json_string(key);

        json_object_set_new(object, key, g_rand_boolean(random) ? json_pack("[oi]", value, n) : value);
    }
    return object;
}

static void agrees_with_the_parser_on_random_lists(G_GNUC_UNUSED void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int cuts = 0;

    for (int round = 0; round < 2000; round++) {
        json_auto_t *item = random_object(random, 4);
        json_auto_t *list = json_pack("{s[OO]}", "items", item, item);
        g_autofree char *text = json_dumps(list, JSON_INDENT(round % 3));
        json_auto_t *pieces = split(SPLIT_LIST, text, g_rand_int_range(random, 1, 50), NULL);
        const json_t *managed = json_at(item, "metadata.managedFields");

        if (json_is_array(managed) || json_is_object(managed)) {
            json_put(item, "metadata.managedFields", json_null());
            cuts++;
        }
        assert_int_equal(json_array_size(pieces), 3);
        assert_true(json_equal(json_array_get(pieces, 0), item) &&
                    json_equal(json_array_get(pieces, 1), item));
    }
    assert_true(cuts > 10);
}

static void refuses_an_endless_object(G_GNUC_UNUSED void **state) {
    g_autofree char *text = g_strnfill(SPLITTER_MAX_BYTES + 1, '{');
    g_autoptr(GError) error = NULL;

    assert_null(split(SPLIT_WATCH, text, MIB, &error));
    assert_error_says(error, "larger than 32 MiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_parser_on_random_lists),
        cmocka_unit_test(refuses_an_endless_object),
    };

    return RUN_ROWS(cases, check_case) + cmocka_run_group_tests(tests, NULL, NULL);
}

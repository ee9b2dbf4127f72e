#pragma once

#include "tests/unit/harness.h"

#include "attune/base/yaml.h"
#include "attune/kube/object.h"

/* Test data is YAML, which needs no escaped quotes. */
static inline json_t *tree(const char *text) {
    g_autoptr(GError) error = NULL;
    json_auto_t *documents = yaml_parse("test", text, strlen(text), &error);

    if (!documents)
        fail_msg("%s", error->message);
    return json_incref(json_array_get(documents, 0));
}

static inline void *object_from(const KubeKind *kind, const char *text) {
    json_auto_t *json = tree(text);
    void *object = kube_object_parse(kind, json, NULL);

    assert_non_null(object);
    return object;
}

/* `wanted` is compact JSON with ' for ". */
static inline void assert_json(const json_t *got, const char *wanted) {
    assert_non_null(got);

    g_autofree char *text = json_to_text(got);
    assert_string_equal(g_strdelimit(text, "\"", '\''), wanted);
}

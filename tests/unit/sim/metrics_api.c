#include "sim/serve/metrics_api.h"

#include "attune/base/json.h"
#include "sim/serve/resource_text.h"
#include "tests/unit/harness.h"

/* A STAND-IN for the fleet: one node with three pods, of which one lacks a figure. */

static const ContainerView whole = { "app", { 1000 * USEC_PER_SEC }, { true, true }, { 0.1, 7.5, 64 * MIB } };
static const ContainerView half = {
    "app", { 1000 * USEC_PER_SEC }, { [RESOURCE_MEMORY] = true }, { 0, 0, MIB }
};
static const Meta metas[] = {
    { .namespace = "shop", .name = "web", .labels = { 1, (Label[]){ { "app", "web" } } } },
    { .namespace = "bank", .name = "db" },
    { .namespace = "shop", .name = "faulty" },
};
static const Meta node_meta = { .namespace = "", .name = "sim-0" };
static const NodeView the_node = { &node_meta, { 1015 * USEC_PER_SEC }, { 0.2, 15, 129 * MIB } };

bool fleet_visit_nodes(G_GNUC_UNUSED const Fleet *fleet, const char *node, NodeVisitor *visit, void *data) {
    if (node && !g_str_equal(node, node_meta.name))
        return false;
    visit(&the_node, data);
    return true;
}

bool fleet_visit_pods(G_GNUC_UNUSED const Fleet *fleet, G_GNUC_UNUSED const char *node, PodVisitor *visit,
                      void *data) {
    for (size_t i = 0; i < G_N_ELEMENTS(metas); i++) {
        const ContainerView *container = g_str_equal(metas[i].name, "faulty") ? &half : &whole;

        visit(&the_node, &(PodView){ &metas[i], container->use, 1, container }, data);
    }
    return true;
}

typedef struct {
    const char *name, *path;
    const char *found; /* the reply's kind, then the names in it */
    const char *labels, *fields, *error;
} Case;

static const Case cases[] = {
    { "discovery", "", "APIResourceList" },
    { "nodes", "/nodes", "NodeMetricsList sim-0" },
    { "one node", "/nodes/sim-0", "NodeMetrics sim-0" },
    { "all pods that have their figures", "/pods", "PodMetricsList web db" },
    { "a namespace's pods", "/namespaces/bank/pods", "PodMetricsList db" },
    { "an empty namespace", "/namespaces/none/pods", "PodMetricsList" },
    { "one pod", "/namespaces/shop/pods/web", "PodMetrics web" },
    { "by label", "/pods", "PodMetricsList web", .labels = "app=web" },
    { "by field", "/pods", "PodMetricsList db", .fields = "metadata.namespace!=shop" },
    { "a pod without a figure", "/namespaces/shop/pods/faulty", .error = "\"faulty\" not found" },
    { "a pod of another namespace", "/namespaces/bank/pods/web", .error = "\"web\" not found" },
    { "a pod without its namespace", "/pods/web", .error = "no such resource" },
    { "nodes in a namespace", "/namespaces/shop/nodes", .error = "no such resource" },
    { "a subresource", "/nodes/sim-0/status", .error = "no such resource" },
    { "a longer version", "0/nodes", .error = "no such resource" },
    { "a faulty selector", "/pods", .labels = "app in", .error = "labelSelector: column 1" },
};

static void check_case(void **state) {
    const Case *c = *state;
    g_autofree char *path = g_strconcat(METRICS_API_PATH, c->path, NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *text =
        metrics_api_answer(NULL, &(MetricsQuery){ path, c->labels, c->fields, SECONDS(2) }, &error);

    if (c->error) {
        assert_null(text);
        assert_error_says(error, c->error);
        return;
    }
    json_auto_t *reply = json_loads(text, 0, NULL);
    const json_t *items = json_at(reply, "items");
    g_autoptr(GString) found = g_string_new(json_string_at(reply, "kind"));

    if (json_at(reply, "metadata.name"))
        g_string_append_printf(found, " %s", json_string_at(reply, "metadata.name"));
    for (size_t i = 0; i < json_array_size(items); i++)
        g_string_append_printf(found, " %s", json_string_at(json_array_get(items, i), "metadata.name"));
    assert_string_equal(found->str, c->found);
}

static void a_missing_figure_has_no_series(G_GNUC_UNUSED void **state) {
    g_autofree char *text = resource_text(NULL, "sim-0");

    assert_contains(text, "\npod_cpu_usage_seconds_total{namespace=\"shop\",pod=\"web\"} 7.5 1015000\n");
    assert_contains(text, "start_time_seconds{container=\"app\",namespace=\"shop\",pod=\"web\"} 1000 ");
    assert_contains(text, "\npod_memory_working_set_bytes{namespace=\"shop\",pod=\"faulty\"} 1048576 ");
    assert_false(g_regex_match_simple("cpu_usage.*faulty", text, 0, 0));
    assert_null(resource_text(NULL, "sim-1"));
}

int main(void) {
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_missing_figure_has_no_series) };

    return RUN_ROWS(cases, check_case) + cmocka_run_group_tests(tests, NULL, NULL);
}

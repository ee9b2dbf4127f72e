#include "sim/serve/metrics_api.h"

#include "attune/base/json.h"
#include "attune/base/quantity.h"

#include <string.h>

#define GROUP_VERSION METRICS_API_GROUP "/" METRICS_API_VERSION

typedef struct {
    const char *kind;
    const char *namespace, *name; /* NULL for any */
    Selector *labels, *fields;
    Duration window;
    GString *items; /* text, because a tree of every pod would be many times the size */
} Search;

static void search_clear(Search *search) {
    selector_free(search->labels);
    selector_free(search->fields);
    g_string_free(search->items, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static bool is_wanted(const Search *search, const Meta *meta) {
    Label fields[] = { { "metadata.name", meta->name }, { "metadata.namespace", meta->namespace } };

    return (!search->namespace || g_str_equal(search->namespace, meta->namespace)) &&
           (!search->name || g_str_equal(search->name, meta->name)) &&
           selector_matches(search->labels, &meta->labels) &&
           selector_matches(search->fields, &(Labels){ G_N_ELEMENTS(fields), fields });
}

static json_t *usage_of(const Consumption *use) {
    return json_pack("{so so}", "cpu", json_sprintf("%.0fn", use->cpu_cores * NANOS_PER_UNIT), "memory",
                     json_from_amount(RESOURCE_MEMORY, use->working_set_bytes));
}

/* Takes `figures`. */
static void add_item(Search *search, const Meta *meta, WallTime sampled_at, const char *key,
                     json_t *figures) {
    json_t *labels = json_object();
    json_auto_t *item =
        json_pack("{ss ss s{ss ss* ss so} ss ss so}", "kind", search->kind, "apiVersion", GROUP_VERSION,
                  "metadata", "name", meta->name, "namespace", *meta->namespace ? meta->namespace : NULL,
                  "creationTimestamp", wall_time_format(meta->created).s, "labels", labels, "timestamp",
                  wall_time_format(sampled_at).s, "window", duration_format(search->window).s, key, figures);

    for (size_t i = 0; i < meta->labels.count; i++)
        json_object_set_new(labels, meta->labels.items[i].key, json_string(meta->labels.items[i].value));

    g_autofree char *text = json_to_text(item);
    g_string_append_printf(search->items, "%s%s", search->items->len ? "," : "", text);
}

static void add_node(const NodeView *node, void *search) {
    if (node->sampled_at.usec && is_wanted(search, node->meta))
        add_item(search, node->meta, node->sampled_at, "usage", usage_of(&node->use));
}

static void add_pod(const NodeView *node, const PodView *pod, void *search) {
    if (!is_wanted(search, pod->meta))
        return;

    json_auto_t *containers = json_array();
    for (size_t i = 0; i < pod->container_count; i++) {
        const ContainerView *container = &pod->containers[i];

        if (!container->measured[RESOURCE_CPU] || !container->measured[RESOURCE_MEMORY])
            return;
        json_array_append_new(
            containers, json_pack("{ss so}", "name", container->name, "usage", usage_of(&container->use)));
    }
    add_item(search, pod->meta, node->sampled_at, "containers", json_incref(containers));
}

static char *discovery(void) {
    static const char format[] = "{ss ss ss sb s[ss]}";
    json_auto_t *list = json_pack("{ss ss ss s[oo]}", "kind", "APIResourceList", "apiVersion", "v1",
                                  "groupVersion", GROUP_VERSION, "resources",
                                  json_pack(format, "name", "nodes", "singularName", "", "kind",
                                            "NodeMetrics", "namespaced", false, "verbs", "get", "list"),
                                  json_pack(format, "name", "pods", "singularName", "", "kind", "PodMetrics",
                                            "namespaced", true, "verbs", "get", "list"));

    return json_to_text(list);
}

static bool read_selector(const char *parameter, const char *text, Selector **ret, GError **error) {
    *ret = selector_parse_text(text ? text : "", error);
    if (!*ret)
        g_prefix_error(error, "%s: ", parameter);
    return *ret != NULL;
}

/* `steps` is [namespaces NAMESPACE] RESOURCE [NAME]. */
static bool find_items(Search *search, const Fleet *fleet, char **steps, GError **error) {
    if (g_strv_length(steps) > 2 && g_str_equal(steps[0], "namespaces")) {
        search->namespace = steps[1];
        steps += 2;
    }
    bool well_formed = g_strv_length(steps) <= 2;
    search->name = steps[1];

    if (well_formed && g_str_equal(steps[0], "nodes") && !search->namespace) {
        search->kind = "NodeMetrics";
        fleet_visit_nodes(fleet, NULL, add_node, search);
    } else if (well_formed && g_str_equal(steps[0], "pods") && (search->namespace || !search->name)) {
        search->kind = "PodMetrics";
        fleet_visit_pods(fleet, NULL, add_pod, search);
    } else {
        return error_set(error, ERROR_NOT_FOUND, GROUP_VERSION " has no such resource");
    }
    if (search->name && search->items->len == 0)
        return error_set(error, ERROR_NOT_FOUND, "%s \"%s\" not found", search->kind, search->name);
    return true;
}

char *metrics_api_answer(const Fleet *fleet, const MetricsQuery *query, GError **error) {
    const char *rest = query->path + strlen(METRICS_API_PATH);

    if (g_str_equal(rest, "") || g_str_equal(rest, "/"))
        return discovery();

    g_auto(GStrv) steps = g_strsplit(*rest == '/' ? rest + 1 : query->path, "/", -1);
    g_auto(Search) search = { .window = query->window, .items = g_string_new(NULL) };

    if (!read_selector("labelSelector", query->label_selector, &search.labels, error) ||
        !read_selector("fieldSelector", query->field_selector, &search.fields, error) ||
        !find_items(&search, fleet, steps, error))
        return NULL;
    if (search.name)
        return g_strdup(search.items->str);
    return g_strconcat("{\"kind\":\"", search.kind,
                       "List\",\"apiVersion\":\"" GROUP_VERSION "\",\"metadata\":{},\"items\":[",
                       search.items->str, "]}", NULL);
}

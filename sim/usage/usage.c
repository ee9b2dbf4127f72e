#include "sim/usage/object.h"

#include <math.h>

struct UsageSet {
    GHashTable *of_pods; /* by "namespace/name" */
    GTree *of_cluster;   /* by name, which is the order in which they are tried */
};

/* The objects that one read has fetched. */
typedef struct {
    const UsageQuery *query;
    unsigned inputs;
    const json_t *pod, *node;
} Fetched;

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return strcmp(a, b);
}

UsageSet *usage_set_new(void) {
    UsageSet *set = g_new(UsageSet, 1);

    set->of_pods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, usage_object_free);
    set->of_cluster = g_tree_new_full(compare_names, NULL, NULL, usage_object_free);
    return set;
}

void usage_set_free(UsageSet *set) {
    if (!set)
        return;
    g_hash_table_unref(set->of_pods);
    g_tree_unref(set->of_cluster);
    g_free(set);
}

const char *usage_kind_name(UsageKind kind) {
    return kind == USAGE_OF_POD ? "ResourceUsage" : "ClusterResourceUsage";
}

static char *pod_key(const char *namespace, const char *name) {
    return g_strconcat(namespace, "/", name, NULL);
}

bool usage_set_put(UsageSet *set, UsageKind kind, const json_t *object, GError **error) {
    const char *name = json_string_at(object, "metadata.name");
    const char *given = json_string_at(object, "metadata.namespace");
    const char *namespace = given && *given ? given : "default";
    g_autoptr(GString) faults = g_string_new(NULL);

    if (!name)
        return error_set(error, ERROR_INVALID, "a %s needs a metadata.name", usage_kind_name(kind));

    UsageObject *made = usage_object_new(kind, namespace, name, json_object_get(object, "spec"), faults);
    if (kind == USAGE_OF_POD)
        g_hash_table_replace(set->of_pods, pod_key(namespace, name), made);
    else
        g_tree_replace(set->of_cluster, made->name, made);
    return faults->len == 0 || error_set(error, ERROR_INVALID, "%s", g_strchomp(faults->str));
}

void usage_set_remove(UsageSet *set, UsageKind kind, const char *namespace, const char *name) {
    g_autofree char *key = kind == USAGE_OF_POD ? pod_key(namespace, name) : NULL;

    if (key)
        g_hash_table_remove(set->of_pods, key);
    else
        g_tree_remove(set->of_cluster, name);
}

static const UsageGroup *find_group(const UsageSet *set, const UsageQuery *query, const UsageObject **owner) {
    g_autofree char *key = pod_key(query->namespace, query->pod);
    const UsageGroup *group = NULL;

    if ((*owner = g_hash_table_lookup(set->of_pods, key)))
        return usage_object_group(*owner, query);
    for (GTreeNode *node = g_tree_node_first(set->of_cluster); node && !group;
         node = g_tree_node_next(node)) {
        *owner = g_tree_node_value(node);
        group = usage_object_group(*owner, query);
    }
    return group;
}

static const json_t *find_named(const json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (g_strcmp0(json_string_at(json_array_get(list, i), "name"), name) == 0)
            return json_array_get(list, i);
    }
    return NULL;
}

static const json_t *fetch(ExprVariable variable, void *data) {
    Fetched *fetched = data;
    const UsageQuery *query = fetched->query;
    bool is_node = variable == EXPR_NODE;
    UsageInputs input = is_node ? USAGE_READS_NODE : USAGE_READS_POD;
    const json_t **tree = is_node ? &fetched->node : &fetched->pod;

    if (!(fetched->inputs & input))
        *tree = is_node ? query->fetch_node(query->data) : query->fetch_pod(query->data);
    fetched->inputs |= input;
    if (variable != EXPR_CONTAINER)
        return *tree;

    const json_t *container = find_named(json_at(*tree, "spec.containers"), query->container);
    return container ? container : find_named(json_at(*tree, "spec.initContainers"), query->container);
}

static bool read_figure(const UsageEntry *entry, ExprScope *scope, double *ret, GError **error) {
    if (entry->fault)
        return error_set(error, ERROR_INVALID, "%s", entry->fault);
    *ret = entry->value;
    return !entry->expression || expr_evaluate(entry->expression, scope, ret, error);
}

bool usage_read(const UsageSet *set, const UsageQuery *query, UsageReading *ret) {
    const UsageObject *object = NULL;
    const UsageGroup *group = find_group(set, query, &object);
    Fetched fetched = { query };
    ExprScope scope = { fetch, &fetched, query->now, query->random };

    *ret = (UsageReading){ 0 };
    if (!group)
        return true;

    *ret = (UsageReading){ .matched = true, .kind = object->kind, .object = object->name };
    FOR_EACH_RESOURCE (r) {
        if (read_figure(&group->entries[r], &scope, &ret->value[r], &ret->error[r]))
            continue;
        ret->value[r] = NAN;
        g_prefix_error(&ret->error[r], "%s: container %s: %s: ", object->title, query->container,
                       resource_name(r));
    }
    ret->inputs = fetched.inputs | (scope.read_clock ? USAGE_READS_CLOCK : 0) |
                  (scope.read_random ? USAGE_READS_RANDOM : 0);
    return !ret->error[RESOURCE_CPU] && !ret->error[RESOURCE_MEMORY];
}

void usage_reading_clear(UsageReading *reading) {
    FOR_EACH_RESOURCE (r)
        g_clear_error(&reading->error[r]);
}

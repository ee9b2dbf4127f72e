#include "sim/usage/object.h"

#include "sim/expr/value.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct {
    UsageObject *object;
    GString *faults;
} Loader;

/* The API server drops a field that is null. */
static json_t *field(const json_t *map, const char *key) {
    json_t *value = json_object_get(map, key);

    return json_is_null(value) ? NULL : value;
}

/* A misspelt key must not read as an absent one. NULL `keys` allows any. */
static bool check_map(json_t *map, const char *path, const char *const *keys, GError **error) {
    const char *key = NULL;
    json_t *value = NULL;

    if (map && !json_is_object(map))
        return error_set(error, ERROR_INVALID, "%s must be a map", path);
    json_object_foreach (map, key, value) {
        if (keys && !g_strv_contains(keys, key)) {
            g_autofree char *known = g_strjoinv(" and ", (char **)keys);

            return error_set(error, ERROR_INVALID, "%s has no field \"%s\", only %s", path, key, known);
        }
    }
    return true;
}

static bool read_names(const json_t *map, const char *path, const char *key, GStrv *ret, GError **error) {
    const json_t *list = field(map, key);
    size_t count = json_array_size(list);
    g_auto(GStrv) names = count ? g_new0(char *, count + 1) : NULL;
    bool sound = !list || json_is_array(list);

    for (size_t i = 0; sound && i < count; i++)
        sound = (names[i] = g_strdup(json_string_value(json_array_get(list, i)))) != NULL;
    if (!sound)
        return error_set(error, ERROR_INVALID, "%s.%s must be a list of strings", path, key);
    *ret = g_steal_pointer(&names);
    return true;
}

/* Entries */

static char *scalar_text(const json_t *json) {
    if (json_is_real(json)) /* with all its digits, 0.1 would be rounded up to 0.100000001 */
        return g_strdup_printf("%.15g", json_real_value(json));
    return json_is_string(json) ? g_strdup(json_string_value(json)) : json_to_text(json);
}

static bool read_value(const json_t *json, double *ret, GError **error) {
    g_autofree char *text = scalar_text(json);
    Quantity quantity = { 0 };

    if (!quantity_parse(g_strstrip(text), &quantity, error))
        return false;
    if (quantity.nanos < 0)
        return error_set(error, ERROR_INVALID, "\"%s\" is negative", text);
    *ret = value_to_double(&(Value){ KIND_QUANTITY, .whole = quantity.nanos });
    return true;
}

static bool read_expression(const json_t *json, UsageEntry *entry, GError **error) {
    if (!json_is_string(json))
        return read_value(json, &entry->value, error);
    entry->expression = expr_compile(json_string_value(json), error);
    return entry->expression != NULL;
}

static bool read_entry(json_t *json, UsageEntry *entry, GError **error) {
    Quantity quantity = { 0 };

    if (json_is_string(json) && quantity_parse(json_string_value(json), &quantity, NULL))
        return read_value(json, &entry->value, error);
    if (!json_is_object(json))
        return read_expression(json, entry, error);
    if (!check_map(json, "an entry", KEYS("value", "expression"), error))
        return false;
    if (field(json, "value"))
        return read_value(field(json, "value"), &entry->value, error);
    if (field(json, "expression"))
        return read_expression(field(json, "expression"), entry, error);
    return error_set(error, ERROR_INVALID, "needs a value or an expression");
}

static void clear_entry(UsageEntry *entry) {
    g_free(entry->fault);
    expr_free(entry->expression);
}

/* Groups */

static void report(const Loader *loader, const UsageGroup *group, const char *resource, const char *fault) {
    const char *title = loader->object->title;

    if (!group->containers)
        g_string_append_printf(loader->faults, "%s: " USAGE_ANY_CONTAINER ": %s: %s\n", title, resource,
                               fault);
    for (char **name = group->containers; name && *name; name++)
        g_string_append_printf(loader->faults, "%s: container %s: %s: %s\n", title, *name, resource, fault);
}

/* Resources other than CPU and memory are checked, but nothing measures them. */
static void read_usage(const Loader *loader, UsageGroup *group, json_t *usage) {
    const char *resource = NULL;
    json_t *json = NULL;

    json_object_foreach (usage, resource, json) {
        g_autoptr(GError) error = NULL;
        UsageEntry other = { 0 }, *entry = &other;

        FOR_EACH_RESOURCE (r) {
            if (g_str_equal(resource, resource_name(r)))
                entry = &group->entries[r];
        }
        if (!json_is_null(json) && !read_entry(json, entry, &error)) {
            entry->fault = g_strdelimit(g_strdup(error->message), "\r\n", ' ');
            report(loader, group, resource, entry->fault);
        }
        clear_entry(&other);
    }
}

static UsageGroup *add_group(UsageObject *object) {
    g_array_set_size(object->groups, object->groups->len + 1);
    return &g_array_index(object->groups, UsageGroup, object->groups->len - 1);
}

static void clear_group(void *data) {
    UsageGroup *group = data;

    g_strfreev(group->containers);
    FOR_EACH_RESOURCE (r)
        clear_entry(&group->entries[r]);
}

static bool read_group(const Loader *loader, json_t *json, size_t index, GError **error) {
    g_autofree char *path = g_strdup_printf("spec.usages[%zu]", index);
    g_autofree char *usage_path = g_strconcat(path, ".usage", NULL);
    UsageGroup *group = add_group(loader->object);

    if (!check_map(json, path, KEYS("containers", "usage"), error) ||
        !read_names(json, path, "containers", &group->containers, error) ||
        !check_map(field(json, "usage"), usage_path, NULL, error))
        return false;
    read_usage(loader, group, field(json, "usage"));
    return true;
}

/* Objects */

static bool read_selector(UsageObject *object, json_t *selector, GError **error) {
    return read_names(selector, "spec.selector", "matchNamespaces", &object->namespaces, error) &&
           read_names(selector, "spec.selector", "matchNames", &object->names, error) &&
           check_map(selector, "spec.selector", KEYS("matchNamespaces", "matchNames"), error);
}

static bool read_spec(const Loader *loader, json_t *spec, GError **error) {
    bool selects = loader->object->kind == USAGE_OF_CLUSTER;
    const json_t *groups = field(spec, "usages");

    if (!spec || json_is_null(spec))
        return error_set(error, ERROR_INVALID, "spec is missing");
    if ((selects && !read_selector(loader->object, field(spec, "selector"), error)) ||
        !check_map(spec, "spec", selects ? KEYS("selector", "usages") : KEYS("usages"), error))
        return false;
    if (groups && !json_is_array(groups))
        return error_set(error, ERROR_INVALID, "spec.usages must be a list");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        if (!read_group(loader, json_array_get(groups, i), i, error))
            return false;
    }
    return true;
}

UsageObject *usage_object_new(UsageKind kind, const char *namespace, const char *name, json_t *spec,
                              GString *faults) {
    UsageObject *object = g_new0(UsageObject, 1);
    g_autoptr(GError) error = NULL;

    object->kind = kind;
    object->name = g_strdup(name);
    object->title = kind == USAGE_OF_POD ? g_strdup_printf("%s %s/%s", usage_kind_name(kind), namespace, name)
                                         : g_strdup_printf("%s %s", usage_kind_name(kind), name);
    object->groups = g_array_new(false, true, sizeof(UsageGroup));
    g_array_set_clear_func(object->groups, clear_group);
    if (read_spec(&(Loader){ object, faults }, spec, &error))
        return object;

    g_string_append_printf(faults, "%s: %s\n", object->title, error->message);
    g_array_set_size(object->groups, 0);
    UsageGroup *everyone = add_group(object);
    FOR_EACH_RESOURCE (r)
        everyone->entries[r].fault = g_strdup(error->message);
    return object;
}

void usage_object_free(void *data) {
    UsageObject *object = data;

    g_free(object->name);
    g_free(object->title);
    g_strfreev(object->namespaces);
    g_strfreev(object->names);
    g_array_unref(object->groups);
    g_free(object);
}

static bool allows(GStrv names, const char *name) {
    return !names || g_strv_contains((const char *const *)names, name);
}

const UsageGroup *usage_object_group(const UsageObject *object, const UsageQuery *query) {
    const UsageGroup *unnamed = NULL;

    if (!allows(object->namespaces, query->namespace) || !allows(object->names, query->pod))
        return NULL;
    for (size_t i = 0; i < object->groups->len; i++) {
        const UsageGroup *group = &g_array_index(object->groups, UsageGroup, i);

        if (group->containers && allows(group->containers, query->container))
            return group;
        if (!group->containers && !unnamed)
            unnamed = group;
    }
    return unnamed;
}

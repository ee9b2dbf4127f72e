#include "sim/eval.h"

#include "attune/base/clock.h"
#include "attune/base/quantity.h"
#include "attune/base/settings.h"
#include "attune/base/yaml.h"
#include "sim/usage/usage.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define PROGRAM "attune-sim eval"
#define EXIT_USAGE 2

typedef struct {
    GPtrArray *files;
    bool json;
    WallTime now;
    int64_t seed;
} EvalConfig;

/* What the files hold. As with `kubectl apply`, an object replaces an earlier one of its name. */
typedef struct {
    json_t *pods;   /* by "namespace/name" */
    json_t *nodes;  /* by name */
    json_t *faults; /* the lines from loading each usage object */
    json_t *errors; /* the pods on which each error arose */
    UsageSet *usage;
} Inputs;

typedef struct {
    const json_t *pod, *node;
} Placement;

static bool setting_format(const char *text, void *field, GError **error) {
    *(bool *)field = g_str_equal(text, "json");
    return *(bool *)field || g_str_equal(text, "table") ||
           error_set(error, ERROR_INVALID, "\"%s\" is neither table nor json", text);
}

static bool setting_time(const char *text, void *field, GError **error) {
    return wall_time_parse(text, field, error);
}

static const Setting settings[] = {
    { "filename", setting_strings, offsetof(EvalConfig, files), NULL, "FILE...",
      "YAML or JSON with Pods, Nodes and usage objects; - is standard input", 'f' },
    { "output", setting_format, offsetof(EvalConfig, json), "table", "FORMAT", "table or json", 'o' },
    { "now", setting_time, offsetof(EvalConfig, now), NULL, "TIME",
      "The time that expressions see, such as 2026-01-31T12:00:00Z (default: the present)" },
    { "seed", setting_count, offsetof(EvalConfig, seed), NULL, "N", "Makes Rand() repeatable" },
};

static const CommandLine command_line = {
    PROGRAM,
    "Shows what usage objects say of each container, without a cluster.",
    settings,
    G_N_ELEMENTS(settings),
};

/* Loading */

static void inputs_clear(Inputs *inputs) {
    json_decref(inputs->pods);
    json_decref(inputs->nodes);
    json_decref(inputs->faults);
    json_decref(inputs->errors);
    usage_set_free(inputs->usage);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inputs, inputs_clear)

static const char *namespace_of(const json_t *object) {
    const char *namespace = json_string_at(object, "metadata.namespace");

    return namespace && *namespace ? namespace : "default";
}

static bool all_named(const json_t *list) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_string_at(json_array_get(list, i), "name"))
            return false;
    }
    return true;
}

static bool add_pod(Inputs *inputs, json_t *pod, const char *name, GError **error) {
    g_autofree char *key = g_strconcat(namespace_of(pod), "/", name, NULL);
    const json_t *containers = json_at(pod, "spec.containers");

    if (!json_array_size(containers) || !all_named(containers) ||
        !all_named(json_at(pod, "spec.initContainers")))
        return error_set(error, ERROR_INVALID, "Pod %s needs a list of containers, each with a name", key);
    json_put(pod, "metadata.namespace", json_string(namespace_of(pod)));
    json_object_set(inputs->pods, key, pod);
    return true;
}

static void add_usage(Inputs *inputs, UsageKind kind, const json_t *object, const char *name) {
    g_autofree char *key = g_strconcat(kind == USAGE_OF_POD ? namespace_of(object) : "", "/", name, NULL);
    g_autoptr(GError) error = NULL;

    if (usage_set_put(inputs->usage, kind, object, &error))
        json_object_del(inputs->faults, key);
    else
        json_object_set_new(inputs->faults, key, json_string_nocheck(error->message));
}

/* The items of a PodList need not say that they are pods: that is `implied`. */
static bool add_object(Inputs *inputs, json_t *object, const char *implied, GError **error) {
    const char *kind = json_string_at(object, "kind") ? json_string_at(object, "kind") : implied;
    const char *name = json_string_at(object, "metadata.name");

    if (json_is_array(object)) {
        for (size_t i = 0; i < json_array_size(object); i++) {
            if (!add_object(inputs, json_array_get(object, i), implied, error)) {
                g_prefix_error(error, "item %zu: ", i + 1);
                return false;
            }
        }
        return true;
    }
    if (!*kind)
        return error_set(error, ERROR_INVALID, "not a Kubernetes object: it has no kind");
    if (g_str_has_suffix(kind, "List")) {
        g_autofree char *item_kind = g_strndup(kind, strlen(kind) - strlen("List"));
        json_t *items = json_object_get(object, "items");

        return !items || json_is_null(items) || add_object(inputs, items, item_kind, error);
    }

    if (!name)
        return error_set(error, ERROR_INVALID, "the %s needs a string as its metadata.name", kind);
    if (g_str_equal(kind, "Pod"))
        return add_pod(inputs, object, name, error);
    if (g_str_equal(kind, "Node"))
        json_object_set(inputs->nodes, name, object);
    else if (g_str_equal(kind, usage_kind_name(USAGE_OF_POD)))
        add_usage(inputs, USAGE_OF_POD, object, name);
    else if (g_str_equal(kind, usage_kind_name(USAGE_OF_CLUSTER)))
        add_usage(inputs, USAGE_OF_CLUSTER, object, name);
    else
        fprintf(stderr, PROGRAM ": ignoring %s %s\n", kind, name);
    return true;
}

static json_t *load_standard_input(const char *name, GError **error) {
    g_autofree char *text = g_malloc(YAML_MAX_BYTES + 1);
    size_t length = fread(text, 1, YAML_MAX_BYTES + 1, stdin);

    if (!ferror(stdin))
        return yaml_parse(name, text, length, error);
    error_set_errno(error, errno, "cannot read %s", name);
    return NULL;
}

static bool add_file(Inputs *inputs, const char *path, GError **error) {
    bool piped = g_str_equal(path, "-");
    const char *name = piped ? "standard input" : path;
    json_auto_t *documents = piped ? load_standard_input(name, error) : yaml_load(path, error);

    for (size_t i = 0; i < json_array_size(documents); i++) {
        if (!add_object(inputs, json_array_get(documents, i), "", error)) {
            g_prefix_error(error, "%s: document %zu: ", name, i + 1);
            return false;
        }
    }
    return documents != NULL;
}

/* Reading */

static const json_t *lend_pod(void *placement) {
    return ((Placement *)placement)->pod;
}

static const json_t *lend_node(void *placement) {
    return ((Placement *)placement)->node;
}

/* A pod that names no node is on the only one there is. */
static const json_t *node_of(const Inputs *inputs, const json_t *pod) {
    const char *name = json_string_at(pod, "spec.nodeName");

    if (name)
        return json_object_get(inputs->nodes, name);
    return json_object_size(inputs->nodes) == 1 ? json_object_iter_value(json_object_iter(inputs->nodes))
                                                : NULL;
}

static json_t *json_from_figure(double figure) {
    if (isnan(figure))
        return json_null();
    return figure == trunc(figure) && figure < 0x1p63 ? json_integer((json_int_t)figure) : json_real(figure);
}

static void note_error(Inputs *inputs, const UsageQuery *query, const char *message) {
    if (!json_object_get(inputs->errors, message))
        json_object_set_new_nocheck(inputs->errors, message, json_array());
    json_array_append_new(json_object_get(inputs->errors, message),
                          json_sprintf("%s/%s", query->namespace, query->pod));
}

static json_t *read_container(Inputs *inputs, UsageQuery query, const json_t *container) {
    g_auto(UsageReading) reading = { 0 };

    query.container = json_string_at(container, "name");
    usage_read(inputs->usage, &query, &reading);
    FOR_EACH_RESOURCE (r) {
        if (reading.error[r])
            note_error(inputs, &query, reading.error[r]->message);
    }
    return json_pack("{ss ss ss so so}", "namespace", query.namespace, "pod", query.pod, "container",
                     query.container, "cpu_cores", json_from_figure(reading.value[RESOURCE_CPU]),
                     "memory_bytes", json_from_figure(reading.value[RESOURCE_MEMORY]));
}

static json_t *read_pods(Inputs *inputs, WallTime now, GRand *random) {
    json_t *rows = json_array(), *pod = NULL, *container = NULL;
    const char *key = NULL;
    size_t i = 0;

    json_object_foreach (inputs->pods, key, pod) {
        Placement placement = { pod, node_of(inputs, pod) };
        UsageQuery query = {
            namespace_of(pod),
            json_string_at(pod, "metadata.name"),
            NULL,
            lend_pod,
            lend_node,
            &placement,
            now,
            random,
        };

        json_array_foreach (json_at(pod, "spec.containers"), i, container)
            json_array_append_new(rows, read_container(inputs, query, container));
        json_array_foreach (json_at(pod, "spec.initContainers"), i, container) {
            if (g_strcmp0(json_string_at(container, "restartPolicy"), "Always") == 0)
                json_array_append_new(rows, read_container(inputs, query, container));
        }
    }
    return rows;
}

/* Printing */

static ShortText format_figure(const json_t *figure, Resource resource) {
    double amount = json_number_value(figure) * (resource == RESOURCE_CPU ? 1000 : 1);
    ShortText text = { "error" };

    if (json_is_null(figure))
        return text;
    if (amount < 0x1p62 && (amount >= 1 || amount == 0))
        return amount_format(resource, llround(amount));
    g_snprintf(text.s, sizeof text.s, "%g", json_number_value(figure));
    return text;
}

static void print_table(const json_t *rows) {
    static const char *const keys[] = { "namespace", "pod", "container" };
    int width[G_N_ELEMENTS(keys)] = { strlen("NAMESPACE"), strlen("POD"), strlen("CONTAINER") };
    const json_t *row = NULL;
    size_t i = 0;

    json_array_foreach (rows, i, row) {
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            width[k] = MAX(width[k], (int)json_string_length(json_at(row, keys[k])));
    }
    printf("%-*s   %-*s   %-*s   %-8s   MEMORY\n", width[0], "NAMESPACE", width[1], "POD", width[2],
           "CONTAINER", "CPU");
    json_array_foreach (rows, i, row) {
        for (size_t k = 0; k < G_N_ELEMENTS(keys); k++)
            printf("%-*s   ", width[k], json_string_at(row, keys[k]));
        printf("%-8s   %s\n", format_figure(json_at(row, "cpu_cores"), RESOURCE_CPU).s,
               format_figure(json_at(row, "memory_bytes"), RESOURCE_MEMORY).s);
    }
}

/* Whether a fault found on loading came up again for some container. */
static bool arose(const Inputs *inputs, const char *fault) {
    g_auto(GStrv) halves = g_strsplit(fault, USAGE_ANY_CONTAINER, 2);
    const char *message = NULL;
    json_t *pods = NULL;

    json_object_foreach (inputs->errors, message, pods) {
        if (g_str_has_prefix(message, halves[0]) && (!halves[1] || g_str_has_suffix(message, halves[1])))
            return true;
    }
    return false;
}

static void print_errors(const Inputs *inputs) {
    const char *key = NULL;
    json_t *value = NULL;

    json_object_foreach (inputs->faults, key, value) {
        g_auto(GStrv) lines = g_strsplit(json_string_value(value), "\n", -1);

        for (char **line = lines; *line; line++) {
            if (!arose(inputs, *line))
                fprintf(stderr, PROGRAM ": %s\n", *line);
        }
    }
    json_object_foreach (inputs->errors, key, value) {
        fprintf(stderr, PROGRAM ": pod %s", json_string_value(json_array_get(value, 0)));
        if (json_array_size(value) > 1)
            fprintf(stderr, " and %zu more", json_array_size(value) - 1);
        fprintf(stderr, ": %s\n", key);
    }
}

static bool print_rows(const json_t *rows, bool as_json, GError **error) {
    if (as_json) {
        json_dumpf(rows, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        print_table(rows);
    }
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_set_errno(error, errno, "cannot write the result");
}

static bool evaluate_files(Inputs *inputs, const EvalConfig *config, GError **error) {
    g_autoptr(GRand) random = g_rand_new_with_seed(config->seed);

    for (size_t i = 0; i < config->files->len; i++) {
        if (!add_file(inputs, config->files->pdata[i], error))
            return false;
    }
    if (json_object_size(inputs->pods) == 0)
        fprintf(stderr, PROGRAM ": the files hold no Pod\n");

    json_auto_t *rows = read_pods(inputs, config->now, random);
    return print_rows(rows, config->json, error);
}

int eval_main(int argc, char **argv) {
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    EvalConfig config = { files, .now = clock_wall(clock_system()), .seed = g_random_int() };
    g_autoptr(GError) error = NULL;

    settings_parse_or_exit(&command_line, argc, argv, &config, files);
    if (files->len == 0) {
        fprintf(stderr, PROGRAM ": name a file with -f (see --help)\n");
        return EXIT_USAGE;
    }

    g_auto(Inputs) inputs = { json_object(), json_object(), json_object(), json_object(), usage_set_new() };
    if (!evaluate_files(&inputs, &config, &error)) {
        fprintf(stderr, PROGRAM ": %s\n", error->message);
        return EXIT_FAILURE;
    }
    print_errors(&inputs);
    return json_object_size(inputs.faults) || json_object_size(inputs.errors) ? EXIT_FAILURE : EXIT_SUCCESS;
}

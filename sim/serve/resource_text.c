#include "sim/serve/resource_text.h"

#include <inttypes.h>

typedef enum {
    CONTAINER_CPU,
    CONTAINER_MEMORY,
    CONTAINER_START,
    POD_CPU,
    POD_MEMORY,
    NODE_CPU,
    NODE_MEMORY,
    SCRAPE_ERROR,
    FAMILY_COUNT,
} Family;

static const struct {
    const char *name, *type, *help;
} families[FAMILY_COUNT] = {
    [CONTAINER_CPU] = { "container_cpu_usage_seconds_total", "counter", "CPU time of the container." },
    [CONTAINER_MEMORY] = { "container_memory_working_set_bytes", "gauge", "Working set of the container." },
    [CONTAINER_START] = { "container_start_time_seconds", "gauge", "When the container started." },
    [POD_CPU] = { "pod_cpu_usage_seconds_total", "counter", "CPU time of the pod." },
    [POD_MEMORY] = { "pod_memory_working_set_bytes", "gauge", "Working set of the pod." },
    [NODE_CPU] = { "node_cpu_usage_seconds_total", "counter", "CPU time of the node's pods." },
    [NODE_MEMORY] = { "node_memory_working_set_bytes", "gauge", "Working set of the node's pods." },
    [SCRAPE_ERROR] = { "scrape_error", "gauge", "Always 0." },
};

/* The format wants each family's samples together, and they are met pod by pod. */
typedef struct {
    GString *of[FAMILY_COUNT];
} Page;

/* With the time of the sample, from which a reader works out the rate. */
static void add(Page *page, Family family, const char *labels, double value, const NodeView *node) {
    if (node->sampled_at.usec)
        g_string_append_printf(page->of[family], "%s%s %.15g %" PRId64 "\n", families[family].name, labels,
                               value, node->sampled_at.usec / USEC_PER_MSEC);
}

/* The API server lets no name through that would need escaping. */
static void add_pod(const NodeView *node, const PodView *pod, void *page) {
    g_autofree char *pod_labels =
        g_strdup_printf("{namespace=\"%s\",pod=\"%s\"}", pod->meta->namespace, pod->meta->name);
    bool measured[RESOURCE_COUNT] = { true, true };

    for (size_t i = 0; i < pod->container_count; i++) {
        const ContainerView *container = &pod->containers[i];
        g_autofree char *labels = g_strdup_printf("{container=\"%s\",%s", container->name, pod_labels + 1);

        add(page, CONTAINER_START, labels, (double)container->started_at.usec / USEC_PER_SEC, node);
        if (container->measured[RESOURCE_CPU])
            add(page, CONTAINER_CPU, labels, container->use.cpu_seconds, node);
        if (container->measured[RESOURCE_MEMORY])
            add(page, CONTAINER_MEMORY, labels, (double)container->use.working_set_bytes, node);
        FOR_EACH_RESOURCE (r)
            measured[r] = measured[r] && container->measured[r];
    }
    if (measured[RESOURCE_CPU])
        add(page, POD_CPU, pod_labels, pod->use.cpu_seconds, node);
    if (measured[RESOURCE_MEMORY])
        add(page, POD_MEMORY, pod_labels, (double)pod->use.working_set_bytes, node);
}

static void add_node(const NodeView *node, void *page) {
    add(page, NODE_CPU, "", node->use.cpu_seconds, node);
    add(page, NODE_MEMORY, "", (double)node->use.working_set_bytes, node);
    add(page, SCRAPE_ERROR, "", 0, node);
}

char *resource_text(const Fleet *fleet, const char *node) {
    GString *text = g_string_new(NULL);
    Page page;

    for (Family f = 0; f < FAMILY_COUNT; f++)
        page.of[f] = g_string_new(NULL);
    bool found =
        fleet_visit_nodes(fleet, node, add_node, &page) && fleet_visit_pods(fleet, node, add_pod, &page);

    for (Family f = 0; f < FAMILY_COUNT; f++) {
        g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n%s", families[f].name, families[f].help,
                               families[f].name, families[f].type, page.of[f]->str);
        g_string_free(page.of[f], TRUE);
    }
    return g_string_free(text, !found);
}

#include "sim/objects.h"

#include "lib/kube/fields.h"

static bool is_direction(const char *key) {
    return g_str_has_prefix(key, SIM_PREFIX);
}

static Labels read_directions(const json_t *json) {
    return labels_from_json(json_at(json, "metadata.annotations"), is_direction);
}

/* Shares most of its values with the original. Items of a list come without their kind. */
static json_t *trimmed(const KubeKind *kind, json_t *json) {
    json_t *copy = json_copy(json), *metadata = json_copy(json_at(json, "metadata"));

    json_object_del(metadata, "managedFields");
    json_put(copy, "metadata", metadata);
    json_put(copy, "apiVersion", json_string(kind->api_version));
    json_put(copy, "kind", json_string(kind->name));
    return copy;
}

static void parse_pod(void *data, json_t *json) {
    PodObject *object = data;
    json_auto_t *kept = trimmed(&sim_pods, json);
    g_autofree char *text = json_to_text(kept);

    kube_pods.parse(object, json);
    object->directions = read_directions(json);
    object->text = g_strdup(text); /* without the slack of a growing buffer */
    if (text_at_is(json, "spec.restartPolicy", "Never"))
        object->restart_policy = RESTART_NEVER;
    else if (text_at_is(json, "spec.restartPolicy", "OnFailure"))
        object->restart_policy = RESTART_ON_FAILURE;
}

static void clear_pod(void *data) {
    PodObject *object = data;

    kube_pods.clear(object);
    labels_clear(&object->directions);
    g_free(object->text);
}

static void parse_node(void *data, json_t *json) {
    NodeObject *object = data;

    kube_nodes.parse(object, json);
    object->directions = read_directions(json);
    if (labels_get(&object->directions, SIM_NODE_ANNOTATION)) {
        json_auto_t *kept = trimmed(&sim_nodes, json);

        object->json = json_deep_copy(kept);
    }
}

static void clear_node(void *data) {
    NodeObject *object = data;

    labels_clear(&object->directions);
    json_decref(object->json);
}

const KubeKind sim_pods = {
    "v1",
    "pods",
    "Pod",
    .namespaced = true,
    .size = sizeof(PodObject),
    .parse = parse_pod,
    .clear = clear_pod,
};
const KubeKind sim_nodes = {
    "v1", "nodes", "Node", .size = sizeof(NodeObject), .parse = parse_node, .clear = clear_node,
};

json_t *pod_object_json(const PodObject *object) {
    return json_parse_object(object->text, strlen(object->text), NULL);
}

json_t *pod_object_outline(const PodObject *object) {
    json_auto_t *whole = pod_object_json(object);

    return json_pack("{sO s{sO* sO*}}", "metadata", json_at(whole, "metadata"), "spec", "containers",
                     json_at(whole, "spec.containers"), "initContainers",
                     json_at(whole, "spec.initContainers"));
}

bool text_reads_beyond_outline(const char *text) {
    /* Any "pod" but in pod.metadata, pod.spec.containers, pod.SinceSecond and SinceSecond(pod). */
    return g_regex_match_simple(
        "pod\\b(?!\\.(metadata|spec\\.containers|SinceSecond)\\b|(?<=SinceSecond\\(pod)\\))", text, 0, 0);
}

bool node_object_is_for(const NodeObject *object, const char *simulator) {
    const char *runtime = json_string_at(object->json, "status.nodeInfo.containerRuntimeVersion");

    return g_strcmp0(labels_get(&object->directions, SIM_NODE_ANNOTATION), simulator) == 0 &&
           (!runtime || !*runtime || g_str_has_prefix(runtime, SIM_RUNTIME));
}

json_t *find_condition(const json_t *object, const char *type) {
    return find_element(json_at(object, "status.conditions"), "type", type);
}

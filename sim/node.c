#include "sim/node.h"

#include "lib/kube/fields.h"
#include "sim/script.h"
#include "sim/view.h"

#include <inttypes.h>

#define SIMULATED SIM_PREFIX "simulated"
#define LEASE_SECONDS 40

static const struct {
    const char *type;
    Pressure pressure; /* 0 for Ready */
    const char *if_true, *if_false;
} conditions[] = {
    { "MemoryPressure", PRESSURE_MEMORY, "KubeletHasInsufficientMemory", "KubeletHasSufficientMemory" },
    { "DiskPressure", PRESSURE_DISK, "KubeletHasDiskPressure", "KubeletHasNoDiskPressure" },
    { "PIDPressure", PRESSURE_PID, "KubeletHasInsufficientPID", "KubeletHasSufficientPID" },
    { "Ready", 0, "KubeletReady", "KubeletNotReady" },
};

static json_t *changed_conditions(const json_t *node, const Script *script, WallTime now) {
    json_t *changed = json_array();
    ShortText time = wall_time_format(now);

    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        bool holds =
            conditions[i].pressure ? script->pressure & conditions[i].pressure : !script->node_not_ready;
        const char *status = holds ? "True" : "False";

        if (text_at_is(find_condition(node, conditions[i].type), "status", status))
            continue;
        json_array_append_new(changed,
                              json_pack("{ss ss ss ss ss ss}", "type", conditions[i].type, "status", status,
                                        "reason", holds ? conditions[i].if_true : conditions[i].if_false,
                                        "message", "simulated by attune-sim", "lastHeartbeatTime", time.s,
                                        "lastTransitionTime", time.s));
    }
    return changed;
}

static json_t *capacity_json(const Config *config) {
    json_t *capacity =
        json_pack("{so ss}", "pods", json_sprintf("%" PRId64, config->max_pods), "ephemeral-storage", "1Ti");

    FOR_EACH_RESOURCE (r)
        json_put(capacity, resource_name(r), json_from_amount(r, config->capacity[r]));
    return capacity;
}

/* Leads metrics-server, which takes it for the kubelet's, to the address at which we serve. */
static void put_address(json_t *status, const json_t *node, const ServeAddress *address) {
    json_auto_t *addresses = json_pack("[{ss ss}]", "type", "InternalIP", "address", address->ip);

    if (json_equal(addresses, json_at(node, "status.addresses")) &&
        json_int_at(node, "status.daemonEndpoints.kubeletEndpoint.Port", 0) == address->port)
        return;
    if (node)
        json_array_append_new(addresses, json_pack("{ss}", "$patch", "replace"));
    json_put(status, "addresses", json_incref(addresses));
    json_put(status, "daemonEndpoints.kubeletEndpoint.Port", json_integer(address->port));
}

/* What the status of `node`, which may be NULL, lacks. */
static json_t *status_json(const Config *config, const json_t *node, const Script *script,
                           const char *version, WallTime now) {
    json_t *status = json_object();
    json_auto_t *changed = changed_conditions(node, script, now);
    const char *runtime = json_string_at(node, "status.nodeInfo.containerRuntimeVersion");

    if (json_array_size(changed) > 0)
        json_put(status, "conditions", json_incref(changed));
    if (!json_at(node, "status.allocatable")) {
        json_put(status, "capacity", capacity_json(config));
        json_put(status, "allocatable", capacity_json(config));
    }
    if (!runtime || !*runtime)
        json_put(status, "nodeInfo",
                 json_pack("{ss ss ss ss}", "kubeletVersion", version, "containerRuntimeVersion",
                           SIM_RUNTIME ATTUNE_VERSION, "operatingSystem", "linux", "architecture", "amd64"));
    if (config->serve.text)
        put_address(status, node, &config->serve);
    return status;
}

static json_t *labels_json(const Config *config, const char *name) {
    json_t *labels = json_pack("{ss ss ss ss}", SIMULATED, "true", "kubernetes.io/hostname", name,
                               "kubernetes.io/os", "linux", "kubernetes.io/arch", "amd64");

    for (unsigned i = 0; config->labels && i < config->labels->len; i++) {
        g_auto(GStrv) parts = g_strsplit(config->labels->pdata[i], "=", 2);

        json_object_set_new(labels, parts[0], json_string(parts[1]));
    }
    return labels;
}

json_t *node_json(const Config *config, const char *name, const char *version, WallTime now) {
    json_t *node =
        json_pack("{ss ss s{ss so s{ss so}} so}", "apiVersion", "v1", "kind", "Node", "metadata", "name",
                  name, "labels", labels_json(config, name), "annotations", SIM_NODE_ANNOTATION, config->name,
                  METRICS_PATH_ANNOTATION, json_sprintf(METRICS_PATH_FORMAT, name), "status",
                  status_json(config, NULL, &(Script){ 0 }, version, now));

    if (!config->no_taint)
        json_put(node, "spec.taints",
                 json_pack("[{ss ss ss}]", "key", SIMULATED, "value", "true", "effect", "NoSchedule"));
    return node;
}

json_t *node_status_patch(const Config *config, const NodeObject *object, const char *version, WallTime now) {
    const Meta *meta = &object->node.meta;
    Script script = script_read(&object->directions, NULL, NULL);
    json_auto_t *status = status_json(config, object->json, &script, version, now);
    json_auto_t *metadata = json_object();

    if (!json_object_get(json_at(object->json, "metadata.annotations"), METRICS_PATH_ANNOTATION))
        json_put(metadata, "annotations",
                 json_pack("{so}", METRICS_PATH_ANNOTATION, json_sprintf(METRICS_PATH_FORMAT, meta->name)));
    if (json_object_size(status) + json_object_size(metadata) == 0)
        return NULL;
    json_put(metadata, "resourceVersion", json_string(meta->resource_version));
    return json_pack("{sO sO}", "metadata", metadata, "status", status);
}

json_t *node_lease_json(const Meta *node, WallTime now) {
    return json_pack("{ss ss s{ss s[{ss ss ss ss}]} s{ss si so}}", "apiVersion", "coordination.k8s.io/v1",
                     "kind", "Lease", "metadata", "name", node->name, "ownerReferences", "apiVersion", "v1",
                     "kind", "Node", "name", node->name, "uid", node->uid, "spec", "holderIdentity",
                     node->name, "leaseDurationSeconds", LEASE_SECONDS, "renewTime", json_from_time(now));
}

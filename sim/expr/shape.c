#include "sim/expr/shape.h"

#define ANY (&plain[KIND_ANY])
#define BOOL (&plain[KIND_BOOL])
#define INT (&plain[KIND_INT])
#define STRING (&plain[KIND_STRING])
#define TIME (&plain[KIND_TIME])
#define LIST (&plain[KIND_LIST])
#define MAP (&plain[KIND_MAP]) /* also an object whose fields are not listed here */
#define LIST_OF(shape) (&(const Shape){ KIND_LIST, .element = (shape) })
/* clang-format off */
#define OBJECT(name, ...)                                                                                    \
    {                                                                                                        \
        KIND_OBJECT, (name), (const Fields[]) {                                                              \
            __VA_ARGS__, { 0 }                                                                               \
        }                                                                                                    \
    }
/* clang-format on */

static const Shape plain[KIND_COUNT] = {
    { KIND_ANY },
    { KIND_NULL },
    { KIND_BOOL },
    { KIND_INT },
    { KIND_UINT },
    { KIND_DOUBLE },
    { KIND_QUANTITY },
    { KIND_DURATION },
    { KIND_TIME },
    { KIND_STRING },
    { KIND_LIST, .element = ANY },
    { KIND_MAP, .element = ANY },
    { KIND_MAP, .element = ANY },
};

static const Shape strings = { KIND_MAP, .element = STRING };
static const Shape resource_list = { KIND_MAP, .element = &plain[KIND_QUANTITY] };

/* The fields of Kubernetes 1.34. */
/* clang-format off */
static const Shape metadata = OBJECT("metadata",
    { "name namespace generateName uid resourceVersion selfLink ", STRING },
    { "labels annotations ", &strings },
    { "creationTimestamp deletionTimestamp ", TIME },
    { "generation deletionGracePeriodSeconds ", INT },
    { "ownerReferences finalizers managedFields ", LIST });

static const Shape resources = OBJECT("resources",
    { "requests limits ", &resource_list },
    { "claims ", LIST });

static const Shape env_var = OBJECT("an environment variable",
    { "name value ", STRING },
    { "valueFrom ", MAP });

static const Shape container = OBJECT("a container",
    { "name image imagePullPolicy workingDir restartPolicy ", STRING },
    { "terminationMessagePath terminationMessagePolicy ", STRING },
    { "resources ", &resources },
    { "env ", LIST_OF(&env_var) },
    { "command args ports envFrom resizePolicy restartPolicyRules volumeMounts volumeDevices ", LIST },
    { "livenessProbe readinessProbe startupProbe lifecycle securityContext ", MAP },
    { "stdin stdinOnce tty ", BOOL });

static const Shape condition = OBJECT("a condition",
    { "type status reason message ", STRING },
    { "lastTransitionTime lastProbeTime lastHeartbeatTime ", TIME },
    { "observedGeneration ", INT });

static const Shape run = OBJECT("a container's state",
    { "reason message containerID ", STRING },
    { "startedAt finishedAt ", TIME },
    { "exitCode signal ", INT });

static const Shape state = OBJECT("state",
    { "waiting running terminated ", &run });

static const Shape container_status = OBJECT("a container's status",
    { "name image imageID containerID stopSignal ", STRING },
    { "state lastState ", &state },
    { "ready started ", BOOL },
    { "restartCount ", INT },
    { "resources ", &resources },
    { "allocatedResources ", &resource_list },
    { "volumeMounts allocatedResourcesStatus ", LIST },
    { "user ", MAP });

static const Shape pod_spec = OBJECT("a pod's spec",
    { "containers initContainers ", LIST_OF(&container) },
    { "nodeName restartPolicy schedulerName serviceAccount serviceAccountName priorityClassName ", STRING },
    { "runtimeClassName preemptionPolicy dnsPolicy hostname hostnameOverride subdomain ", STRING },
    { "nodeSelector ", &strings },
    { "resources ", &resources },
    { "overhead ", &resource_list },
    { "priority activeDeadlineSeconds terminationGracePeriodSeconds ", INT },
    { "hostNetwork hostPID hostIPC hostUsers shareProcessNamespace enableServiceLinks ", BOOL },
    { "automountServiceAccountToken setHostnameAsFQDN ", BOOL },
    { "volumes ephemeralContainers tolerations imagePullSecrets hostAliases readinessGates ", LIST },
    { "schedulingGates topologySpreadConstraints resourceClaims ", LIST },
    { "affinity securityContext dnsConfig os ", MAP });

static const Shape pod_status = OBJECT("a pod's status",
    { "phase reason message qosClass resize nominatedNodeName hostIP podIP ", STRING },
    { "containerStatuses initContainerStatuses ephemeralContainerStatuses ", LIST_OF(&container_status) },
    { "conditions ", LIST_OF(&condition) },
    { "startTime ", TIME },
    { "observedGeneration ", INT },
    { "hostIPs podIPs resourceClaimStatuses ", LIST },
    { "extendedResourceClaimStatus ", MAP });

static const Shape node_spec = OBJECT("a node's spec",
    { "podCIDR providerID externalID ", STRING },
    { "unschedulable ", BOOL },
    { "taints podCIDRs ", LIST },
    { "configSource ", MAP });

static const Shape node_status = OBJECT("a node's status",
    { "allocatable capacity ", &resource_list },
    { "conditions ", LIST_OF(&condition) },
    { "phase ", STRING },
    { "addresses images volumesInUse volumesAttached runtimeHandlers ", LIST },
    { "nodeInfo daemonEndpoints config features ", MAP });

static const Shape pod = OBJECT("a pod",
    { "metadata ", &metadata }, { "spec ", &pod_spec }, { "status ", &pod_status },
    { "apiVersion kind ", STRING });

static const Shape node = OBJECT("a node",
    { "metadata ", &metadata }, { "spec ", &node_spec }, { "status ", &node_status },
    { "apiVersion kind ", STRING });
/* clang-format on */

const Shape *shape_of_kind(Kind kind) {
    return &plain[kind];
}

const Shape *shape_of_variable(ExprVariable variable) {
    return variable == EXPR_POD ? &pod : variable == EXPR_NODE ? &node : &container;
}

static const Shape *find_field(const Shape *shape, const char *name) {
    size_t length = strlen(name);

    for (const Fields *row = shape->fields; row->names; row++) {
        for (const char *word = row->names, *end; (end = strchr(word, ' ')); word = end + 1) {
            if ((size_t)(end - word) == length && memcmp(word, name, length) == 0)
                return row->shape;
        }
    }
    return NULL;
}

static bool means_annotation(const Shape *shape, const char *name, bool indexed) {
    return indexed && shape == &metadata && !find_field(shape, name);
}

const Shape *shape_member(const Shape *shape, const char *name, bool indexed, GError **error) {
    if (shape->kind == KIND_ANY || shape->kind == KIND_MAP)
        return shape->element ? shape->element : ANY;
    if (means_annotation(shape, name, indexed))
        return STRING;

    const Shape *field = shape->fields ? find_field(shape, name) : NULL;
    if (!field)
        error_set(error, ERROR_UNSUPPORTED, "%s has no field \"%s\"",
                  shape->name ? shape->name : kind_name(shape->kind), name);
    return field;
}

static Kind kind_of_json(const json_t *json) {
    static const Kind kinds[] = {
        [JSON_OBJECT] = KIND_MAP,  [JSON_ARRAY] = KIND_LIST,  [JSON_STRING] = KIND_STRING,
        [JSON_INTEGER] = KIND_INT, [JSON_REAL] = KIND_DOUBLE, [JSON_TRUE] = KIND_BOOL,
        [JSON_FALSE] = KIND_BOOL,  [JSON_NULL] = KIND_NULL,
    };

    return json ? kinds[json_typeof(json)] : KIND_NULL;
}

static bool read_quantity(const json_t *json, Value *ret, GError **error) {
    g_autofree char *number = json && !json_is_string(json) ? json_to_text(json) : NULL;
    Quantity quantity = { 0 };

    return (!json || quantity_parse(number ? number : json_string_value(json), &quantity, error)) &&
           value_from_whole(KIND_QUANTITY, quantity.nanos, ret, error);
}

static bool read_time(const json_t *json, Value *ret, GError **error) {
    WallTime time = { 0 };

    if (!json_is_string(json))
        return error_set(error, ERROR_NOT_FOUND, "the timestamp is not set");
    return wall_time_parse(json_string_value(json), &time, error) &&
           value_from_whole(KIND_TIME, time.usec, ret, error);
}

bool value_from_json(const Shape *shape, const json_t *json, Value *ret, GError **error) {
    Kind kind = kind_of_json(json);

    if (kind == KIND_NULL) {
        json = NULL;
        kind = shape->kind == KIND_ANY ? KIND_NULL : shape->kind;
    }
    if (shape->kind == KIND_QUANTITY)
        return read_quantity(json, ret, error);
    if (shape->kind == KIND_TIME)
        return read_time(json, ret, error);

    /* Where a file holds something other than its shape, the file is believed. */
    if (kind != shape->kind && !(kind == KIND_MAP && shape->kind == KIND_OBJECT))
        shape = &plain[kind];
    if (kind >= KIND_LIST)
        *ret = (Value){ shape->kind, .shape = shape, .json = json };
    else if (kind == KIND_STRING)
        *ret = (Value){ kind, .string = json ? json_string_value(json) : "" };
    else if (kind == KIND_DOUBLE)
        *ret = value_double(json_real_value(json));
    else
        *ret = (Value){ kind, .whole = kind == KIND_BOOL ? json_is_true(json) : json_integer_value(json) };
    return true;
}

bool value_member(const Value *value, const char *name, bool indexed, Value *ret, GError **error) {
    const Shape *shape = value->kind >= KIND_LIST ? value->shape : &plain[value->kind];
    const Shape *member = shape_member(shape, name, indexed, error);

    if (!member)
        return false;

    bool annotation = means_annotation(shape, name, indexed);
    const json_t *map = annotation ? json_object_get(value->json, "annotations") : value->json;
    const json_t *json = json_object_get(map, name);
    if (!json && (annotation || (shape->kind == KIND_MAP && shape != &resource_list)))
        return error_set(error, ERROR_NOT_FOUND, "there is no %s \"%s\"", annotation ? "annotation" : "key",
                         name);
    return value_from_json(member, json, ret, error);
}

bool value_item(const Value *list, size_t index, Value *ret, GError **error) {
    if (!list->items)
        return value_from_json(list->shape->element, json_array_get(list->json, index), ret, error);
    *ret = list->items[index];
    return true;
}

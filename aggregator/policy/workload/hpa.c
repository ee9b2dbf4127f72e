#include "aggregator/policy/workload/hpa.h"

#include "aggregator/apply/tracking.h"
#include "aggregator/policy/memo.h"
#include "attune/base/quantity.h"

#include <inttypes.h>

#define TARGET "target.averageUtilization"

/* The part of a metric that holds a utilisation target for the resource, or NULL. */
static json_t *utilisation_in(const json_t *metric, Resource r) {
    json_t *source = json_at(metric, json_at(metric, "resource") ? "resource" : "containerResource");

    return g_strcmp0(json_string_at(source, "name"), resource_name(r)) == 0 &&
                   json_int_at(source, TARGET, 0) > 0
               ? source
               : NULL;
}

bool hpa_scales_on(const Document *hpa, Resource resource) {
    const json_t *metrics = json_at(hpa->json, "spec.metrics");

    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (utilisation_in(json_array_get(metrics, i), resource))
            return true;
    return false;
}

int64_t hpa_target_for(int64_t first_target, Amount first_request, Size now) {
    __int128 target = (__int128)first_target * first_request / now.request;
    __int128 most = now.limit > now.request ? (__int128)now.limit * 100 / now.request : 100;

    if (now.request == first_request)
        return first_target;
    most = MIN(most, INT32_MAX);
    return (int64_t)CLAMP(target, 1, most);
}

/* The HPA divides the pods' total usage by their total request, so it is the mean pod that matters. */
typedef struct {
    Size now;
    Amount first_request; /* when the HPA's author chose its target */
    bool known;
} MeanPod;

/* `only` names one container, or is NULL. */
static MeanPod one_pod(const Pod *pod, const Record *record, const char *only, Resource r, bool resized) {
    MeanPod sum = { 0 };
    bool unlimited = false;

    for (size_t i = 0; i < pod->container_count; i++) {
        const Container *container = &pod->containers[i];
        const RecordedContainer *recorded = resized ? record_container(record, container->name) : NULL;
        Size size = container->spec.of[r];

        if (container->role == CONTAINER_INIT || (only && !g_str_equal(only, container->name)))
            continue;
        if (!size.request)
            return (MeanPod){ 0 };
        sum.known = true;
        sum.now.request += size.request;
        sum.now.limit += size.limit;
        sum.first_request += recorded ? recorded->original.of[r].request : size.request;
        unlimited |= !size.limit;
    }
    if (unlimited)
        sum.now.limit = 0;
    return sum;
}

static MeanPod mean_pod(const Document *hpa, const GPtrArray *pods, const GPtrArray *records,
                        const char *only, Resource r) {
    MeanPod sum = { 0 };
    int64_t count = 0;

    for (size_t i = 0; i < pods->len; i++) {
        const Pod *pod = pods->pdata[i];
        const Record *record = records->pdata[i];
        MeanPod one = one_pod(pod, record, only, r, record->applied.usec > hpa->meta.created.usec);

        if (!one.known || pod->meta.deleting || pod->oversized || pod->has_pod_resources ||
            pod_is_boosted(pod))
            continue;
        count++;
        sum.now.request += one.now.request;
        sum.now.limit += one.now.limit;
        sum.first_request += one.first_request;
    }
    if (!count)
        return sum;
    return (MeanPod){ { sum.now.request / count, sum.now.limit / count }, sum.first_request / count, true };
}

static char *key_of(const char *topic, const char *container) {
    return container ? annotation_key(topic, container) : g_strconcat("attune.io/", topic, NULL);
}

/* Changes `source` and adds to `annotations`, if the target must move. */
static void retune(const Document *hpa, json_t *source, Resource r, MeanPod pod, bool remember,
                   json_t *annotations, GString *story) {
    const char *container = json_string_at(source, "container");
    g_autofree char *target_topic = g_strdup_printf("original-target-%s", resource_name(r));
    g_autofree char *request_topic = g_strdup_printf("original-%s-request", resource_name(r));
    g_autofree char *target_key = key_of(target_topic, container);
    g_autofree char *request_key = key_of(request_topic, container);
    const char *stored_target = labels_get(&hpa->meta.annotations, target_key);
    const char *stored_request = labels_get(&hpa->meta.annotations, request_key);
    int64_t present = json_int_at(source, TARGET, 0);
    gint64 first_target = 0;
    Amount first_request = 0;

    bool stored = stored_target && stored_request &&
                  g_ascii_string_to_signed(stored_target, 10, 1, INT32_MAX, &first_target, NULL) &&
                  amount_parse(r, stored_request, &first_request, NULL) && first_request;
    if (!stored) {
        first_target = present;
        first_request = pod.first_request ? pod.first_request : pod.now.request;
    }

    int64_t target = hpa_target_for(first_target, first_request, pod.now);
    if (target == present && (stored || !remember))
        return;
    json_put(source, TARGET, json_integer(target));
    json_object_set_new(annotations, target_key, json_sprintf("%" PRId64, (int64_t)first_target));
    json_object_set_new(annotations, request_key, json_from_amount(r, first_request));
    if (story && target != present)
        g_string_append_printf(story, "%s%s target %" PRId64 "%% to %" PRId64 "%%", story->len ? ", " : "",
                               resource_name(r), present, target);
}

json_t *hpa_patch(const Document *hpa, const GPtrArray *pods, const GPtrArray *records, bool remember,
                  GString *story) {
    json_auto_t *metrics = json_deep_copy(json_at(hpa->json, "spec.metrics"));
    json_auto_t *annotations = json_object();

    for (size_t i = 0; i < json_array_size(metrics); i++) {
        FOR_EACH_RESOURCE (r) {
            json_t *source = utilisation_in(json_array_get(metrics, i), r);

            if (!source)
                continue;

            MeanPod pod = mean_pod(hpa, pods, records, json_string_at(source, "container"), r);
            if (pod.known)
                retune(hpa, source, r, pod, remember, annotations, story);
        }
    }
    if (json_object_size(annotations) == 0)
        return NULL;
    return json_pack("{s:{s:s,s:O},s:{s:O}}", "metadata", "resourceVersion", hpa->meta.resource_version,
                     "annotations", annotations, "spec", "metrics", metrics);
}

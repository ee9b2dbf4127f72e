#include "aggregator/apply/tracking.h"

static json_t *text_or_null(bool set, const char *text) {
    return set && text ? json_string(text) : json_null();
}

json_t *tracking_patch(const Record *record, WallTime resized_at) {
    g_autofree char *text = record_to_text(record);
    g_autoptr(GString) watched = g_string_new(NULL);

    for (size_t i = 0; i < record->containers->len; i++)
        if (record_container_at(record, i)->watched.usec)
            g_string_append_printf(watched, "%s%s", watched->len ? "," : "",
                                   record_container_at(record, i)->name);

    bool tracked = watched->len > 0;
    json_t *annotations = json_pack("{s:s}", RECORD_ANNOTATION, text);
    json_object_set_new(annotations, TRACKING_POLICY, text_or_null(tracked, record->policy));
    json_object_set_new(annotations, TRACKING_WORKLOAD, text_or_null(tracked, record->workload));
    json_object_set_new(annotations, TRACKING_CONTAINERS, text_or_null(tracked, watched->str));
    if (!tracked || resized_at.usec)
        json_object_set_new(annotations, TRACKING_RESIZED_AT,
                            text_or_null(tracked, wall_time_format(resized_at).s));
    return json_pack("{s:{s:o},s:o}", "labels", TRACKED_LABEL, text_or_null(tracked, "true"), "annotations",
                     annotations);
}

json_t *untracking_patch(const Pod *pod) {
    static const char *const keys[] = { RECORD_ANNOTATION,
                                        TRACKING_POLICY,
                                        TRACKING_RESIZED_AT,
                                        TRACKING_WORKLOAD,
                                        TRACKING_CONTAINERS,
                                        BOOST_STAMP,
                                        NULL };
    json_auto_t *annotations = json_object();

    for (size_t i = 0; i < pod->meta.annotations.count; i++) {
        const char *key = pod->meta.annotations.items[i].key;

        /* Attune keeps original sizes under keys of their own. */
        if (g_strv_contains(keys, key) || g_str_has_prefix(key, "attune.io/original-"))
            json_object_set_new(annotations, key, json_null());
    }
    if (json_object_size(annotations) == 0 && !pod_is_tracked(pod))
        return NULL;
    return json_pack("{s:{s:s,s:{s:n},s:O}}", "metadata", "resourceVersion", pod->meta.resource_version,
                     "labels", TRACKED_LABEL, "annotations", annotations);
}

/* The label and annotations that mark a pod as under observation, or as boosted. */
#pragma once

#include "aggregator/apply/record.h"
#include "attune/kube/object.h"

#define TRACKED_LABEL "attune.io/tracked"
#define TRACKING_POLICY "attune.io/policy"
#define TRACKING_RESIZED_AT "attune.io/resized-at"
#define TRACKING_WORKLOAD "attune.io/resized-workload"
#define TRACKING_CONTAINERS "attune.io/resized-containers"
#define BOOST_STAMP "attune.io/startup-boost-at"
#define INITIAL_SIZING "attune.io/initial-sizing"
#define INITIAL_SIZING_POLICY "attune.io/initial-sizing-policy"
#define INITIAL_SIZING_HELD "attune.io/initial-sizing-held"

static inline bool pod_is_tracked(const Pod *pod) {
    return g_strcmp0(labels_get(&pod->meta.labels, TRACKED_LABEL), "true") == 0;
}

static inline bool pod_is_boosted(const Pod *pod) {
    return labels_get(&pod->meta.annotations, BOOST_STAMP) != NULL;
}

static inline bool pod_has_sizing_stamp(const Pod *pod) {
    return g_strcmp0(labels_get(&pod->meta.annotations, INITIAL_SIZING), "applied") == 0;
}

/* Whether the webhook gave every container the size that it was due. */
static inline bool pod_was_sized_at_creation(const Pod *pod) {
    return pod_has_sizing_stamp(pod) && !labels_get(&pod->meta.annotations, INITIAL_SIZING_HELD);
}

/* The `metadata` of a merge patch that stores the record and makes the tracking keys agree with it.
 * The observation starts over at `resized_at`, unless that is 0. */
json_t *tracking_patch(const Record *record, WallTime resized_at);

/* The merge patch that takes the record, the tracking keys and the boost's stamp off this very version of the
 * pod. NULL if it has none of them. */
json_t *untracking_patch(const Pod *pod);

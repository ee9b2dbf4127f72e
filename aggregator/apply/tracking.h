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

static inline bool pod_is_tracked(const Pod *pod) {
    return g_strcmp0(labels_get(&pod->meta.labels, TRACKED_LABEL), "true") == 0;
}

static inline bool pod_is_boosted(const Pod *pod) {
    return labels_get(&pod->meta.annotations, BOOST_STAMP) != NULL;
}

/* The `metadata` of a merge patch that stores the record and makes the tracking keys agree with it.
 * The observation starts over at `resized_at`, unless that is 0. */
json_t *tracking_patch(const Record *record, WallTime resized_at);

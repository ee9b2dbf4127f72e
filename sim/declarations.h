/* The cluster's usage objects: watched, compiled into a UsageSet, and told in their status how they fare.
 * Their CRDs may be missing, or come later. Belongs to the loop's thread. */
#pragma once

#include "attune/kube/async.h"
#include "sim/usage/usage.h"

typedef struct Declarations Declarations;

/* A failure counts as over once it has not been seen for a few times `interval`. */
Declarations *declarations_new(sd_event *loop, KubeClient *client, KubePool *pool, Duration interval);
void declarations_free(Declarations *declarations);

/* Above 0, and different after each change of the objects. */
uint64_t declarations_edition(const Declarations *declarations);

/* Whether some expression may need more of a pod than pod_object_outline() gives. */
bool declarations_need_whole_pods(const Declarations *declarations);

/* Cores and bytes, or NAN. False if the answer may change even though the edition, the pod and the node
 * do not, or was a failure: it must then be asked for again at each sample. */
bool declarations_read(Declarations *declarations, const UsageQuery *query,
                       double ret[static RESOURCE_COUNT]);

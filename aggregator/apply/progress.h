/* How far a recorded resize has got, judged from the pod and from what its agent has seen. No I/O. */
#pragma once

#include "aggregator/apply/record.h"
#include "aggregator/history/store.h"
#include "attune/kube/object.h"

Record *record_of(const Pod *pod);

/* record_ordinary_sizes(), for a caller that has no record at hand. */
Sizes ordinary_sizes(const Pod *pod, const Container *container);

/* Whether the pod's spec has the sizes that the record set out to give it. */
bool spec_has_intent(const Pod *pod, const Record *record);

typedef enum {
    KUBELET_WORKING,
    KUBELET_STALLED, /* no room yet, or an error that it will try again */
    KUBELET_REFUSED,
    KUBELET_DONE,
} KubeletVerdict;

/* *ret_message is the kubelet's word on a stall or a refusal, borrowed from the pod, or NULL. */
KubeletVerdict kubelet_verdict(const Pod *pod, const Record *record, const char **ret_message);

typedef enum {
    CGROUP_AGREES,
    CGROUP_UNSEEN, /* no agent has looked since the resize started */
    CGROUP_DIFFERS,
} CgroupVerdict;

/* Only limits show in a cgroup, so a change of requests alone always agrees. */
CgroupVerdict cgroup_verdict(const Pod *pod, const Record *record, const HistoryStore *history);

/* The memory limit of the pod's own cgroup, as seen beside the limits that its containers have now; else 0.
 */
Amount pod_cgroup_memory_limit(const Pod *pod, const HistoryStore *history);

/* Whether that is known to be less than their limits add up to. */
bool pod_cgroup_lags(const Pod *pod, const HistoryStore *history);

/* Notes in the record which resource the node turned down, so that the other can still change. */
void note_refusal(const Pod *pod, Record *record, const char *message);

/* Whether a patch from one size to the other must name the limit. One such as 1.2Gi is rounded up when read,
 * so a request that has come to equal it is valid only beside the rounded limit. */
bool patch_needs_limit(Resource r, Size from, Size to);

typedef enum {
    FORWARD,
    BACK,
    BACK_BUT_MEMORY_LIMIT, /* where the API server refuses to lower one, even in an undo */
} Direction;

/* The body for pods/resize that applies the record, or takes it back. It fails on any newer pod. */
json_t *resize_patch(const Pod *pod, const Record *record, Direction direction);

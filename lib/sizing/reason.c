#include "attune/sizing/reason.h"

#define NORMAL(reason) .event = (reason)
#define WARNING(reason) .event = (reason), .warning = true

static const ReasonInfo reasons[REASON_COUNT] = {
    [REASON_AT_TARGET] = { "AtTarget", "the size is already right" },
    [REASON_USAGE] = { "Usage", "measured usage calls for another size" },

    [REASON_SMALL_CHANGE] = { "SmallChange", "the change would be under 10%", NORMAL("ResizeDeferred") },
    [REASON_DECREASE_NOT_ALLOWED] = { "DecreaseSuppressed",
                                      "a lower size would do, but allowDecrease is false",
                                      NORMAL("DecreaseSuppressed") },
    [REASON_LIMIT_RANGE] = { "LimitRange", "a LimitRange allows no nearer size", NORMAL("ResizeDeferred") },
    [REASON_CAPPED_AT_LIMIT] = { "CappedAtLimit", "the request cannot rise above the container's limit",
                                 NORMAL("ResizeDeferred") },
    [REASON_USAGE_FLOOR] = { "MemoryLimitUsageFloor", "the memory limit stays above what is in use",
                             WARNING("MemoryLimitUsageFloor") },
    [REASON_MEMORY_LIMIT_CLAMPED] = { "MemoryLimitClamped",
                                      "Kubernetes before 1.34 cannot lower a memory limit in place",
                                      WARNING("MemoryLimitClamped") },
    [REASON_QOS_CLASS] = { "QoSClass", "a nearer size would change the pod's QoS class",
                           WARNING("ResizeSkipped") },
    [REASON_NOT_MEASURED_YET] = { "NotMeasuredYet", "nothing is lowered before the container is measured" },
    [REASON_NOT_MEASURABLE] = { "NotMeasurable",
                                "no agent reports a cgroup for the container, so nothing is lowered",
                                WARNING("NotMeasurable") },
    [REASON_BUDGET] = { "BudgetExhausted", "the cap on increases is used up", WARNING("BudgetExhausted") },

    [REASON_POD_UNREADABLE] = { "PodUnreadable", "the pod cannot be read", WARNING("ResizeSkipped"),
                                "unavailable" },
    [REASON_NODE_UNREADABLE] = { "NodeUnreadable", "the node cannot be read, so nothing may grow",
                                 WARNING("ResizeSkipped"), "unavailable" },
    [REASON_NODE_PRESSURE] = { "NodePressure", "the node is under pressure", WARNING("ResizeSkipped"),
                               "pressure" },
    [REASON_NODE_TOO_SMALL] = { "NodeTooSmall", "the pod would be larger than its node",
                                WARNING("ResizeSkipped"), "allocatable" },
    [REASON_NODE_FULL] = { "NodeFull", "the node has no room beside its other pods", WARNING("ResizeSkipped"),
                           "neighbors" },
    [REASON_QUOTA_UNREADABLE] = { "QuotaUnreadable",
                                  "LimitRanges or ResourceQuotas cannot be read, so nothing may grow",
                                  WARNING("ResizeSkipped") },
    [REASON_QUOTA] = { "Quota", "a ResourceQuota has no room for the increase", WARNING("ResizeSkipped") },
    [REASON_POD_LIMIT_RANGE] = { "PodLimitRange", "the pod's total would break a LimitRange",
                                 WARNING("ResizeSkipped") },

    [REASON_POD_LEVEL_RESOURCES] = { "PodLevelResources", "the pod sets spec.resources",
                                     WARNING("ResizeSkipped") },
    [REASON_STATIC_POD] = { "StaticPod", "a static pod is sized by its file on the node" },
    [REASON_NOT_RUNNING] = { "NotRunning", "the pod is not running" },
    [REASON_RESIZE_IN_PROGRESS] = { "ResizeInProgress", "a resize is under way" },
    [REASON_DEFERRED] = { "Deferred", "the kubelet has no room for the resize yet",
                          WARNING("ResizeSkipped") },
    [REASON_INFEASIBLE] = { "Infeasible", "the node refuses the resize", WARNING("InfeasibleBlocked") },
    [REASON_RETRY_WAIT] = { "RetryWait", "the last attempt failed; another follows" },
    [REASON_CONCURRENCY] = { "WaitingForTurn", "other pods of the workload are being resized" },

    [REASON_INSUFFICIENT_DATA] = { "InsufficientData", "too little usage has been measured yet" },
    [REASON_STALE] = { "StaleRecommendation", "no recent usage has been measured",
                       WARNING("StaleRecommendation") },
    [REASON_COOLDOWN] = { "CooldownActive", "the cooldown after the last resize is running",
                          NORMAL("CooldownActive") },
    [REASON_ROLLOUT] = { "RolloutInProgress", "the workload is rolling out", NORMAL("RolloutInProgress") },
    [REASON_OPTED_OUT] = { "WorkloadOptOut", "the workload is annotated attune.io/skip",
                           NORMAL("WorkloadOptOut") },
    [REASON_POLICY_CONFLICT] = { "PolicyConflict", "another policy manages the workload",
                                 WARNING("PolicyConflict") },
    [REASON_FROZEN] = { "NamespaceFrozen", "the namespace is frozen", WARNING("NamespaceFrozen") },
};

const ReasonInfo *reason_info(Reason reason) {
    return &reasons[reason];
}

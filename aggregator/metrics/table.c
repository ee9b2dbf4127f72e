#include "aggregator/metrics/table.h"

#include <math.h>

#define COUNTER METRIC_TYPE_COUNTER
#define GAUGE METRIC_TYPE_GAUGE
#define HISTOGRAM METRIC_TYPE_HISTOGRAM

#define WORKLOAD "namespace", "workload"
#define POLICY "namespace", "policy"

static const double computing[] = { 0.0001, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, INFINITY };
static const double resizing[] = { 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, INFINITY };
static const double ageing[] = { 0.01, 0.1, 1, 10, 60, 600, 3600, INFINITY };
static const double waiting[] = { 30, 60, 120, 300, 600, 1800, 3600, 7200, INFINITY };

/* clang-format off */
const MetricSpec metric_table[METRIC_COUNT] = {
    [METRIC_RESIZES] = { "attune_resize_total", COUNTER,
        "Resizes that have ended.", { WORKLOAD, "resource", "result" } },
    [METRIC_RESIZE_DURATION] = { "attune_resize_duration_seconds", HISTOGRAM,
        "Time from the start of a resize to its end.", { WORKLOAD }, resizing },
    [METRIC_REVERTS] = { "attune_reverts_total", COUNTER,
        "Containers reverted.", { WORKLOAD, "reason" } },
    [METRIC_REVERT_FAILURES] = { "attune_revert_failures_total", COUNTER,
        "Reverts that failed and will be tried again.", { WORKLOAD, "reason" } },
    [METRIC_THROTTLE_DEFERRED] = { "attune_throttle_deferred_total", COUNTER,
        "Observations that waited beyond their period for figures on throttling.", { WORKLOAD } },
    [METRIC_STARTUP_BOOSTS] = { "attune_startup_boost_total", COUNTER,
        "Start-up boosts applied, expired or failed.", { WORKLOAD, "action" } },
    [METRIC_INFEASIBLE_SKIPPED] = { "attune_infeasible_skipped_total", COUNTER,
        "Times a pod was passed over because its node can never fit the resize.", { WORKLOAD } },
    [METRIC_BUDGET_EXHAUSTED] = { "attune_budget_exhausted_total", COUNTER,
        "Times a resize had to wait for a budget or a rate cap.", { POLICY } },
    [METRIC_STALE_RECOMMENDATIONS] = { "attune_stale_recommendations_total", COUNTER,
        "Times a recommendation was not acted on because its data was too old.", { POLICY } },
    [METRIC_REQUEST_CLAMPED] = { "attune_request_clamped_total", COUNTER,
        "Times a request was held down to the container's limit.", { POLICY, "container", "resource" } },
    [METRIC_MEMORY_LIMIT_DECREASE] = { "attune_memory_limit_decrease_total", COUNTER,
        "Attempts to lower a memory limit.", { POLICY, "result" } },
    [METRIC_CAPACITY_SKIPS] = { "attune_capacity_skip_total", COUNTER,
        "Times a resize was held back by the state of the node.", { POLICY, "reason" } },
    [METRIC_HOLDS] = { "attune_holds_total", COUNTER,
        "Times a workload, pod or container began to be held at its size.", { POLICY, "reason" } },
    [METRIC_EVICTIONS] = { "attune_eviction_total", COUNTER,
        "Attempts to evict a pod; only those with the result success evicted one.", { WORKLOAD, "result" } },
    [METRIC_TEMPLATE_PATCHES] = { "attune_template_patch_total", COUNTER,
        "Attempts to write sizes into a pod template, or to restore it.", { WORKLOAD, "result" } },
    [METRIC_BREAKER_OPEN] = { "attune_breaker_open", GAUGE,
        "1 while decreases are stopped because too many resizes were reverted." },
    [METRIC_SCHEDULE_SKIPPED] = { "attune_schedule_skipped_total", COUNTER,
        "Times a workload began to wait for its schedule.", { POLICY } },
    [METRIC_PODS_DEFERRED] = { "attune_pods_deferred", GAUGE,
        "Pods whose resize the kubelet has put off.", { POLICY } },
    [METRIC_PODS_INFEASIBLE] = { "attune_pods_infeasible", GAUGE,
        "Pods whose resize the kubelet has found impossible.", { POLICY } },
    [METRIC_DEFERRED_AGE] = { "attune_deferred_age_seconds", HISTOGRAM,
        "How long deferred resizes have waited.", { POLICY }, waiting },

    [METRIC_RECOMMENDATION_CPU] = { "attune_recommendation_cpu_cores", GAUGE,
        "Recommended CPU request.", { WORKLOAD, "container" } },
    [METRIC_RECOMMENDATION_MEMORY] = { "attune_recommendation_memory_bytes", GAUGE,
        "Recommended memory request.", { WORKLOAD, "container" } },
    [METRIC_CONFIDENCE] = { "attune_confidence", GAUGE,
        "How well the history supports the recommendation, from 0 to 1.", { WORKLOAD, "container" } },
    [METRIC_BURST_FACTOR] = { "attune_burst_factor", GAUGE,
        "Multiplier that the recommendation carries for bursts.", { WORKLOAD, "container", "resource" } },
    [METRIC_OOM_KILLS] = { "attune_oom_kills_total", COUNTER,
        "OOM kills that agents have reported.", { WORKLOAD, "container" } },

    [METRIC_SAVINGS_CPU] = { "attune_savings_cpu_cores_total", GAUGE,
        "CPU requests that the recommendations would free, over all replicas. A gauge.", { "namespace" } },
    [METRIC_SAVINGS_MEMORY] = { "attune_savings_memory_bytes_total", GAUGE,
        "Memory requests that the recommendations would free, over all replicas. A gauge.", { "namespace" } },
    [METRIC_SAVINGS_DOLLARS] = { "attune_savings_estimated_monthly_dollars", GAUGE,
        "Monthly price of the requests that the recommendations would free.", { "namespace" } },
    [METRIC_RECLAIMED_CPU] = { "attune_reclaimed_request_cpu_cores", GAUGE,
        "CPU requests that the policy frees.", { POLICY } },
    [METRIC_RECLAIMED_MEMORY] = { "attune_reclaimed_request_memory_bytes", GAUGE,
        "Memory requests that the policy frees.", { POLICY } },

    [METRIC_RECONCILE_ERRORS] = { "attune_reconcile_errors_total", COUNTER,
        "Failures while evaluating a policy.", { "error_type" } },
    [METRIC_RECONCILE_DURATION] = { "attune_reconcile_duration_seconds", HISTOGRAM,
        "Time taken by one evaluation of a policy.", { "controller", POLICY }, computing },

    [METRIC_INGEST_REPORTS] = { "attune_ingest_reports_total", COUNTER,
        "Reports received from agents, by what became of them.", { "result" } },
    [METRIC_INGEST_CONTAINERS] = { "attune_ingest_containers_total", COUNTER,
        "Summaries and events: recorded, unmatched (no such container), or foreign (another node's).", { "result" } },
    [METRIC_INGEST_BYTES] = { "attune_ingest_received_bytes_total", COUNTER,
        "Size of the report bodies that were read." },
    [METRIC_INGEST_REPORT_AGE] = { "attune_ingest_report_age_seconds", HISTOGRAM,
        "How long accepted reports waited, on their node and here.", .buckets = ageing },
    [METRIC_INGEST_TOKEN_REVIEWS] = { "attune_ingest_token_reviews_total", COUNTER,
        "Tokens sent to the API server for review." },
    [METRIC_INGEST_NODES] = { "attune_ingest_nodes", GAUGE,
        "Nodes whose agent is reporting, by how it samples.", { "sampler" } },
    [METRIC_AGENT_DROPPED_REPORTS] = { "attune_agent_dropped_reports_total", COUNTER,
        "Reports that a node's agent has dropped. Absent while there are none.", { "node" } },
    [METRIC_AGENT_DROPPED_EVENTS] = { "attune_agent_dropped_events_total", COUNTER,
        "Events that a node's agent has lost. Absent while there are none.", { "node" } },

    [METRIC_HISTORIES] = { "attune_histories", GAUGE,
        "Histories kept: one for each owner and container name." },
    [METRIC_HISTORY_POINTS] = { "attune_history_points", GAUGE,
        "Points in all histories." },
    [METRIC_LIVE_CONTAINERS] = { "attune_live_containers", GAUGE,
        "Containers that the agents have reported on lately." },
    [METRIC_CHECKPOINTS] = { "attune_checkpoints_total", COUNTER,
        "Attempts to save the history.", { "result" } },
    [METRIC_CHECKPOINT_TIME] = { "attune_checkpoint_timestamp_seconds", GAUGE,
        "When the last good checkpoint was taken, in Unix time." },
    [METRIC_CHECKPOINT_DURATION] = { "attune_checkpoint_duration_seconds", GAUGE,
        "Time taken to write the last good checkpoint." },

    [METRIC_WEBHOOK_VALIDATIONS] = { "attune_webhook_validation_total", COUNTER,
        "Policies and defaults judged at admission.", { "operation", "result" } },
    [METRIC_WEBHOOK_PODS] = { "attune_webhook_pods_total", COUNTER,
        "Calls of the pod webhook, by what became of the pod.", { "result" } },
    [METRIC_WEBHOOK_DURATION] = { "attune_webhook_duration_seconds", HISTOGRAM,
        "Time taken to answer the API server.", { "operation" }, computing },

    [METRIC_CERTIFICATE_EXPIRY] = { "attune_certificate_expiry_timestamp_seconds", GAUGE,
        "When a certificate in use expires, in Unix time.", { "certificate" } },
    [METRIC_CERTIFICATE_ERRORS] = { "attune_certificate_errors_total", COUNTER,
        "Failed attempts to check or renew the certificates." },

    [METRIC_BUILD_INFO] = { "attune_build_info", GAUGE,
        "Always 1; the label gives the aggregator's version.", { "version" } },
    [METRIC_PROCESS_CPU] = { "process_cpu_seconds_total", COUNTER, "User and system CPU time used." },
    [METRIC_PROCESS_MEMORY] = { "process_resident_memory_bytes", GAUGE, "Resident memory." },
    [METRIC_PROCESS_OPEN_FDS] = { "process_open_fds", GAUGE, "Open file descriptors." },
    [METRIC_PROCESS_MAX_FDS] = { "process_max_fds", GAUGE, "Limit on open file descriptors." },
    [METRIC_PROCESS_START_TIME] = { "process_start_time_seconds", GAUGE, "When the process started, in Unix time." },
};
/* clang-format on */

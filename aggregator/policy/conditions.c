#include "aggregator/policy/status_json.h"

/* One condition; absent while it has no reason. */
typedef struct {
    bool holds;
    const char *reason;
    GString *message;
} Finding;

typedef void Judge(const PolicyRun *run, Finding *finding);

static void find(Finding *finding, bool holds, const char *reason, const char *message) {
    finding->holds = holds;
    finding->reason = reason;
    g_string_append(finding->message, message);
}

static void judge_ready(const PolicyRun *run, Finding *finding) {
    find(finding, run->readiness.ready, run->readiness.reason, run->readiness.message);
}

static void judge_resizing(const PolicyRun *run, Finding *finding) {
    bool resizing = false;
    bool all_cooling = g_tree_nnodes(run->targets) > 0;

    if (!run->policy || !mode_applies(run->policy->mode))
        return;
    FOR_EACH_TARGET (node, run) {
        const Target *target = g_tree_node_value(node);

        resizing |= target->resizing > 0;
        all_cooling &= target->cooling;
    }
    if (run->may_act && resizing)
        find(finding, true, "InProgress", "Pods are being resized");
    else if (run->may_act && all_cooling)
        find(finding, false, "CooldownActive", "Every workload is in its cooldown");
    else
        find(finding, false, "Idle", "No pod is being resized");
}

static void judge_blocked(const PolicyRun *run, Finding *finding) {
    g_autoptr(GString) deferred = g_string_new("Deferred: ");
    g_autoptr(GString) infeasible = g_string_new("Infeasible: ");
    bool any_deferred = holds_count_pods(run->holds, REASON_DEFERRED, deferred) > 0;
    bool any_infeasible = holds_count_pods(run->holds, REASON_INFEASIBLE, infeasible) > 0;

    if (run->frozen) {
        bool readable = kube_cache_healthy(run->app->cluster->cache[CACHE_NAMESPACES]);

        find(finding, true, "NamespaceFrozen",
             readable ? "The namespace is annotated attune.io/freeze=true"
                      : "The namespace cannot be read, so it counts as frozen");
    } else if (any_deferred && any_infeasible) {
        g_string_append_printf(deferred, ". %s", infeasible->str);
        find(finding, true, "PodsDeferredAndInfeasible", deferred->str);
    } else if (any_deferred) {
        find(finding, true, "PodsDeferred", deferred->str);
    } else if (any_infeasible) {
        find(finding, true, "PodsInfeasible", infeasible->str);
    }
}

static void judge_ignored(const PolicyRun *run, Finding *finding) {
    g_autofree char *fields = run->policy ? policy_ignored_fields(run->policy) : NULL;

    if (!fields)
        return;
    find(finding, true, "NotSupported", "This version accepts but does not act on: ");
    g_string_append(finding->message, fields);
    if (run->policy->source.provider != PROVIDER_AGENTS)
        g_string_append_printf(finding->message, ". Usage comes from the agents, not from %s",
                               provider_name(run->policy->source.provider));
}

static const struct {
    const char *type;
    Judge *judge;
} conditions[] = {
    { "Ready", judge_ready },
    { "Resizing", judge_resizing },
    { "ResizeBlocked", judge_blocked },
    { "SettingsIgnored", judge_ignored },
};

const json_t *condition_find(const json_t *status, const char *type) {
    const json_t *condition = NULL;
    size_t i = 0;

    json_array_foreach (json_at(status, "conditions"), i, condition)
        if (g_strcmp0(json_string_at(condition, "type"), type) == 0)
            return condition;
    return NULL;
}

json_t *conditions_json(const PolicyRun *run, const json_t *previous, WallTime now) {
    json_t *list = json_array();

    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        g_autoptr(GString) message = g_string_new(NULL);
        Finding finding = { .message = message };

        conditions[i].judge(run, &finding);
        if (!finding.reason)
            continue;

        const char *value = finding.holds ? "True" : "False";
        const json_t *before = condition_find(previous, conditions[i].type);
        bool same = g_strcmp0(json_string_at(before, "status"), value) == 0;
        WallTime since = same ? json_time_at(before, "lastTransitionTime") : now;
        g_autofree char *text = g_utf8_make_valid(message->str, -1);

        json_array_append_new(list,
                              json_pack("{s:s,s:s,s:s,s:s,s:s,s:I}", "type", conditions[i].type, "status",
                                        value, "reason", finding.reason, "message", text,
                                        "lastTransitionTime", wall_time_format(since).s, "observedGeneration",
                                        (json_int_t)run->object->meta.generation));
    }
    return list;
}

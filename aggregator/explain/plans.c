#include "aggregator/explain/plans.h"

#include "aggregator/apply/tracking.h"
#include "aggregator/usage/route.h"

typedef struct {
    const char *type, *message;
    WallTime time; /* or 0 */
    const char *verdict;
} Provenance;

static Provenance provenance_of_deed(const Record *record, const RecordedContainer *recorded) {
    if (record->deed == DEED_REVERT && recorded_change(recorded))
        return (Provenance){ "Revert", "a resize did harm, and was reverted", record->started,
                             recorded->reverted };
    return (Provenance){ "Resize", "a policy resized it in place",
                         recorded_change(recorded) ? record->started : (WallTime){ 0 } };
}

static Provenance provenance_of(const Situation *situation, const Container *container,
                                const Sizes *declared) {
    const Pod *pod = situation->pod;
    const Record *record = situation->record;
    const RecordedContainer *recorded = record_container(record, container->name);
    const Raise *raise = record_raise(record, container);
    bool as_declared = sizes_equal(&container->spec, declared);
    bool is_ours = recorded && (recorded_change(recorded) && record_may_hold(record)
                                    ? sizes_equal(&container->spec, &recorded->to)
                                    : !sizes_equal(&container->spec, &recorded->original));

    if (raise)
        return (Provenance){ "Rescue", "its memory limit was raised in a rescue", raise->since };
    if (pod_is_boosted(pod) && !as_declared)
        return (Provenance){ "StartupBoost", "its CPU is boosted while the pod starts" };
    if (is_ours)
        return provenance_of_deed(record, recorded);
    if (as_declared)
        return (Provenance){ "Declared", "its size is as declared" };
    if (!recorded && pod_has_sizing_stamp(pod))
        return (Provenance){ "InitialSizing", "a policy sized the pod at its creation", pod->meta.created };
    return (Provenance){ "Other",
                         "its size comes from an older template, a LimitRange or somebody else's resize" };
}

static json_t *reason_json(Reason reason) {
    return json_pack("{ss ss}", "reason", reason_info(reason)->name, "message",
                     reason_info(reason)->sentence);
}

static void put_plan(json_t *json, const ContainerPlan *plan, Resource r) {
    json_t *shaped_by = json_array();
    Reasons reasons = plan->shaped_by[r];

    /* What stops a change stops it for both resources. */
    if (plan->reason >= REASON_POD_UNREADABLE && size_differs(plan->step.of[r], plan->target.of[r]))
        reasons_add(&reasons, plan->reason);
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (reasons_have(reasons, reason))
            json_array_append_new(shaped_by, reason_json(reason));
    json_put(json, "next", usage_request_and_limit(r, plan->step.of[r]));
    json_put(json, "target", usage_request_and_limit(r, plan->target.of[r]));
    json_put(json, "shapedBy", shaped_by);
}

static json_t *entry_json(const Situation *situation, const Container *container, Provenance provenance,
                          const Plan *plan) {
    const Advice *advice = plan ? advice_for(situation, container) : NULL;
    json_t *entry = json_pack("{s{ss ss ss*}}", "origin", "type", provenance.type, "message",
                              provenance.message, "verdict", provenance.verdict);

    FOR_EACH_RESOURCE (r) {
        json_t *json = json_pack("{so}", "live", usage_request_and_limit(r, container->spec.of[r]));

        /* With nothing to go by the planner leaves a size alone, which does not mean that it is right. */
        if (advice && advice->of[r].fresh)
            put_plan(json, &plan->containers[container - situation->pod->containers], r);
        json_put(entry, resource_name(r), json);
    }
    return entry;
}

json_t *plans_json(const Inquiry *inquiry, const char *name, const Sizes *declared) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_t *list = json_array();

    for (size_t i = 0; i < inquiry->pods->len; i++) {
        const Situation *situation = situation_at(inquiry, i);
        const Container *container = pod_container(situation->pod, name);

        if (!container)
            continue;

        Provenance provenance = provenance_of(situation, container, declared);
        json_auto_t *own =
            entry_json(situation, container, provenance, inquiry->plans ? inquiry->plans->pdata[i] : NULL);
        g_autofree char *text = json_to_text(own);
        json_t *entry = g_hash_table_lookup(seen, text);

        if (!entry) {
            g_hash_table_insert(seen, g_steal_pointer(&text), entry = own);
            json_array_append(list, entry);
        }
        entry_add_pod(entry, situation->pod->meta.name);
        if (provenance.time.usec > json_time_at(entry, "origin.time").usec)
            json_put(entry, "origin.time", json_string(wall_time_format(provenance.time).s));
    }
    return list;
}

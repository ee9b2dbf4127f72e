#include "aggregator/policy/discovery.h"

#include <string.h>

#define DEFAULT_WEIGHT 100

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return strcmp(a, b);
}

GTree *targets_new(void) {
    return g_tree_new_full(compare_names, NULL, g_free, (GDestroyNotify)target_free);
}

bool run_selects(const PolicyRun *run, const Meta *workload) {
    const json_t *target = json_at(run->object->json, "spec.targetRef");
    const char *name = json_string_at(target, "name");

    if (g_strcmp0(json_string_at(target, "kind"), workload->kind->name) != 0)
        return false;
    return name && *name ? g_str_equal(name, workload->name)
                         : selector_matches(run->selector, &workload->labels);
}

/* Read from the object, so that a mistake elsewhere in a policy does not hand its workloads to a lighter one.
 */
static int64_t weight_of(const PolicyRun *run) {
    int64_t weight = json_int_at(run->object->json, "spec.weight", 0);

    return weight > 0 ? weight : DEFAULT_WEIGHT;
}

/* The heavier policy wins, then the first by name, so that the order of arrival plays no part. */
static const PolicyRun *manager_of(const PolicyRun *run, const Meta *workload) {
    const PolicyRun *winner = run;

    for (size_t i = 0; i < run->siblings->len; i++) {
        const PolicyRun *rival = run->siblings->pdata[i];

        if (!run_selects(rival, workload))
            continue;

        int64_t lead = weight_of(rival) - weight_of(winner);
        if (lead > 0 || (lead == 0 && strcmp(run_name(rival), run_name(winner)) < 0))
            winner = rival;
    }
    return winner;
}

static bool manages(PolicyRun *run, const Meta *workload) {
    const PolicyRun *manager = manager_of(run, workload);

    if (annotated_true(workload, "attune.io/skip"))
        holds_add(run->holds, (Hold){ REASON_OPTED_OUT, workload->name });
    else if (manager != run)
        holds_add(run->holds, (Hold){ REASON_POLICY_CONFLICT, workload->name, .detail = run_name(manager) });
    else
        return true;
    return false;
}

/* Takes the workload's target out of `older`, or makes one. */
static Target *claim_target(PolicyRun *run, GTree *older, const Workload *workload) {
    char *key = NULL;
    Target *target = NULL;

    if (g_tree_lookup_extended(older, workload->meta.name, (void **)&key, (void **)&target) &&
        target->workload->meta.kind == workload->meta.kind) {
        g_tree_steal(older, key);
    } else {
        key = g_strdup(workload->meta.name);
        target = target_new(run);
    }
    g_tree_insert(run->targets, key, target);
    return target;
}

static GPtrArray *selected_workloads(const PolicyRun *run, const KubeCache *cache) {
    GPtrArray *found = g_ptr_array_new();
    KubeIter iter = kube_cache_in_namespace(cache, run_namespace(run));

    for (const Meta *workload = NULL; (workload = kube_iter_next(&iter));) {
        /* History and pods belong to the top-level owner. */
        bool is_middle =
            workload->owner.kind && (workload->kind == &kube_replica_sets || workload->kind == &kube_jobs);

        if (!is_middle && run_selects(run, workload))
            g_ptr_array_add(found, (void *)workload);
    }
    g_ptr_array_sort(found, compare_by_name);
    return found;
}

void discover_and_advise(PolicyRun *run, const KubeCache *cache) {
    g_autoptr(GTree) older = run->targets;
    g_autoptr(GPtrArray) workloads = selected_workloads(run, cache);

    run->targets = targets_new();
    run->discovered = (int)workloads->len;
    for (size_t i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];

        if (!manages(run, &workload->meta))
            continue;

        target_refresh(claim_target(run, older, workload), workload);
    }
}

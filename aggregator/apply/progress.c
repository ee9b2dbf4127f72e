#include "aggregator/apply/progress.h"

#include "attune/sizing/planner.h"

#include <stdlib.h>
#include <string.h>

/* The systemd driver rounds a CPU quota up to 10 millicores; the kernel rounds memory down to a page. */
static const Amount tolerance[RESOURCE_COUNT] = { [RESOURCE_CPU] = 10, [RESOURCE_MEMORY] = 64 * KIB };

Record *record_of(const Pod *pod) {
    return record_parse(labels_get(&pod->meta.annotations, RECORD_ANNOTATION));
}

Sizes ordinary_sizes(const Pod *pod, const Container *container) {
    const char *text = labels_get(&pod->meta.annotations, RECORD_ANNOTATION);
    g_autoptr(Record) record = text && strstr(text, "\"rescue\"") ? record_parse(text) : NULL;

    return record ? record_ordinary_sizes(record, container) : container->spec;
}

/* What the record does to the container; NULL if nothing. */
static const RecordedContainer *change_to(const Record *record, const Container *container) {
    const RecordedContainer *change = record_container(record, container->name);

    return change && recorded_change(change) ? change : NULL;
}

bool spec_has_intent(const Pod *pod, const Record *record) {
    bool any = false;

    for (size_t i = 0; i < pod->container_count; i++) {
        const RecordedContainer *change = change_to(record, &pod->containers[i]);

        if (change && !sizes_equal(&pod->containers[i].spec, &change->to))
            return false;
        any |= change != NULL;
    }
    return any;
}

static bool near(Resource r, Amount a, Amount b) {
    return llabs(a - b) < tolerance[r];
}

static bool status_shows(const Container *container, const Sizes *sizes) {
    FOR_EACH_RESOURCE (r)
        if (llabs(container->status.of[r].request - sizes->of[r].request) > 1 ||
            !near(r, container->status.of[r].limit, sizes->of[r].limit))
            return false;
    return true;
}

/* A condition left over from an earlier generation says nothing about ours. */
static bool is_current(const Pod *pod, const ResizeCondition *condition) {
    return condition->present &&
           (!condition->observed_generation || condition->observed_generation >= pod->meta.generation);
}

KubeletVerdict kubelet_verdict(const Pod *pod, const Record *record, const char **ret_message) {
    const PodResize *resize = &pod->resize;

    *ret_message = NULL;
    if (is_current(pod, &resize->infeasible)) {
        *ret_message = resize->infeasible.message;
        return KUBELET_REFUSED;
    }
    if (resize->deferred.present || resize->error.present) {
        *ret_message = resize->deferred.present ? resize->deferred.message : resize->error.message;
        return KUBELET_STALLED;
    }
    if (resize->in_progress.present || resize->infeasible.present)
        return KUBELET_WORKING;
    /* Runtimes and their plugins may adjust sizes, so the generation is the better witness where it exists.
     */
    if (pod->observed_generation)
        return pod->observed_generation >= pod->meta.generation ? KUBELET_DONE : KUBELET_WORKING;

    for (size_t i = 0; i < pod->container_count; i++) {
        const RecordedContainer *change = change_to(record, &pod->containers[i]);

        if (change && !status_shows(&pod->containers[i], &change->to))
            return KUBELET_WORKING;
    }
    return KUBELET_DONE;
}

static CgroupVerdict limit_verdict(const LiveFacts *live, Resource r, Amount limit, WallTime since) {
    if (!live || !live->limits_at.usec)
        return CGROUP_UNSEEN;
    /* Nodes may be set up to enforce no CPU limits, at all or for pinned pods. */
    if (near(r, live->limit[r], limit) || (r == RESOURCE_CPU && !live->limit[r]))
        return CGROUP_AGREES;
    return live->limits_at.usec > since.usec && !live->ended ? CGROUP_DIFFERS : CGROUP_UNSEEN;
}

/* A container that keeps being killed is seldom seen alive, so its last instance will do. */
static const LiveFacts *last_seen_limits(const Container *container, const HistoryStore *history) {
    const char *ids[] = { container->id, container->previous_id };

    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        const LiveFacts *live = history_store_live(history, ids[i]);

        if (live && live->limits_at.usec)
            return live;
    }
    return NULL;
}

Amount pod_cgroup_memory_limit(const Pod *pod, const HistoryStore *history) {
    Amount largest = 0;

    for (size_t i = 0; i < pod->container_count && !pod->has_pod_resources; i++) {
        const Container *container = &pod->containers[i];
        const LiveFacts *live = last_seen_limits(container, history);

        if (container->role == CONTAINER_INIT)
            continue;
        if (!live || !live->pod_memory_limit ||
            !near(RESOURCE_MEMORY, live->limit[RESOURCE_MEMORY], container->spec.of[RESOURCE_MEMORY].limit))
            return 0;
        /* Those of the containers that did not change may have been read before the last raise. */
        largest = MAX(largest, live->pod_memory_limit);
    }
    return largest;
}

bool pod_cgroup_lags(const Pod *pod, const HistoryStore *history) {
    Amount seen = pod_cgroup_memory_limit(pod, history);
    Amount sum = 0;

    for (size_t i = 0; i < pod->container_count; i++)
        if (pod->containers[i].role != CONTAINER_INIT)
            sum += pod->containers[i].spec.of[RESOURCE_MEMORY].limit;
    return seen && seen <= sum - MIB;
}

CgroupVerdict cgroup_verdict(const Pod *pod, const Record *record, const HistoryStore *history) {
    CgroupVerdict worst = CGROUP_AGREES;

    for (size_t i = 0; i < pod->container_count; i++) {
        const Container *container = &pod->containers[i];
        const RecordedContainer *change = change_to(record, container);
        const LiveFacts *live = history_store_live(history, container->id);

        FOR_EACH_RESOURCE (r) {
            if (!change || change->from.of[r].limit == change->to.of[r].limit)
                continue;

            CgroupVerdict verdict = limit_verdict(live, r, change->to.of[r].limit, record->started);
            if (r == RESOURCE_MEMORY && pod_cgroup_lags(pod, history))
                verdict = CGROUP_DIFFERS;
            worst = MAX(worst, verdict);
        }
    }
    return worst;
}

void note_refusal(const Pod *pod, Record *record, const char *message) {
    g_autofree char *text = g_ascii_strdown(message, -1);
    bool named[RESOURCE_COUNT] = { strstr(text, "cpu"), strstr(text, "memory") || strstr(text, "swap") };
    bool for_size = strstr(text, "capacity") || strstr(text, "allocatable");
    bool changed[RESOURCE_COUNT] = { false };
    bool grew[RESOURCE_COUNT] = { false };
    Amount total[RESOURCE_COUNT] = { 0 };
    bool any_named = false;

    FOR_EACH_RESOURCE (r) {
        for (size_t i = 0; i < pod->container_count; i++) {
            const RecordedContainer *change = change_to(record, &pod->containers[i]);
            Size from = change ? change->from.of[r] : pod->containers[i].spec.of[r];
            Size to = change ? change->to.of[r] : from;

            changed[r] |= from.request != to.request || from.limit != to.limit;
            grew[r] |= to.request > from.request;
            total[r] += pod->containers[i].role == CONTAINER_INIT ? 0 : to.request;
        }
        any_named |= named[r] && changed[r];
    }
    FOR_EACH_RESOURCE (r)
        if (changed[r] && (named[r] || !any_named))
            record->refused[r] = for_size && grew[r] ? total[r] : REFUSED_ANY;
}

bool patch_needs_limit(Resource r, Size from, Size to) {
    bool may_be_rounded = r == RESOURCE_MEMORY && to.limit % KIB && to.limit % 1000;

    return to.limit != from.limit || (may_be_rounded && to.request == to.limit && to.request != from.request);
}

/* Names only what differs, so every other key and spelling stays as its author left it. */
static json_t *container_patch(const Container *container, const Sizes *to) {
    Sizes changes = { 0 };

    FOR_EACH_RESOURCE (r) {
        Size live = container->spec.of[r];

        /* A request cannot be removed; the least there is comes nearest. */
        if (to->of[r].request != live.request)
            changes.of[r].request = MAX(to->of[r].request, r == RESOURCE_CPU ? 1 : MIB);
        if (patch_needs_limit(r, live, to->of[r]))
            changes.of[r].limit = to->of[r].limit;
    }
    return json_pack("{s:s,s:o}", "name", container->name, "resources", sizes_to_json(&changes));
}

static Sizes wanted_sizes(const Pod *pod, const Container *container, const RecordedContainer *change,
                          Direction direction) {
    Sizes sizes = direction == FORWARD ? change->to : change->from;
    Size *memory = &sizes.of[RESOURCE_MEMORY];
    Amount limit = container->spec.of[RESOURCE_MEMORY].limit;

    if (direction == BACK_BUT_MEMORY_LIMIT && memory->limit < limit &&
        !container->restart_on_resize[RESOURCE_MEMORY])
        *memory = (Size){ pod->qos == POD_QOS_GUARANTEED ? limit : memory->request, limit };
    return sizes;
}

json_t *resize_patch(const Pod *pod, const Record *record, Direction direction) {
    json_t *patch = json_pack("{s:{s:s}}", "metadata", "resourceVersion", pod->meta.resource_version);

    for (size_t i = 0; i < pod->container_count; i++) {
        const Container *container = &pod->containers[i];
        const RecordedContainer *change = change_to(record, container);
        const char *list = container->role == CONTAINER_REGULAR ? "spec.containers" : "spec.initContainers";

        if (!change)
            continue;
        if (!json_at(patch, list))
            json_put(patch, list, json_array());
        Sizes sizes = wanted_sizes(pod, container, change, direction);
        json_array_append_new(json_at(patch, list), container_patch(container, &sizes));
    }
    return patch;
}

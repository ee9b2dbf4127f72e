#include "aggregator/apply/resizer.h"

#include "aggregator/apply/progress.h"
#include "aggregator/apply/rests.h"
#include "aggregator/apply/tracking.h"
#include "aggregator/cluster/facts.h"
#include "aggregator/guard/guards.h"

#define KUBELET_DEADLINE MINUTES(5)
#define CGROUP_DEADLINE MINUTES(1)
#define ORPHAN_INTERVAL MINUTES(1)

typedef struct {
    Resize seen;
    Resizer *resizer;
    ResizeOptions options;
    bool recorded; /* the pod may carry an open record */
    KubeCall *call;
    Timer *deadline;
} Operation;

struct Resizer {
    Aggregator *app;
    GHashTable *operations; /* by pod uid */
    Rests *rests;
    Timer *orphan_timer;
};

static void advance(Operation *op, Got got);

static void operation_free(void *data) {
    Operation *op = data;

    kube_call_free(op->call);
    timer_free(op->deadline);
    kube_object_unref(op->seen.node);
    kube_object_unref(op->seen.pod);
    record_free(op->seen.record);
    g_clear_pointer(&op->seen.neighbours, g_ptr_array_unref);
    json_decref(op->seen.annotations);
    g_free(op->seen.detail);
    g_free(op->seen.verdict);
    g_free(op);
}

static void set_detail(Operation *op, const char *detail) {
    g_free(op->seen.detail);
    op->seen.detail = g_strdup(detail);
}

/* False if it is another pod of the same name. */
static bool adopt_pod(Operation *op, const Pod *pod) {
    if (!pod || !g_str_equal(pod->meta.uid, op->seen.pod->meta.uid))
        return false;

    const Pod *older = op->seen.pod;
    op->seen.pod = kube_object_ref(pod);
    kube_object_unref(older);
    return true;
}

static Got got_from_error(Operation *op, const GError *error) {
    set_detail(op, error->message);
    if (error_is(error, ERROR_NOT_FOUND) && op->seen.machine.step != STEP_PATCH)
        return GOT_POD_GONE;
    if (error_is(error, ERROR_CONFLICT) || error_is(error, ERROR_THROTTLED)) /* nothing was written */
        return GOT_CONFLICT;
    if (kube_status_has_cause(kube_call_status(op->call), "NodeCapacity"))
        return GOT_INFEASIBLE;
    if (op->seen.machine.step == STEP_PATCH)
        op->seen.record->forbidden = error_is(error, ERROR_FORBIDDEN);
    /* A 404 for the patch may also be a cluster that has no in-place resize. */
    if (error_is(error, ERROR_FORBIDDEN) || error_is(error, ERROR_INVALID) ||
        error_is(error, ERROR_NOT_FOUND))
        return GOT_REFUSED;
    return GOT_NO_ANSWER;
}

static Got read_record(Operation *op) {
    Resize *seen = &op->seen;

    seen->record = record_of(seen->pod);
    op->recorded = record_is_open(seen->record);
    seen->under_way = op->recorded && spec_has_intent(seen->pod, seen->record);

    bool goes_first = seen->urgency > (seen->record->deed == DEED_REVERT ? URGENCY_REVERT : URGENCY_NONE);
    return seen->under_way && !goes_first ? GOT_UNDER_WAY : GOT_OK;
}

static void on_pod_reply(json_t *reply, const GError *error, void *data) {
    Operation *op = data;
    g_autoptr(Pod) pod = reply ? kube_object_parse(&kube_pods, reply, NULL) : NULL;
    Got got = GOT_OK;

    if (!pod) {
        got = error ? got_from_error(op, error) : GOT_NO_ANSWER;
    } else if (!adopt_pod(op, pod)) {
        got = GOT_POD_GONE;
    } else if (op->seen.machine.step == STEP_READ_POD) {
        got = read_record(op);
    }
    advance(op, got);
}

static void on_node_reply(json_t *reply, G_GNUC_UNUSED const GError *error, void *data) {
    Operation *op = data;

    op->seen.node = reply ? kube_object_parse(&kube_nodes, reply, NULL) : NULL;
    if (op->seen.node)
        advance(op, pod_is_critical(op->seen.pod) ? GOT_CRITICAL : GOT_OK);
    else
        advance(op, GOT_NO_ANSWER);
}

static KubePool *pool_for(const Operation *op) {
    return op->seen.urgency == URGENCY_RESCUE ? op->resizer->app->urgent_api : op->resizer->app->api;
}

/* Takes the body. */
static void call_pod(Operation *op, KubeMethod method, const char *subresource, json_t *body) {
    const Meta *meta = &op->seen.pod->meta;
    g_autofree char *path = kube_path(&kube_pods, meta->namespace, meta->name, subresource);
    json_auto_t *owned = body;
    /* Sizes are sent once. A repeat could come after a freeze; or it could conflict with a first attempt that
     * had gone through, which would then be refunded to the caps. */
    KubeRequest request = { method, path, owned, KUBE_PATCH_STRATEGIC, .no_retry = subresource != NULL };

    op->call = kube_call_async(pool_for(op), &request, on_pod_reply, op);
}

static void read_node(Operation *op) {
    g_autofree char *path = kube_path(&kube_nodes, NULL, op->seen.pod->node, NULL);

    op->call = kube_call_async(pool_for(op), &(KubeRequest){ KUBE_GET, path }, on_node_reply, op);
}

static void on_neighbours_reply(json_t *reply, G_GNUC_UNUSED const GError *error, void *data) {
    Operation *op = data;
    json_t *item = NULL;
    size_t i = 0;

    op->seen.neighbours = g_ptr_array_new_with_free_func((GDestroyNotify)kube_object_unref);
    json_array_foreach (json_at(reply, "items"), i, item) {
        Pod *pod = kube_object_parse(&kube_pods, item, NULL);

        if (pod)
            g_ptr_array_add(op->seen.neighbours, pod);
    }
    /* Without its pods, the room on the node is unknown. */
    if (!reply)
        kube_object_unref(g_steal_pointer(&op->seen.node));
    advance(op, reply ? GOT_OK : GOT_NO_ANSWER);
}

static void read_neighbours(Operation *op) {
    g_autofree char *node = g_uri_escape_string(op->seen.pod->node, NULL, false);
    g_autofree char *path = g_strconcat("/api/v1/pods?fieldSelector=spec.nodeName%3D", node, NULL);

    op->call = kube_call_async(pool_for(op), &(KubeRequest){ KUBE_GET, path }, on_neighbours_reply, op);
}

/* What was planned is conditional on the very pod that it was planned for; a result only on its identity. */
static void write_record(Operation *op, WallTime resized_at) {
    const Meta *meta = &op->seen.pod->meta;
    bool starts_period = op->seen.record->deed == DEED_RESIZE && !op->seen.keeps_period;
    json_t *metadata = tracking_patch(op->seen.record, starts_period ? resized_at : (WallTime){ 0 });

    if (op->seen.machine.step == STEP_RECORD_RESULT) {
        json_put(metadata, "uid", json_string(meta->uid));
        if (op->seen.record->deed == DEED_BOOST && !result_keeps_sizes(op->seen.machine.result))
            json_object_set_new(json_at(metadata, "annotations"), BOOST_STAMP, json_null());
    } else {
        json_put(metadata, "resourceVersion", json_string(meta->resource_version));
        json_object_update(json_at(metadata, "annotations"), op->seen.annotations);
    }
    op->recorded = true;
    call_pod(op, KUBE_PATCH, NULL, json_pack("{s:o}", "metadata", metadata));
}

static void write_result(Operation *op) {
    Result result = op->seen.machine.result;
    WallTime now = clock_wall(op->resizer->app->clock);

    if (result == RESULT_INFEASIBLE)
        note_refusal(op->seen.pod, op->seen.record, op->seen.detail ? op->seen.detail : "");
    op->seen.verdict = g_strdup(record_verdict(op->seen.record));
    record_close(op->seen.record, result, now);
    /* The observation counts from when the new size is in force. */
    write_record(op, result_succeeded(result) ? now : (WallTime){ 0 });
}

static Got plan(Operation *op) {
    Got got = op->options.owner->plan(&op->seen, op->options.data);

    if (got != GOT_NO_CHANGE)
        return got;
    if (op->seen.under_way)
        return GOT_UNDER_WAY;
    return op->recorded ? GOT_STALE_INTENT : GOT_NO_CHANGE;
}

/* Counted from the record, so that a restart does not renew it. */
static void set_kubelet_deadline(Operation *op) {
    Duration spent = wall_between(op->seen.record->started, clock_wall(op->resizer->app->clock));
    Duration allowed = op->seen.deferred.usec ? op->options.room_timeout : (Duration){ 0 };

    if (!op->seen.pod->resize.deferred.present)
        allowed.usec += KUBELET_DEADLINE.usec;

    timer_set(op->deadline, (Duration){ allowed.usec - MAX(spent.usec, 0) });
}

static void check_kubelet(Operation *op) {
    const char *message = NULL;
    KubeletVerdict verdict = kubelet_verdict(op->seen.pod, op->seen.record, &message);
    bool newly_stalled = verdict == KUBELET_STALLED && !op->seen.stalled;

    set_detail(op, message);
    op->seen.stalled = verdict == KUBELET_STALLED;
    if (op->seen.pod->resize.deferred.present && !op->seen.deferred.usec)
        op->seen.deferred = clock_mono(op->resizer->app->clock);
    set_kubelet_deadline(op);
    if (newly_stalled)
        op->options.owner->moved(&op->seen, op->options.data);
    if (verdict == KUBELET_DONE || verdict == KUBELET_REFUSED)
        advance(op, verdict == KUBELET_DONE ? GOT_OK : GOT_INFEASIBLE);
}

static CgroupVerdict cgroup_now(const Operation *op) {
    return cgroup_verdict(op->seen.pod, op->seen.record, op->resizer->app->history);
}

static void check_progress(Operation *op) {
    const Meta *meta = &op->seen.pod->meta;
    const Pod *cached =
        kube_cache_get(op->resizer->app->cluster->cache[CACHE_PODS], meta->namespace, meta->name);
    /* The cache may not have caught up with our own patch. */
    bool behind =
        cached && g_str_equal(cached->meta.uid, meta->uid) && cached->meta.generation < meta->generation;

    if ((!behind && !adopt_pod(op, cached)) || pod_is_finished(op->seen.pod) || op->seen.pod->meta.deleting)
        advance(op, GOT_POD_GONE);
    else if (!spec_has_intent(op->seen.pod, op->seen.record))
        advance(op, GOT_STALE_INTENT);
    else if (op->seen.machine.step == STEP_AWAIT_KUBELET)
        check_kubelet(op);
    else if (cgroup_now(op) == CGROUP_AGREES)
        advance(op, GOT_OK);
}

static void on_deadline(void *data) {
    Operation *op = data;
    bool differs = op->seen.machine.step == STEP_AWAIT_CGROUP && cgroup_now(op) == CGROUP_DIFFERS;

    advance(op, differs ? GOT_OTHER_LIMITS : GOT_DEADLINE);
}

static void end(Operation *op) {
    const Aggregator *app = op->resizer->app;
    const Meta *meta = &op->seen.pod->meta;

    if (kube_cache_get(app->cluster->cache[CACHE_PODS], meta->namespace, meta->name))
        rests_note(op->resizer->rests, &op->seen, clock_mono(app->clock));
    else
        rests_forget(op->resizer->rests, op->seen.pod);
    op->options.owner->moved(&op->seen, op->options.data);
    g_hash_table_remove(op->resizer->operations, op->seen.pod->meta.uid);
}

static void advance(Operation *op, Got got) {
    g_clear_pointer(&op->call, kube_call_free);
    timer_cancel(op->deadline);

    switch (resize_advance(&op->seen.machine, got)) {
    case STEP_READ_POD:
        g_assert_not_reached();
    case STEP_READ_NODE:
        read_node(op);
        break;
    case STEP_READ_NEIGHBOURS:
        read_neighbours(op);
        break;
    case STEP_PLAN:
        advance(op, plan(op));
        break;
    case STEP_RECORD_NOTE:
        write_record(op, (WallTime){ 0 });
        break;
    case STEP_RECORD_INTENT:
        write_record(op, op->seen.record->started);
        break;
    case STEP_PATCH:
        if (op->options.owner->still_allowed(&op->seen, op->options.data))
            call_pod(op, KUBE_PATCH, "resize", resize_patch(op->seen.pod, op->seen.record, FORWARD));
        else
            advance(op, GOT_STALE_INTENT);
        break;
    case STEP_AWAIT_KUBELET:
        op->options.owner->moved(&op->seen, op->options.data);
        check_progress(op);
        break;
    case STEP_AWAIT_CGROUP:
        timer_set(op->deadline, CGROUP_DEADLINE);
        op->options.owner->moved(&op->seen, op->options.data);
        check_progress(op);
        break;
    case STEP_UNDO:
        call_pod(
            op, KUBE_PATCH, "resize",
            resize_patch(op->seen.pod, op->seen.record,
                         can_lower_memory_limit(op->resizer->app->cluster) ? BACK : BACK_BUT_MEMORY_LIMIT));
        break;
    case STEP_RECORD_RESULT:
        if (guards_leaving(op->resizer->app->guards))
            advance(op, GOT_OK);
        else
            write_result(op);
        break;
    case STEP_END:
        end(op);
        break;
    }
}

/* The sizes that it wrote stay in the pod, so its owner is told of it as done. */
static void supersede(Operation *op) {
    op->seen.machine = (ResizeMachine){ STEP_END, RESULT_UNCONFIRMED, .may_hold = true };
    op->options.owner->moved(&op->seen, op->options.data);
}

/* Every write is conditional on the pod's version, so a stale cache costs only another try. */
static bool may_trust_caches(const Operation *op, const Node *node) {
    return op->seen.urgency == URGENCY_RESCUE && node && !pod_is_critical(op->seen.pod) &&
           !rests_has_failed(op->resizer->rests, op->seen.pod);
}

void resizer_start(Resizer *resizer, const Pod *pod, const ResizeOptions *options) {
    Operation *older = g_hash_table_lookup(resizer->operations, pod->meta.uid);
    const Node *node = cached_node_of(resizer->app->cluster, pod);
    Operation *op = g_new(Operation, 1);

    if (older && resize_is_waiting(&older->seen) &&
        MAX(older->seen.urgency, options->urgency) >= URGENCY_RESCUE)
        supersede(older);
    *op = (Operation){
        .seen = { .has_turn = options->has_turn, .urgency = options->urgency, .pod = kube_object_ref(pod) },
        .resizer = resizer,
        .options = *options,
        .deadline = timer_new(resizer->app->loop, "resize", on_deadline, op),
    };
    g_hash_table_insert(resizer->operations, g_strdup(pod->meta.uid), op);
    if (!may_trust_caches(op, node)) {
        call_pod(op, KUBE_GET, NULL, NULL);
        return;
    }
    op->seen.node = kube_object_ref(node);
    op->seen.machine.step = STEP_READ_NODE;
    advance(op, read_record(op));
}

void resizer_give_up(Resizer *resizer, const Pod *pod) {
    Operation *op = g_hash_table_lookup(resizer->operations, pod->meta.uid);

    if (op && op->seen.machine.step == STEP_AWAIT_KUBELET)
        advance(op, GOT_DEADLINE);
}

const Resize *resizer_find(const Resizer *resizer, const Pod *pod) {
    const Operation *op = g_hash_table_lookup(resizer->operations, pod->meta.uid);

    return op ? &op->seen : NULL;
}

Duration resizer_rest(const Resizer *resizer, const Pod *pod, Urgency urgency) {
    return rests_left(resizer->rests, pod, urgency, clock_mono(resizer->app->clock));
}

static Got plan_nothing(G_GNUC_UNUSED Resize *resize, G_GNUC_UNUSED void *data) {
    return GOT_NO_CHANGE;
}

static bool allow_nothing(G_GNUC_UNUSED const Resize *resize, G_GNUC_UNUSED void *data) {
    return false;
}

static void tell_nobody(G_GNUC_UNUSED const Resize *resize, G_GNUC_UNUSED void *data) {
}

/* Starts nothing, but sees through what was written: a size left pending would reserve room for ever. */
static const ResizeOwner nobody = { plan_nothing, allow_nothing, tell_nobody };

static void disown(G_GNUC_UNUSED void *uid, void *value, void *data) {
    Operation *op = value;

    if (op->options.data == data) {
        op->options.owner = &nobody;
        op->options.data = NULL;
    }
}

void resizer_disown(Resizer *resizer, const void *data) {
    g_hash_table_foreach(resizer->operations, disown, (void *)data);
}

void resizer_forget_all(Resizer *resizer) {
    g_hash_table_remove_all(resizer->operations);
    rests_forget_all(resizer->rests);
}

/* Open records that no policy takes up, because it is gone, paused or invalid. */
static void adopt_orphans(void *data) {
    Resizer *resizer = data;
    KubeIter pods = kube_cache_all(resizer->app->cluster->cache[CACHE_PODS]);

    for (const Pod *pod = NULL; (pod = kube_iter_next(&pods));)
        if (record_looks_open(labels_get(&pod->meta.annotations, RECORD_ANNOTATION)) &&
            !pod_is_finished(pod) && !pod->meta.deleting && !resizer_find(resizer, pod) &&
            !resizer_rest(resizer, pod, URGENCY_NONE).usec && !guards_forbid(resizer->app->guards) &&
            !resizer->app->following)
            resizer_start(resizer, pod, &(ResizeOptions){ &nobody, NULL, KUBELET_DEADLINE });
    timer_set(resizer->orphan_timer, ORPHAN_INTERVAL);
}

void resizer_look_again(const Pod *pod, void *data) {
    const Resizer *resizer = data;
    Operation *op = g_hash_table_lookup(resizer->operations, pod->meta.uid);

    if (op && resize_is_waiting(&op->seen))
        check_progress(op);
}

static void on_pod(const void *before, const void *after, void *data) {
    Resizer *resizer = data;
    const Pod *pod = after ? after : before;

    resizer_look_again(pod, resizer);
    if (!after)
        rests_forget(resizer->rests, pod);
}

Resizer *resizer_new(Aggregator *app) {
    Resizer *resizer = g_new(Resizer, 1);

    *resizer = (Resizer){
        .app = app,
        .operations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, operation_free),
        .rests = rests_new(),
        .orphan_timer = timer_new(app->loop, "orphans", adopt_orphans, resizer),
    };
    timer_set(resizer->orphan_timer, ORPHAN_INTERVAL);
    kube_cache_subscribe(app->cluster->cache[CACHE_PODS], on_pod, NULL, resizer);
    return resizer;
}

void resizer_free(Resizer *resizer) {
    if (!resizer)
        return;
    kube_cache_unsubscribe(resizer->app->cluster->cache[CACHE_PODS], resizer);
    timer_free(resizer->orphan_timer);
    g_hash_table_unref(resizer->operations);
    rests_free(resizer->rests);
    g_free(resizer);
}

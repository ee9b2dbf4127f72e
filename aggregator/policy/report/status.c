#include "aggregator/policy/report/status.h"

#include "aggregator/cluster/fold.h"
#include "aggregator/policy/report/status_json.h"
#include "aggregator/policy/run.h"
#include "attune/base/backoff.h"
#include "attune/base/log.h"
#include "attune/sizing/filter.h"

#define HISTORY_ROWS 50
/* During a round each resize changes the status; this keeps that to a trickle. */
#define LEAST_GAP MILLISECONDS(500)

struct StatusWriter {
    PolicyRun *run;
    json_t *history;
    json_t *written; /* what the server has, as far as we know; folded, like the next */
    json_t *writing;
    KubeCall *call;
    bool behind; /* a pass came during the call, so its status is still to be written */
    MonoTime not_before;
    Backoff backoff;
    unsigned reverts, reverts_writing, reverts_written; /* counts of rows */
    WallTime last_revert;
};

StatusWriter *status_writer_new(PolicyRun *run) {
    StatusWriter *writer = g_new(StatusWriter, 1);
    const json_t *history = json_at(run->object->json, "status.resizeHistory");

    *writer = (StatusWriter){
        .run = run,
        .history = json_is_array(history) ? json_deep_copy(history) : json_array(),
        .written = json_deep_copy(json_at(run->object->json, "status")),
        .backoff = { SECONDS(1), MINUTES(1) },
        .last_revert = json_time_at(run->object->json, "status.lastRevertTime"),
    };
    return writer;
}

void status_writer_free(StatusWriter *writer) {
    if (!writer)
        return;
    kube_call_free(writer->call);
    json_decref(writer->history);
    json_decref(writer->written);
    json_decref(writer->writing);
    g_free(writer);
}

void status_expire(StatusWriter *writer) {
    json_object_del(writer->written, "lastReconcileTime");
    json_object_del(writer->writing, "lastReconcileTime");
}

bool status_was_ready(const StatusWriter *writer) {
    return g_strcmp0(json_string_at(condition_find(writer->written, "Ready"), "status"), "True") == 0;
}

static void count_revert(StatusWriter *writer) {
    writer->reverts++;
    writer->last_revert = clock_wall(writer->run->app->clock);
}

void status_add_history(StatusWriter *writer, const HistoryRow *row) {
    json_array_append_new(
        writer->history,
        json_pack("{s:s,s:s,s:s,s:s,s:s,s:s,s:s,s:s,s:s*}", "timestamp",
                  wall_time_format(row->time.usec ? row->time : clock_wall(writer->run->app->clock)).s,
                  "workload", row->workload, "container", row->container, "resource", row->resource, "from",
                  row->from, "to", row->to, "method", row->method, "result", row->result, "reason",
                  row->reason));
    if (g_str_equal(row->result, "Reverted"))
        count_revert(writer);
    while (json_array_size(writer->history) > HISTORY_ROWS)
        json_array_remove(writer->history, 0);
}

static bool row_has(const json_t *row, const char *key, const char *value) {
    return g_strcmp0(json_string_at(row, key), value) == 0;
}

bool status_mark_reverted(StatusWriter *writer, const char *workload, const char *container,
                          const char *reason) {
    const json_t *newest = NULL;

    for (size_t i = json_array_size(writer->history); i-- > 0;) {
        json_t *row = json_array_get(writer->history, i);

        if (!row_has(row, "workload", workload) || !row_has(row, "container", container) ||
            !row_has(row, "result", "Success"))
            continue;
        /* One resize leaves at most a row for each resource, side by side. */
        if (newest && (!row_has(row, "timestamp", json_string_at(newest, "timestamp")) ||
                       row_has(row, "resource", json_string_at(newest, "resource"))))
            break;
        json_put(row, "result", json_string("Reverted"));
        json_put(row, "reason", json_string(reason));
        count_revert(writer);
        newest = newest ? newest : row;
        if (row != newest)
            break;
    }
    return newest != NULL;
}

bool status_has_row(const StatusWriter *writer, const char *workload, const char *container,
                    const char *result, WallTime since) {
    const json_t *row = NULL;
    size_t i = 0;

    json_array_foreach (writer->history, i, row) {
        if (json_time_at(row, "timestamp").usec + USEC_PER_SEC <= since.usec)
            continue;
        if (i == 0 && json_array_size(writer->history) == HISTORY_ROWS)
            return true;
        if (row_has(row, "workload", workload) && row_has(row, "container", container) &&
            (!result || row_has(row, "result", result)))
            return true;
    }
    return false;
}

bool status_reverts_are_saved(const StatusWriter *writer) {
    return writer->reverts_written == writer->reverts;
}

WallTime status_last_revert(const StatusWriter *writer) {
    return writer->last_revert;
}

const json_t *status_history(const StatusWriter *writer) {
    return writer->history;
}

/* Makes an object or a list of objects the parent's own, to delete keys from. What lies below stays shared.
 */
static json_t *own_copy(json_t *parent, const char *key) {
    json_t *copy = json_copy(json_object_get(parent, key));
    json_t *item = NULL;
    size_t i = 0;

    json_array_foreach (copy, i, item)
        json_array_set_new(copy, i, json_copy(item));
    return copy && json_object_set_new(parent, key, copy) == 0 ? copy : NULL;
}

/* Without the time of writing. */
static json_t *content(const json_t *status) {
    json_t *copy = json_copy((json_t *)status);
    json_t *recommendations = own_copy(copy, "recommendations");
    json_t *recommendation = NULL;
    json_t *container = NULL;
    size_t i = 0;
    size_t j = 0;

    json_object_del(copy, "lastReconcileTime");
    json_array_foreach (recommendations, i, recommendation) {
        json_t *containers = own_copy(recommendation, "containers");

        json_array_foreach (containers, j, container)
            json_object_del(container, "lastUpdated");
    }
    return copy;
}

/* Without the figures that move with every data point, either. */
static json_t *essence(const json_t *status) {
    static const char *const drifting[] = { "dataPoints", "confidence",    "explanation",
                                            "reason",     "currentTarget", "members" };
    json_t *copy = content(status);
    json_t *workloads = own_copy(copy, "workloads");
    json_t *recommendation = NULL;
    json_t *container = NULL;
    size_t i = 0;
    size_t j = 0;

    if (json_int_at(workloads, "dataPointsCollected", 0) >= json_int_at(workloads, "dataPointsRequired", 0))
        json_object_del(workloads, "dataPointsCollected");
    json_array_foreach (json_at(copy, "recommendations"), i, recommendation) {
        json_object_del(recommendation, "lastDataTime");
        json_array_foreach (json_at(recommendation, "containers"), j, container)
            for (size_t k = 0; k < G_N_ELEMENTS(drifting); k++)
                json_object_del(container, drifting[k]);
    }
    return copy;
}

static bool alike(json_t *(*part)(const json_t *), const json_t *a, const json_t *b) {
    json_auto_t *of_a = part(a);
    json_auto_t *of_b = part(b);

    return json_equal(of_a, of_b);
}

static bool request_moved(const json_t *from, const json_t *to, const char *sizes, Resource r) {
    g_autofree char *path = g_strdup_printf("%s.%sRequest", sizes, resource_name(r));
    Amount before = 0, after = 0;

    if (!json_at(from, path) || !json_at(to, path))
        return json_at(from, path) != json_at(to, path);
    return !json_to_amount(json_at(from, path), r, &before, NULL) ||
           !json_to_amount(json_at(to, path), r, &after, NULL) ||
           (before != after && !is_within_dead_band(before, after));
}

/* Of two statuses with the same essence: whether a size that follows the hour has moved enough to tell. */
static bool targets_moved(const json_t *from, const json_t *to) {
    static const char *const sizes[] = { "currentTarget", "members.smallest", "members.largest" };
    const json_t *recommendation = NULL;
    const json_t *container = NULL;
    size_t i = 0;
    size_t j = 0;

    json_array_foreach (json_at(to, "recommendations"), i, recommendation) {
        const json_t *earlier = json_at(json_array_get(json_at(from, "recommendations"), i), "containers");

        json_array_foreach (json_at(recommendation, "containers"), j, container)
            for (size_t k = 0; k < G_N_ELEMENTS(sizes); k++)
                FOR_EACH_RESOURCE (r)
                    if (request_moved(json_array_get(earlier, j), container, sizes[k], r))
                        return true;
    }
    return false;
}

static Duration heartbeat_of(const PolicyRun *run) {
    int64_t steps = run->policy ? 60 * run->policy->history.step.usec : INT64_MAX;

    return (Duration){ CLAMP(steps, USEC_PER_MINUTE, 10 * USEC_PER_MINUTE) };
}

static void on_written(G_GNUC_UNUSED json_t *reply, const GError *error, void *data) {
    StatusWriter *writer = data;
    PolicyRun *run = writer->run;
    Duration gap = error ? backoff_next(&writer->backoff) : LEAST_GAP;
    /* A revert's last steps wait for its row to be saved. */
    bool awaited = error || writer->behind || !status_reverts_are_saved(writer);

    if (error && !error_is(error, ERROR_NOT_FOUND)) {
        log_warning("policy %s/%s: cannot write its status: %s", run_namespace(run), run_name(run),
                    error->message);
        metrics_add(run->app->metrics, METRIC_RECONCILE_ERRORS, LABELS("status_update"), 1);
    }
    if (!error) {
        backoff_reset(&writer->backoff);
        writer->reverts_written = writer->reverts_writing;
        json_decref(writer->written);
        writer->written = g_steal_pointer(&writer->writing);
    }
    g_clear_pointer(&writer->writing, json_decref);
    g_clear_pointer(&writer->call, kube_call_free);
    writer->not_before = mono_add(clock_mono(run->app->clock), gap);
    run_wake(run, awaited ? gap : heartbeat_of(run));
}

static void write_status(StatusWriter *writer, json_t *status) {
    const Meta *meta = &writer->run->object->meta;
    g_autofree char *path = kube_path(meta->kind, meta->namespace, meta->name, "status");
    json_auto_t *patch = json_pack("[{s:s,s:s,s:s},{s:s,s:s,s:O}]", "op", "test", "path", "/metadata/uid",
                                   "value", meta->uid, "op", "add", "path", "/status", "value", status);
    KubeRequest request = { KUBE_PATCH, path, patch, KUBE_PATCH_JSON, .ignore_reply = true };

    writer->writing = status_folded(status);
    writer->reverts_writing = writer->reverts;
    writer->call = kube_call_async(writer->run->app->api, &request, on_written, writer);
}

static bool is_as_cached(const PolicyRun *run, const json_t *status) {
    json_auto_t *cached = status_unfolded(json_at(run->object->json, "status"));

    return alike(content, status, cached);
}

void status_publish(StatusWriter *writer) {
    PolicyRun *run = writer->run;
    Duration too_soon = mono_between(clock_mono(run->app->clock), writer->not_before);

    writer->behind = writer->call != NULL;
    if (writer->behind)
        return;
    if (too_soon.usec > 0) {
        run_wake(run, too_soon);
        return;
    }

    WallTime now = clock_wall(run->app->clock);
    json_auto_t *written = status_unfolded(writer->written);
    json_auto_t *status = status_json(run, written, writer->history, now);
    Duration age = wall_between(json_time_at(writer->written, "lastReconcileTime"), now);
    Duration heartbeat = heartbeat_of(run);
    bool due = age.usec >= heartbeat.usec || age.usec < 0;

    /* The cached copy is looked at too, since somebody else may have changed the status. */
    if (!alike(essence, status, written) || targets_moved(written, status) ||
        (due && !(alike(content, status, written) && is_as_cached(run, status))))
        write_status(writer, status);
    else
        run_wake(run, (Duration){ heartbeat.usec - (due ? 0 : age.usec) });
}

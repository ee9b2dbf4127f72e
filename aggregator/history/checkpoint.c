#include "aggregator/history/checkpoint.h"

#include "aggregator/history/rows.h"
#include "attune/base/log.h"

#include <malloc.h>
#include <stdatomic.h>

/* One checkpoint. Its thread has it, and the database, to itself until `finished`. */
typedef struct {
    Database *database;
    Metrics *metrics;
    Changes *changes;
    Revision revision;
    WallTime taken;
    GError *error;
    atomic_bool finished;
} Job;

struct Checkpointer {
    HistoryStore *store;
    Database *database;
    Metrics *metrics;
    Duration interval;
    Timer *timer;
    Revision saved; /* moves only on success, so each attempt includes all that failed before it */
    Job job;
    GThread *writer; /* or NULL */
    ReceiptsFunc *receipts;
    void *receipts_data;
};

static void job_run(Job *job) {
    MonoTime started = clock_mono(clock_system());

    if (changes_write(job->changes, database_connection(job->database), &job->error)) {
        Duration took = mono_between(started, clock_mono(clock_system()));
        metrics_set(job->metrics, METRIC_CHECKPOINT_TIME, NO_LABELS, (double)job->taken.usec / USEC_PER_SEC);
        metrics_set(job->metrics, METRIC_CHECKPOINT_DURATION, NO_LABELS, (double)took.usec / USEC_PER_SEC);
    } else {
        g_prefix_error(&job->error, "database %s: cannot save history: ", database_path(job->database));
    }
    metrics_add(job->metrics, METRIC_CHECKPOINTS, LABELS(job->error ? "failed" : "success"), 1);
    g_clear_pointer(&job->changes, changes_free);
}

static void *write_in_background(void *data) {
    Job *job = data;

    job_run(job);
    if (job->error)
        log_error("%s; it is still in memory, and the next checkpoint tries again", job->error->message);
    /* Or the room that this job took, or a pile of waiting reports, would stay resident for good. */
    malloc_trim(0);
    atomic_store(&job->finished, true);
    return NULL;
}

static void collect_receipts(Checkpointer *checkpointer) {
    if (!checkpointer->receipts)
        return;
    g_bytes_unref(checkpointer->store->receipts);
    checkpointer->store->receipts = checkpointer->receipts(checkpointer->receipts_data);
}

static void begin_job(Checkpointer *checkpointer) {
    const HistoryStore *store = checkpointer->store;

    collect_receipts(checkpointer);
    checkpointer->job = (Job){
        .database = checkpointer->database,
        .metrics = checkpointer->metrics,
        .changes = changes_since(store, checkpointer->saved),
        .revision = store->revision,
        .taken = clock_wall(store->clock),
    };
}

static bool end_job(Checkpointer *checkpointer, GError **error) {
    GArray *removals = checkpointer->store->removals;
    size_t done = 0;

    if (checkpointer->job.error) {
        g_propagate_error(error, g_steal_pointer(&checkpointer->job.error));
        return false;
    }
    checkpointer->saved = checkpointer->job.revision;
    while (done < removals->len && g_array_index(removals, Removal, done).revision <= checkpointer->saved)
        done++;
    g_array_remove_range(removals, 0, done);
    return true;
}

static void join_writer(Checkpointer *checkpointer) {
    if (!checkpointer->writer)
        return;
    g_thread_join(g_steal_pointer(&checkpointer->writer));
    end_job(checkpointer, NULL);
}

static void tidy(Checkpointer *checkpointer) {
    history_store_tidy(checkpointer->store);

    HistoryTotals totals = history_store_totals(checkpointer->store);
    metrics_set(checkpointer->metrics, METRIC_HISTORIES, NO_LABELS, (double)totals.histories);
    metrics_set(checkpointer->metrics, METRIC_HISTORY_POINTS, NO_LABELS, (double)totals.points);
    metrics_set(checkpointer->metrics, METRIC_LIVE_CONTAINERS, NO_LABELS, (double)totals.live_containers);
}

static void on_interval(void *data) {
    Checkpointer *checkpointer = data;

    timer_set(checkpointer->timer, checkpointer->interval);
    tidy(checkpointer);

    /* A slow disk makes checkpoints rarer; it never makes the loop wait. */
    if (checkpointer->writer && !atomic_load(&checkpointer->job.finished))
        return;
    join_writer(checkpointer);
    begin_job(checkpointer);
    checkpointer->writer = g_thread_new("checkpoint", write_in_background, &checkpointer->job);
}

Checkpointer *checkpointer_new(sd_event *loop, HistoryStore *store, const char *path, Duration interval,
                               Metrics *metrics, GError **error) {
    Database *database = database_open(path, rows_load, store, error);

    if (!database)
        return NULL;

    Checkpointer *checkpointer = g_new(Checkpointer, 1);
    *checkpointer = (Checkpointer){
        .store = store,
        .database = database,
        .metrics = metrics,
        .interval = interval,
        .timer = timer_new(loop, "checkpoint", on_interval, checkpointer),
        .saved = store->revision,
    };
    store->removals = g_array_new(false, false, sizeof(Removal));
    metrics_add(metrics, METRIC_CHECKPOINTS, LABELS("success"), 0);
    metrics_add(metrics, METRIC_CHECKPOINTS, LABELS("failed"), 0);
    tidy(checkpointer);
    timer_set(checkpointer->timer, interval);
    return checkpointer;
}

void checkpointer_keep_receipts(Checkpointer *checkpointer, ReceiptsFunc *func, void *data) {
    collect_receipts(checkpointer);
    checkpointer->receipts = func;
    checkpointer->receipts_data = data;
}

GBytes *checkpointer_receipts(const Checkpointer *checkpointer) {
    return checkpointer->store->receipts;
}

bool checkpointer_flush(Checkpointer *checkpointer, GError **error) {
    join_writer(checkpointer);
    tidy(checkpointer);
    history_store_foreach(checkpointer->store, learner_save_if_in_use, NULL);
    begin_job(checkpointer);
    job_run(&checkpointer->job);
    return end_job(checkpointer, error);
}

void checkpointer_free(Checkpointer *checkpointer) {
    g_autoptr(GError) error = NULL;

    if (!checkpointer)
        return;
    if (!checkpointer_flush(checkpointer, &error))
        log_error("%s; what came after the last good checkpoint is lost", error->message);
    g_clear_pointer(&checkpointer->store->removals, g_array_unref);
    timer_free(checkpointer->timer);
    database_free(checkpointer->database);
    g_free(checkpointer);
}

#include "aggregator/prometheus/backfill.h"

#include "aggregator/policy/report/events.h"
#include "aggregator/policy/run.h"
#include "aggregator/prometheus/fetch.h"
#include "attune/base/backoff.h"
#include "attune/base/log.h"

/* Between two workloads. It is at least as long as the first took, so a busy server gets more. */
#define LEAST_PAUSE MILLISECONDS(200)

struct Backfill {
    Aggregator *app;
    const char *namespace;
    BackfillOptions options;
    GQueue queue;        /* of Target. While there is a fetch, it is for the first */
    GHashTable *waiting; /* the same */
    GHashTable *retries; /* Target to Retry */
    Timer *timer;
    bool busy; /* fetching or pausing */
    Backoff backoff;

    Fetch *fetch;
    Policy *policy; /* as it was when the fetch began */
    char *token;
    MonoTime began;
};

typedef struct {
    Backoff backoff;
    MonoTime not_before;
    bool too_much; /* so the busiest pod will have to do */
} Retry;

static History *history_of(const Target *target, const char *container) {
    const Meta *meta = &target->workload->meta;

    return history_store_ensure(target->run->app->history,
                                &(HistoryKey){ meta->namespace, meta->kind->name, meta->name, container });
}

/* The end of the time that is to be filled, or 0 if there is none. */
static WallTime gap_end(const Target *target) {
    const Policy *policy = target->run->policy;
    WallTime now = clock_wall(target->run->app->clock);
    WallTime end = { 0 };

    if (!policy || !target->run->may_act || target->source)
        return end;
    for (size_t i = 0; i < target->advice->len; i++) {
        const History *history = history_of(target, advice_at(target->advice, i)->name);

        if (history_signals(history)->marks[MARK_BACKFILLED].at.usec)
            return (WallTime){ 0 };
        end.usec = MAX(end.usec, MIN(history_oldest(history).usec, now.usec));
    }
    /* The last tenth of a window is not worth a query. */
    return wall_between(end, now).usec < policy->history.window.usec / 10 * 9 ? end : (WallTime){ 0 };
}

static void take(Target *target, const GArray *result, const char *url) {
    PolicyRun *run = target->run;
    WallTime now = clock_wall(run->app->clock);
    size_t most = 0;

    for (size_t i = 0; i < result->len; i++) {
        const Fetched *each = &g_array_index(result, Fetched, i);
        History *history = history_of(target, each->container);
        WallTime until = { MIN(history_oldest(history).usec, now.usec) };
        size_t steps =
            history_import(history, (const void *)each->steps->data, each->steps->len, IMPORT_OLDER);

        history_note_backfill(history, until, steps);
        most = MAX(most, steps);
    }
    g_autofree char *origin = prom_origin(url);
    events_send(run->app->events, &run->object->meta, (EventKind){ most ? "Backfilled" : "BackfillEmpty" },
                "%s: %s had %zu steps of usage from before the agents' first", target_name(target), origin,
                most);
}

static void put_off(Backfill *backfill, Target *target, const GError *error) {
    Retry *retry = g_hash_table_lookup(backfill->retries, target);
    PolicyRun *run = target->run;

    if (!retry) {
        retry = g_new(Retry, 1);
        *retry = (Retry){ { SECONDS(2), HOURS(1) } };
        g_hash_table_insert(backfill->retries, target, retry);
        log_warning("cannot backfill %s/%s: %s", run_namespace(run), target_name(target), error->message);
        events_send(run->app->events, &run->object->meta,
                    (EventKind){ "BackfillFailed", .warning = true, .recurring = true },
                    "%s: %s. It will be tried again", target_name(target), error->message);
    }
    retry->too_much |= error_is(error, ERROR_UNSUPPORTED);
    retry->not_before = mono_add(clock_mono(run->app->clock), backoff_next(&retry->backoff));
}

static void end_fetch(Backfill *backfill) {
    g_clear_pointer(&backfill->fetch, fetch_free);
    g_clear_pointer(&backfill->policy, policy_free);
    g_clear_pointer(&backfill->token, g_free);
}

static Target *dequeue(Backfill *backfill) {
    Target *target = g_queue_pop_head(&backfill->queue);

    g_hash_table_remove(backfill->waiting, target);
    return target;
}

static void on_fetched(const GError *error, void *data) {
    Backfill *backfill = data;
    Target *target = dequeue(backfill);
    Duration pause = mono_between(backfill->began, clock_mono(backfill->app->clock));

    target_set_error(target, "backfill", error);
    if (error) {
        Duration longer = backoff_next(&backfill->backoff);

        put_off(backfill, target, error);
        pause.usec = MAX(pause.usec, longer.usec);
    } else {
        backoff_reset(&backfill->backoff);
        /* Under other settings it is asked for again. */
        if (target->run->policy == backfill->policy && target->run->may_act)
            take(target, fetch_result(backfill->fetch), backfill->options.url);
    }
    run_wake(target->run, MILLISECONDS(g_tree_nnodes(target->run->targets)));
    end_fetch(backfill);
    timer_set(backfill->timer, (Duration){ MAX(pause.usec, LEAST_PAUSE.usec) });
}

/* The history smooths CPU over the policy's rateWindow by itself. */
static Fetch *start_fetch(Backfill *backfill, const Target *target, WallTime until) {
    const HistoryPolicy *history = &backfill->policy->history;
    const BackfillOptions *given = &backfill->options;
    const Retry *retry = g_hash_table_lookup(backfill->retries, target);
    FetchOptions options = {
        .request = { backfill->namespace, "backfill",
                     .endpoint = { given->url, .insecure = given->insecure, .secret = given->secret,
                                   .token = backfill->token } },
        .workload = &target->workload->meta,
        .advice = target->advice,
        .question = { .step = history->step,
                      .rate_window = { MAX(history->step.usec, USAGE_SAFE_RATE_WINDOW.usec) },
                      .aggregation = retry && retry->too_much ? AGGREGATION_MAX : history->aggregation },
        .after = { clock_wall(backfill->app->clock).usec - history->window.usec },
        .until = until,
    };

    return fetch_start(backfill->app, &options, on_fetched, backfill);
}

/* Each time, since such files are rotated. */
static bool read_token(Backfill *backfill, GError **error) {
    if (!backfill->options.token_file)
        return true;
    if (!g_file_get_contents(backfill->options.token_file, &backfill->token, NULL, error))
        return false;
    g_strstrip(backfill->token);
    return true;
}

static void serve_next(void *data) {
    Backfill *backfill = data;
    g_autoptr(GError) error = NULL;

    for (const Target *target = NULL; (target = g_queue_peek_head(&backfill->queue)); dequeue(backfill)) {
        WallTime until = gap_end(target);

        if (!until.usec)
            continue;
        backfill->began = clock_mono(backfill->app->clock);
        backfill->policy = policy_ref(target->run->policy);
        if (!read_token(backfill, &error)) {
            on_fetched(error, backfill);
            return;
        }
        if ((backfill->fetch = start_fetch(backfill, target, until)))
            return;
        end_fetch(backfill);
    }
    backfill->busy = false;
}

void backfill_consider(Backfill *backfill, Target *target) {
    if (!backfill || g_hash_table_contains(backfill->waiting, target) || !gap_end(target).usec)
        return;

    const Retry *retry = g_hash_table_lookup(backfill->retries, target);
    if (retry && clock_mono(backfill->app->clock).usec < retry->not_before.usec)
        return;
    g_queue_push_tail(&backfill->queue, target);
    g_hash_table_add(backfill->waiting, target);
    if (!backfill->busy)
        timer_set(backfill->timer, SECONDS(0));
    backfill->busy = true;
}

void backfill_forget(Backfill *backfill, const Target *target) {
    if (!backfill)
        return;
    g_hash_table_remove(backfill->retries, target);
    if (backfill->fetch && g_queue_peek_head(&backfill->queue) == target) {
        end_fetch(backfill);
        timer_set(backfill->timer, LEAST_PAUSE);
    }
    if (g_hash_table_remove(backfill->waiting, target))
        g_queue_remove(&backfill->queue, target);
}

Backfill *backfill_new(Aggregator *app, const char *namespace, const BackfillOptions *options,
                       GError **error) {
    if (!prom_server_check(&(PromServer){ options->url }, error)) {
        g_prefix_error(error, "--backfill-url: ");
        return NULL;
    }
    if (options->secret && options->token_file) {
        error_set(error, ERROR_INVALID, "give --backfill-secret or --backfill-token-file, not both");
        return NULL;
    }

    Backfill *backfill = g_new(Backfill, 1);
    *backfill = (Backfill){
        .app = app,
        .namespace = namespace,
        .options = *options,
        .waiting = g_hash_table_new(NULL, NULL),
        .retries = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .timer = timer_new(app->loop, "backfill", serve_next, backfill),
        .backoff = { SECONDS(1), MINUTES(1) },
    };
    return backfill;
}

void backfill_free(Backfill *backfill) {
    if (!backfill)
        return;
    end_fetch(backfill);
    g_queue_clear(&backfill->queue);
    g_hash_table_unref(backfill->waiting);
    g_hash_table_unref(backfill->retries);
    timer_free(backfill->timer);
    g_free(backfill);
}

#include "lib/kube/feed.h"

#include "attune/base/backoff.h"
#include "attune/base/clock.h"
#include "attune/base/mailbox.h"
#include "lib/kube/exchange.h"
#include "lib/kube/fields.h"
#include "lib/kube/splitter.h"

#define DEFAULT_PAGE_SIZE 500
#define DEFAULT_WATCH_TIMEOUT MINUTES(5)
#define LIST_TIMEOUT SECONDS(70) /* the server gives up after 60 */
#define WATCH_GRACE SECONDS(15)  /* past the time-out that the server was asked for */
#define SHORTEST_WATCH MILLISECONDS(500)
/* A watch that resumes after a failure may open with a 410, or with changes to catch up on. */
#define SETTLE MILLISECONDS(250)
#define MOST_UPDATES_WAITING 4096

#define AS_METADATA(kind) "application/json;as=" kind ";g=meta.k8s.io;v=v1,application/json"

typedef enum {
    UPDATE_BEGIN_LIST,
    UPDATE_PUT,
    UPDATE_REMOVE,
    UPDATE_END_LIST,
    UPDATE_HEALTH,
} UpdateType;

typedef struct {
    UpdateType type;
    Meta *object;
    GError *error;
} Update;

struct Feed {
    KubeClient *client;
    const KubeKind *kind;
    char *path;
    int page_size;
    Duration watch_timeout;
    Stop stop;
    Mailbox *updates;
    GThread *thread;

    /* The thread's own. */
    char *version;   /* to watch from; NULL when a list is needed */
    bool list_ended; /* and the cache has not been told yet */
    bool failing;    /* as the cache was last told */
    bool opened;     /* the server has accepted the current watch */
    bool advanced;   /* the current watch has moved the version */
    Backoff retry;   /* short, because users wait for recovery and a refused request is cheap */
    Backoff relist;  /* long, because a list is not */
};

static void apply_update(void *message, void *cache) {
    const Update *update = message;

    switch (update->type) {
    case UPDATE_BEGIN_LIST:
        kube_cache_begin_list(cache);
        break;
    case UPDATE_PUT:
        kube_cache_put(cache, update->object);
        break;
    case UPDATE_REMOVE:
        kube_cache_remove(cache, update->object->namespace, update->object->name);
        break;
    case UPDATE_END_LIST:
        kube_cache_end_list(cache);
        kube_cache_set_health(cache, update->error);
        break;
    case UPDATE_HEALTH:
        kube_cache_set_health(cache, update->error);
        break;
    }
}

static void free_update(void *message) {
    Update *update = message;

    kube_object_unref(update->object);
    g_clear_error(&update->error);
    g_free(update);
}

static void post(Feed *feed, Update update) {
    mailbox_post(feed->updates, g_memdup2(&update, sizeof update));
}

/* The end of a list travels with the first word on its watch, so a cache is never synced with its health
 * unknown. */
static void post_health(Feed *feed, const GError *error) {
    post(feed, (Update){ feed->list_ended ? UPDATE_END_LIST : UPDATE_HEALTH,
                         .error = error ? g_error_copy(error) : NULL });
    feed->list_ended = false;
    feed->failing = error != NULL;
}

static bool post_object(Feed *feed, UpdateType type, json_t *json, GError **error) {
    Meta *object = kube_object_parse(feed->kind, json, error);

    if (object)
        post(feed, (Update){ type, object });
    return object != NULL;
}

static void add_parameter(GString *url, const char *name, const char *value) {
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(url, value, NULL, false);
}

static void add_number(GString *url, const char *name, int number) {
    g_autofree char *text = g_strdup_printf("%d", number);

    add_parameter(url, name, text);
}

typedef struct {
    Feed *feed;
    Splitter *splitter;
} Reader;

static bool on_data(const char *bytes, size_t length, void *data, GError **error) {
    return splitter_feed(((Reader *)data)->splitter, bytes, length, error);
}

/* Listing */

static bool on_item(json_t *item, void *feed, GError **error) {
    return post_object(feed, UPDATE_PUT, item, error);
}

/* Gives the page without its items, which have been posted. */
static json_t *list_page(Feed *feed, const char *token, bool paged, GError **error) {
    g_autoptr(GString) url = g_string_new(feed->path);
    g_autoptr(Splitter) splitter = splitter_new(SPLIT_LIST, on_item, feed);

    if (paged)
        add_number(url, "limit", feed->page_size);
    add_parameter(url, "continue", token);

    Exchange exchange = {
        .path = url->str,
        .accept = feed->kind->metadata_only ? AS_METADATA("PartialObjectMetadataList") : NULL,
        .timeout = LIST_TIMEOUT,
        .no_retry = !token, /* waiting beats starting over, but a first refusal must show in the health */
        .stop = &feed->stop,
        .on_data = on_data,
        .data = &(Reader){ feed, splitter },
    };
    return client_exchange(feed->client, &exchange, NULL, error) ? splitter_end_list(splitter, error) : NULL;
}

static bool list_pages(Feed *feed, bool paged, GError **error) {
    g_autofree char *token = NULL;

    post(feed, (Update){ UPDATE_BEGIN_LIST });
    feed->list_ended = false;
    for (;;) {
        json_auto_t *page = list_page(feed, token, paged, error);
        if (!page)
            return false;

        const char *version = json_string_at(page, "metadata.resourceVersion");
        if (!version || !json_object_get(page, "items"))
            return error_set(error, ERROR_INVALID, "the reply is not a list");

        g_free(token);
        token = g_strdup(json_string_at(page, "metadata.continue"));
        if (!token || !*token) {
            feed->version = g_strdup(version);
            feed->list_ended = true;
            return true;
        }
    }
}

/* A snapshot can expire between pages. If it does so twice, one long page is the way through. */
static bool list(Feed *feed, GError **error) {
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) problem = NULL;
        bool paged = attempt <= 2;

        if (list_pages(feed, paged, &problem))
            return true;
        if (!paged || !error_is(problem, ERROR_EXPIRED)) {
            g_propagate_prefixed_error(error, g_steal_pointer(&problem),
                                       "cannot list %s: ", feed->kind->plural);
            return false;
        }
    }
}

/* Watching */

/* As after a restore from backup. The cure is the same as for a 410. */
static bool is_ahead_of_server(const json_t *status) {
    return kube_status_has_cause(status, "ResourceVersionTooLarge");
}

static bool on_event(json_t *event, void *data, GError **error) {
    Feed *feed = data;
    json_t *object = json_at(event, "object");
    const char *version = json_string_at(object, "metadata.resourceVersion");

    if (text_at_is(event, "type", "ERROR"))
        return status_to_error(is_ahead_of_server(object) ? 410 : json_int_at(object, "code", 500), object,
                               error);
    if (!version)
        return error_set(error, ERROR_INVALID, "an event has no resource version");
    if (feed->list_ended)
        post_health(feed, NULL);
    if (!text_at_is(event, "type", "BOOKMARK") &&
        !post_object(feed, text_at_is(event, "type", "DELETED") ? UPDATE_REMOVE : UPDATE_PUT, object, error))
        return false;

    feed->advanced |= !g_str_equal(feed->version, version);
    g_free(feed->version);
    feed->version = g_strdup(version);
    return true;
}

static void on_open(void *data) {
    Feed *feed = ((Reader *)data)->feed;

    feed->opened = true;
    post_health(feed, NULL);
}

static bool watch(Feed *feed, GError **error) {
    g_autoptr(GString) url = g_string_new(feed->path);
    g_autoptr(Splitter) splitter = splitter_new(SPLIT_WATCH, on_event, feed);
    json_auto_t *status = NULL;
    int least = (int)MAX(feed->watch_timeout.usec / USEC_PER_SEC, 1);
    int seconds = g_random_int_range(least, 2 * least + 1);

    add_parameter(url, "watch", "true");
    add_parameter(url, "allowWatchBookmarks", "true");
    add_parameter(url, "resourceVersion", feed->version);
    add_number(url, "timeoutSeconds", seconds);

    Exchange exchange = {
        .path = url->str,
        .accept = feed->kind->metadata_only ? AS_METADATA("PartialObjectMetadata") : NULL,
        .timeout = { SECONDS(seconds).usec + WATCH_GRACE.usec },
        .no_retry = true,
        .stop = &feed->stop,
        .on_data = on_data,
        .on_open = on_open,
        .settle = feed->failing ? SETTLE : (Duration){ 0 },
        .data = &(Reader){ feed, splitter },
    };
    if (client_exchange(feed->client, &exchange, &status, error))
        return splitter_end_watch(splitter, error);
    if (!is_ahead_of_server(status))
        return false;
    g_clear_error(error);
    return status_to_error(410, status, error);
}

/* The thread */

static Duration fail(Feed *feed, const GError *error, Backoff *backoff) {
    post_health(feed, error);
    return backoff_next(backoff);
}

/* One watch, after a list if need be. Gives the time to wait before the next. */
static Duration follow(Feed *feed) {
    g_autoptr(GError) error = NULL;
    bool listed = !feed->version;

    if (listed && !list(feed, &error))
        return fail(feed, error, &feed->retry);

    MonoTime started = clock_mono(clock_system());
    feed->opened = feed->advanced = false;
    bool ended = watch(feed, &error);
    bool lasted = mono_between(started, clock_mono(clock_system())).usec >= SHORTEST_WATCH.usec;
    bool worked = feed->advanced || (feed->opened && lasted);

    if (worked) {
        backoff_reset(&feed->retry);
        backoff_reset(&feed->relist);
    }
    if (ended && worked) {
        post_health(feed, NULL);
        return (Duration){ 0 };
    }
    if (ended)
        error_set(&error, ERROR_UNAVAILABLE, "the server closed the stream at once");
    g_prefix_error(&error, "cannot watch %s: ", feed->kind->plural);

    if (error_is(error, ERROR_EXPIRED) || error_is(error, ERROR_NOT_FOUND) ||
        error_is(error, ERROR_INVALID)) {
        g_clear_pointer(&feed->version, g_free);
        /* Growing old is routine for a version, unless it is the one just listed. */
        if (error_is(error, ERROR_EXPIRED) && (worked || !listed))
            return (Duration){ 0 };
        return fail(feed, error, &feed->relist);
    }
    /* Load balancers cut long connections. That is an outage only if the next one fails too. */
    if (worked && error_is(error, ERROR_UNAVAILABLE))
        return (Duration){ 0 };
    return fail(feed, error, &feed->retry);
}

static void *run(void *data) {
    Feed *feed = data;

    while (!stop_wait(&feed->stop, NULL, follow(feed)))
        continue;
    return NULL;
}

Feed *feed_start(sd_event *loop, KubeClient *client, KubeCache *cache, const KubeCacheOptions *options) {
    const KubeKind *kind = kube_cache_kind(cache);
    g_autofree char *collection = kube_path(kind, options->namespace, NULL, NULL);
    GString *path = g_string_new(collection);
    Feed *feed = g_new(Feed, 1);

    add_parameter(path, "fieldSelector", kind->field_selector);
    add_parameter(path, "labelSelector", kind->label_selector);
    *feed = (Feed){
        .client = client,
        .kind = kind,
        .path = g_string_free(path, false),
        .page_size = options->page_size > 0 ? options->page_size : DEFAULT_PAGE_SIZE,
        .watch_timeout = options->watch_timeout.usec > 0 ? options->watch_timeout : DEFAULT_WATCH_TIMEOUT,
        .stop = stop_open(),
        .updates = mailbox_new(loop, MOST_UPDATES_WAITING, apply_update, free_update, cache),
        .retry = { MILLISECONDS(400), SECONDS(5) },
        .relist = { MILLISECONDS(800), SECONDS(30) },
    };
    feed->thread = g_thread_new(kind->plural, run, feed);
    return feed;
}

void feed_free(Feed *feed) {
    if (!feed)
        return;
    stop_raise(&feed->stop);
    mailbox_close(feed->updates);
    g_thread_join(feed->thread);

    mailbox_free(feed->updates);
    stop_close(&feed->stop);
    g_free(feed->version);
    g_free(feed->path);
    g_free(feed);
}

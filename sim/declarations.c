#include "sim/declarations.h"

#include "attune/base/clock.h"
#include "attune/base/log.h"
#include "attune/kube/cache.h"
#include "lib/kube/fields.h"
#include "sim/objects.h"

#include <math.h>

#define CONDITION "Ready"
#define QUIET_REVIEWS 3
#define LONGEST_MESSAGE 8192

static const KubeKind kinds[] = {
    [USAGE_OF_POD] = { USAGE_API_VERSION, "resourceusages", "ResourceUsage", .namespaced = true,
                       KUBE_DOCUMENT },
    [USAGE_OF_CLUSTER] = { USAGE_API_VERSION, "clusterresourceusages", "ClusterResourceUsage",
                           KUBE_DOCUMENT },
};

/* How one generation of one object fares. */
typedef struct {
    const Document *object;
    char *invalid; /* why it does not compile */
    char *failure; /* the first of a run of failed evaluations */
    unsigned quiet_reviews;
    bool told;
    KubeCall *call;
} Standing;

struct Declarations {
    KubePool *pool;
    KubeCache *caches[G_N_ELEMENTS(kinds)];
    UsageSet *set;
    uint64_t edition;
    GHashTable *standings; /* by uid */
    GHashTable *prying;    /* the uids of those that may read beyond the outline of a pod */
    Timer *timer;
    Duration interval;
};

static void standing_free(void *data) {
    Standing *standing = data;

    kube_call_free(standing->call);
    kube_object_unref(standing->object);
    g_free(standing->invalid);
    g_free(standing->failure);
    g_free(standing);
}

static void on_told(G_GNUC_UNUSED json_t *reply, const GError *error, void *data) {
    Standing *standing = data;
    const Meta *meta = &standing->object->meta;

    if (error_is(error, ERROR_UNAVAILABLE) || error_is(error, ERROR_THROTTLED))
        standing->told = false;
    else if (error && !error_is(error, ERROR_NOT_FOUND))
        log_warning("cannot write the status of %s %s: %s", meta->kind->name, meta->name, error->message);
    g_clear_pointer(&standing->call, kube_call_free);
}

static json_t *condition_json(const Standing *standing) {
    const char *fault = standing->invalid ? standing->invalid : standing->failure;
    const char *status = fault ? "False" : "True";
    const char *reason = standing->invalid ? "InvalidUsage" : "EvaluationFailed";
    const json_t *before = find_condition(standing->object->json, CONDITION);
    WallTime since = text_at_is(before, "status", status) ? json_time_at(before, "lastTransitionTime")
                                                          : clock_wall(clock_system());
    g_autofree char *message =
        fault ? g_utf8_make_valid(fault, (gssize)strnlen(fault, LONGEST_MESSAGE)) : g_strdup("");

    return json_pack("{ss ss ss ss ss sI}", "type", CONDITION, "status", status, "reason",
                     fault ? reason : "Loaded", "message", message, "lastTransitionTime",
                     wall_time_format(since).s, "observedGeneration",
                     (json_int_t)standing->object->meta.generation);
}

/* Only when our own view changes, so that two simulators that disagree do not take turns for ever. */
static void tell(const Declarations *declarations, Standing *standing) {
    const Meta *meta = &standing->object->meta;
    g_autofree char *path = kube_path(meta->kind, meta->namespace, meta->name, "status");
    json_auto_t *patch = json_pack("{s{s[o]}}", "status", "conditions", condition_json(standing));

    standing->told = true;
    standing->call =
        kube_call_async(declarations->pool, &(KubeRequest){ KUBE_PATCH, path, patch }, on_told, standing);
}

static void review(void *data) {
    Declarations *declarations = data;
    GHashTableIter iter;

    g_hash_table_iter_init(&iter, declarations->standings);
    for (void *value = NULL; g_hash_table_iter_next(&iter, NULL, &value);) {
        Standing *standing = value;

        if (standing->failure && ++standing->quiet_reviews > QUIET_REVIEWS) {
            g_clear_pointer(&standing->failure, g_free);
            standing->told = false;
        }
        if (!standing->told && !standing->call)
            tell(declarations, standing);
    }
    timer_set(declarations->timer, declarations->interval);
}

static void load(Declarations *declarations, const Document *object) {
    g_autoptr(GError) error = NULL;
    g_autofree char *text = json_to_text(json_at(object->json, "spec"));
    Standing *standing = g_new0(Standing, 1);

    if (text && text_reads_beyond_outline(text))
        g_hash_table_add(declarations->prying, g_strdup(object->meta.uid));
    standing->object = kube_object_ref(object);
    if (!usage_set_put(declarations->set, object->meta.kind - kinds, object->json, &error)) {
        standing->invalid = g_strdup(error->message);
        log_warning("%s", error->message);
    }
    g_hash_table_insert(declarations->standings, g_strdup(object->meta.uid), standing);
}

static void on_change(const void *before, const void *after, void *data) {
    Declarations *declarations = data;
    const Meta *old = before, *new = after;

    if (old && new && old->generation == new->generation) {
        Standing *standing = g_hash_table_lookup(declarations->standings, new->uid);

        kube_object_unref(standing->object);
        standing->object = kube_object_ref(new);
        return;
    }
    declarations->edition++;
    if (old)
        g_hash_table_remove(declarations->prying, old->uid);
    if (new) {
        load(declarations, after);
    } else if (old) {
        usage_set_remove(declarations->set, old->kind - kinds, old->namespace, old->name);
        g_hash_table_remove(declarations->standings, old->uid);
    }
}

Declarations *declarations_new(sd_event *loop, KubeClient *client, KubePool *pool, Duration interval) {
    Declarations *declarations = g_new(Declarations, 1);

    *declarations = (Declarations){
        .pool = pool,
        .set = usage_set_new(),
        .edition = 1,
        .standings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, standing_free),
        .prying = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .timer = timer_new(loop, "usage status", review, declarations),
        .interval = interval,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        declarations->caches[i] = kube_cache_new(loop, client, &kinds[i], NULL);
        kube_cache_subscribe(declarations->caches[i], on_change, NULL, declarations);
    }
    timer_set(declarations->timer, interval);
    return declarations;
}

void declarations_free(Declarations *declarations) {
    if (!declarations)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        kube_cache_free(declarations->caches[i]);
    timer_free(declarations->timer);
    g_hash_table_unref(declarations->standings);
    g_hash_table_unref(declarations->prying);
    usage_set_free(declarations->set);
    g_free(declarations);
}

uint64_t declarations_edition(const Declarations *declarations) {
    return declarations->edition;
}

bool declarations_need_whole_pods(const Declarations *declarations) {
    return g_hash_table_size(declarations->prying) > 0;
}

static void note_failure(Declarations *declarations, const UsageQuery *query, const UsageReading *reading) {
    const Meta *meta = kube_cache_get(declarations->caches[reading->kind], query->namespace, reading->object);
    Standing *standing = meta ? g_hash_table_lookup(declarations->standings, meta->uid) : NULL;
    const GError *error = reading->error[reading->error[RESOURCE_CPU] ? RESOURCE_CPU : RESOURCE_MEMORY];

    if (!standing || standing->invalid)
        return;
    standing->quiet_reviews = 0;
    if (standing->failure)
        return;
    standing->failure = g_strdup_printf("pod %s/%s: %s", query->namespace, query->pod, error->message);
    standing->told = false;
    log_warning("%s", standing->failure);
}

bool declarations_read(Declarations *declarations, const UsageQuery *query,
                       double ret[static RESOURCE_COUNT]) {
    g_auto(UsageReading) reading = { 0 };
    bool sound = usage_read(declarations->set, query, &reading);

    FOR_EACH_RESOURCE (r)
        ret[r] = reading.matched ? reading.value[r] : NAN;
    if (!sound)
        note_failure(declarations, query, &reading);
    return sound && !(reading.inputs & (USAGE_READS_CLOCK | USAGE_READS_RANDOM));
}

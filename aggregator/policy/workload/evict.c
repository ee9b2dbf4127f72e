#include "aggregator/policy/workload/evict.h"

#include "aggregator/apply/progress.h"
#include "aggregator/apply/tracking.h"
#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/situation.h"
#include "aggregator/policy/report/events.h"
#include "aggregator/policy/workload/persist.h"
#include "aggregator/policy/workload/template.h"

#define PAGE_SIZE 50
/* Creation times have whole seconds, from another clock. */
#define CLOCK_SKEW SECONDS(2)
/* After this long, the list that found another replica is too old to act on. */
#define LIST_GOOD_FOR SECONDS(5)
/* A workload that is whole and has no new pod after this long has not lost one. */
#define REPLACEMENT_WAIT MINUTES(5)

typedef struct {
    const char *label;  /* in the metric */
    const char *reason; /* in the history */
    const char *event, *sentence;
} Ending;

static const Ending no_selector = { "no_selector", "eviction_no_selector", "EvictionBlocked",
                                    "is not evicted, because its workload has no selector" };
static const Ending list_failed = { "list_failed", "eviction_list_failed", "EvictionBlocked",
                                    "is not evicted, because the other replicas cannot be listed" };
static const Ending last_replica = { "last_replica", "eviction_last_replica", "EvictionBlocked",
                                     "is not evicted, because no other replica is running and ready" };
static const Ending denied = { "denied", "eviction_denied", "EvictionDenied", "could not be evicted" };
static const Ending evicted = { "success", NULL, "Evicted",
                                "was evicted, because it cannot be resized in place" };

struct Evictor {
    Errand errand;
    Pod *pod;           /* being evicted, or NULL */
    WallTime listed;    /* while the intent is being stored, else 0 */
    WallTime before;    /* the memo's eviction before this one */
    const Ending *last; /* a failure that repeats has one row */
};

/* Whether to */

bool evict_is_under_way(const Target *target) {
    return target->evictor && target->evictor->pod;
}

const Pod *evict_replacement(const Target *target) {
    const Pod *newest = NULL;

    for (size_t i = 0; i < target->pods->len; i++) {
        const Pod *pod = target->pods->pdata[i];

        if (!pod->meta.deleting && (!newest || pod->meta.created.usec > newest->meta.created.usec))
            newest = pod;
    }
    if (!newest || !target->memo.evicted.usec || evict_is_under_way(target))
        return NULL;
    return wall_add(newest->meta.created, CLOCK_SKEW).usec > target->memo.evicted.usec ? newest : NULL;
}

static bool began_as_recommended(const Target *target, const Pod *pod) {
    g_autoptr(Record) record = record_of(pod);

    for (size_t i = 0; i < pod->container_count; i++) {
        const Container *container = &pod->containers[i];
        const Advice *advice = advice_find(target->advice, container->name);
        const RecordedContainer *resized = record_container(record, container->name);
        const Sizes *first = resized ? &resized->original : &container->spec;

        FOR_EACH_RESOURCE (r)
            if (advice && !target->request_held_by[r] &&
                !is_within_dead_band(first->of[r].request, advice->recommended.of[r].request))
                return false;
    }
    return true;
}

/* The first two stay true when the recommendation moves on. */
static bool was_born_sized(const Target *target, const Pod *pod) {
    WallTime persisted = template_persisted_at(target->workload);

    return pod_was_sized_at_creation(pod) ||
           (persisted.usec > target->memo.evicted.usec &&
            wall_add(pod->meta.created, CLOCK_SKEW).usec > persisted.usec) ||
           began_as_recommended(target, pod);
}

static bool is_whole(const Target *target) {
    for (size_t i = 0; i < target->pods->len; i++)
        if (((const Meta *)target->pods->pdata[i])->deleting)
            return false;
    return (int)target->pods->len >= target->workload->desired;
}

Reason evict_hold(Target *target) {
    const Evictor *evictor = target->evictor;
    const Pod *replacement = evict_replacement(target);

    if (evictor && (evictor->pod || !errand_is_free(&evictor->errand)))
        return REASON_EVICTION_WAIT;
    if (!target->memo.evicted.usec)
        return 0;
    if (replacement && !was_born_sized(target, replacement))
        return persist_follows_eviction(target) ? REASON_EVICTION_WAIT : REASON_EVICTION_USELESS;

    bool recovered = replacement
                         ? replacement->ready
                         : !still_before(target->run, wall_add(target->memo.evicted, REPLACEMENT_WAIT));
    return recovered && is_whole(target) ? 0 : REASON_EVICTION_WAIT;
}

/* The steps: find another replica, store the intent, evict */

static void stop(Evictor *evictor, const GError *error) {
    kube_object_unref(g_steal_pointer(&evictor->pod));
    evictor->listed = (WallTime){ 0 };
    errand_end(&evictor->errand, error);
}

static void finish(Target *target, const Ending *ending, const GError *cause) {
    Evictor *evictor = target->evictor;
    const PolicyRun *run = target->run;
    bool failed = ending != &evicted;
    g_autofree char *text = g_strjoin(": ", ending->sentence, cause ? cause->message : NULL, NULL);
    g_autoptr(GError) error = NULL;

    metrics_add(run->app->metrics, METRIC_EVICTIONS,
                LABELS(run_namespace(run), target_name(target), ending->label), 1);
    events_send(run->app->events, &run->object->meta,
                (EventKind){ ending->event, .warning = true, .recurring = failed }, "pod %s %s",
                evictor->pod->meta.name, text);
    if (!failed || ending != evictor->last)
        status_add_history(run->status,
                           &(HistoryRow){ target_name(target), "*", "cpu+memory", "", "", "Eviction",
                                          failed ? "Failed" : "Evicted", ending->reason });
    evictor->last = ending;
    if (failed)
        error_set(&error, ERROR_UNAVAILABLE, "%s", text);
    stop(evictor, error);
}

static void on_evicted(G_GNUC_UNUSED json_t *reply, const GError *error, void *data) {
    Target *target = data;

    /* With no clear answer the pod may be going, so the intent stands. Two budgets on one pod give 500. */
    if (error && (!error_is(error, ERROR_UNAVAILABLE) || target->evictor->errand.code == 500))
        target->memo.evicted = target->evictor->before;
    if (error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_CONFLICT))
        stop(target->evictor, NULL);
    else
        finish(target, error ? &denied : &evicted, error);
}

void evict_send(Errand *errand, const Pod *pod, bool dry_run, KubeCallback *callback, void *data) {
    const Meta *meta = &pod->meta;
    g_autofree char *path = kube_path(&kube_pods, meta->namespace, meta->name, "eviction");
    json_auto_t *body = json_pack("{s:s,s:s,s:{s:s,s:s},s:{s:{s:s}}}", "apiVersion", "policy/v1", "kind",
                                  "Eviction", "metadata", "namespace", meta->namespace, "name", meta->name,
                                  "deleteOptions", "preconditions", "uid", meta->uid);
    /* In the address, where an audit log shows it. */
    g_autofree char *address = g_strconcat(path, dry_run ? "?dryRun=All" : NULL, NULL);

    if (dry_run)
        json_put(body, "deleteOptions.dryRun", json_pack("[s]", "All"));
    /* A disruption budget refuses with 429, and by a retry the other replica might be gone. */
    errand_send(errand, &(KubeRequest){ KUBE_POST, address, body, .no_retry = true }, callback, data);
}

void evict_advance(Target *target) {
    Evictor *evictor = target->evictor;
    PolicyRun *run = target->run;

    if (!evictor || !evictor->listed.usec)
        return;
    if (!run_resizes(run) || !run->policy->may_recreate ||
        guards_hold(run->app->guards, run_namespace(run)) ||
        !still_before(run, wall_add(evictor->listed, LIST_GOOD_FOR))) {
        target->memo.evicted = evictor->before;
        stop(evictor, NULL);
    } else if (memo_save(target)) {
        evictor->listed = (WallTime){ 0 };
        evict_send(&evictor->errand, evictor->pod, false, on_evicted, target);
    }
}

/* Selectors may overlap, so the owner is checked too. */
static bool can_stand_in(const Target *target, json_t *item) {
    g_autoptr(Pod) pod = kube_object_parse(&kube_pods, item, NULL);
    Owner owner;

    return pod && pod->phase == POD_RUNNING && pod->ready && !pod->meta.deleting &&
           !g_str_equal(pod->meta.uid, target->evictor->pod->meta.uid) &&
           cluster_top_owner(target->run->app->cluster, pod, &owner) &&
           g_str_equal(owner.name, target_name(target)) &&
           g_str_equal(owner.kind, target->workload->meta.kind->name);
}

static KubeCallback on_page;

static void list_replicas(Target *target, const char *from) {
    g_autofree char *pods = kube_path(&kube_pods, run_namespace(target->run), NULL, NULL);
    g_autofree char *selector = selector_to_text(target->workload->selector);
    g_autoptr(GString) path = g_string_new(pods);

    g_string_append_printf(path, "?limit=%d&labelSelector=", PAGE_SIZE);
    g_string_append_uri_escaped(path, selector, NULL, false);
    if (from)
        g_string_append_uri_escaped(g_string_append(path, "&continue="), from, NULL, false);
    errand_send(&target->evictor->errand, &(KubeRequest){ KUBE_GET, path->str }, on_page, target);
}

static void on_page(json_t *reply, const GError *error, void *data) {
    Target *target = data;
    Evictor *evictor = target->evictor;
    const json_t *items = json_at(reply, "items");
    const char *next = json_string_at(reply, "metadata.continue");

    for (size_t i = 0; i < json_array_size(items); i++) {
        if (can_stand_in(target, json_array_get(items, i))) {
            evictor->before = target->memo.evicted;
            evictor->listed = target->memo.evicted = clock_wall(target->run->app->clock);
            run_wake(target->run, SECONDS(0));
            return;
        }
    }
    if (next && *next && target->workload->selector)
        list_replicas(target, next);
    else
        finish(target, error ? &list_failed : &last_replica, error);
}

void evict_start(Target *target, const Pod *pod) {
    const Selector *selector = target->workload->selector;

    if (!target->evictor) {
        target->evictor = g_new(Evictor, 1);
        *target->evictor =
            (Evictor){ .errand = { target->run, { SECONDS(30), MINUTES(5) }, target, "evict a pod of" } };
    }
    target->evictor->pod = kube_object_ref(pod);
    if (!selector || selector_is_empty(selector))
        finish(target, &no_selector, NULL);
    else
        list_replicas(target, NULL);
}

void evictor_free(Evictor *evictor) {
    if (!evictor)
        return;
    errand_clear(&evictor->errand);
    kube_object_unref(evictor->pod);
    g_free(evictor);
}

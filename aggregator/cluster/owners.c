#include "aggregator/cluster/owners.h"

#include <string.h>

#define LOOK_AGAIN SECONDS(5)

struct OwnerKinds {
    sd_event *loop;
    KubeClient *client;
    KubePool *api;
    GPtrArray *all;
    OwnersChangedFunc *changed;
    void *data;
};

struct OwnerKind {
    OwnerKinds *kinds;
    KubeKind kind; /* owns its strings; `plural` is NULL until the server has given it */
    unsigned users;
    KubeCall *lookup;
    Timer *retry;
    GError *problem; /* of the lookup */
    KubeCache *cache;
};

static void stop(OwnerKind *kind) {
    g_clear_pointer(&kind->lookup, kube_call_free);
    g_clear_pointer(&kind->retry, timer_free);
    g_clear_pointer(&kind->cache, kube_cache_free);
    g_clear_error(&kind->problem);
}

static void owner_kind_free(void *data) {
    OwnerKind *kind = data;

    stop(kind);
    g_free((char *)kind->kind.api_version);
    g_free((char *)kind->kind.name);
    g_free((char *)kind->kind.plural);
    g_free(kind);
}

OwnerKinds *owner_kinds_new(sd_event *loop, KubeClient *client, KubePool *api) {
    OwnerKinds *kinds = g_new(OwnerKinds, 1);

    *kinds = (OwnerKinds){ loop, client, api, g_ptr_array_new_with_free_func(owner_kind_free) };
    return kinds;
}

void owner_kinds_free(OwnerKinds *kinds) {
    g_ptr_array_unref(kinds->all);
    g_free(kinds);
}

void owner_kinds_listen(OwnerKinds *kinds, OwnersChangedFunc *changed, void *data) {
    kinds->changed = changed;
    kinds->data = data;
}

static void announce(const OwnerKind *kind, const char *namespace) {
    if (kind->kinds->changed)
        kind->kinds->changed(namespace, kind->kinds->data);
}

static void on_change(const void *before, const void *after, void *data) {
    announce(data, ((const Meta *)(after ? after : before))->namespace);
}

static void on_health(G_GNUC_UNUSED KubeCache *cache, void *data) {
    announce(data, NULL);
}

static void start_cache(OwnerKind *kind) {
    kind->cache = kube_cache_new(kind->kinds->loop, kind->kinds->client, &kind->kind, NULL);
    kube_cache_subscribe(kind->cache, on_change, on_health, kind);
}

static const char *find_plural(const json_t *resources, const char *name) {
    for (size_t i = 0; i < json_array_size(resources); i++) {
        const json_t *resource = json_array_get(resources, i);
        const char *plural = json_string_at(resource, "name");

        /* Subresources are listed too, as "rollouts/status". */
        if (plural && !strchr(plural, '/') && json_true_at(resource, "namespaced") &&
            g_strcmp0(json_string_at(resource, "kind"), name) == 0)
            return plural;
    }
    return NULL;
}

static void on_resources(json_t *reply, const GError *error, void *data) {
    OwnerKind *kind = data;
    const KubeKind *wanted = &kind->kind;
    bool first_answer = !kind->problem;

    kind->kind.plural = g_strdup(find_plural(json_at(reply, "resources"), wanted->name));
    g_clear_error(&kind->problem);
    if (wanted->plural)
        start_cache(kind);
    else if (reply || error_is(error, ERROR_NOT_FOUND))
        error_set(&kind->problem, ERROR_NOT_FOUND, "the cluster has no namespaced kind %s in %s",
                  wanted->name, wanted->api_version);
    else
        error_set(&kind->problem, ERROR_UNAVAILABLE, "cannot look up %s: %s", wanted->api_version,
                  error->message);

    g_clear_pointer(&kind->lookup, kube_call_free);
    if (kind->problem)
        timer_set(kind->retry, LOOK_AGAIN);
    if (kind->problem && first_answer)
        announce(kind, NULL);
}

static void look_up(void *data) {
    OwnerKind *kind = data;
    const char *version = kind->kind.api_version;
    g_autofree char *path = g_strconcat(strchr(version, '/') ? "/apis/" : "/api/", version, NULL);

    kind->lookup = kube_call_async(kind->kinds->api, &(KubeRequest){ KUBE_GET, path }, on_resources, kind);
}

static OwnerKind *find_or_add(OwnerKinds *kinds, const char *api_version, const char *name) {
    for (size_t i = 0; i < kinds->all->len; i++) {
        OwnerKind *kind = kinds->all->pdata[i];

        if (g_str_equal(kind->kind.api_version, api_version) && g_str_equal(kind->kind.name, name))
            return kind;
    }

    OwnerKind *kind = g_new(OwnerKind, 1);
    *kind = (OwnerKind){ kinds, kube_other_workloads };
    kind->kind.api_version = g_strdup(api_version);
    kind->kind.name = g_strdup(name);
    g_ptr_array_add(kinds->all, kind);
    return kind;
}

OwnerKind *owner_kind_acquire(OwnerKinds *kinds, const char *api_version, const char *name) {
    OwnerKind *kind = find_or_add(kinds, api_version, name);

    if (kind->users++)
        return kind;
    if (kind->kind.plural) {
        start_cache(kind);
    } else {
        kind->retry = timer_new(kinds->loop, "owner kind", look_up, kind);
        look_up(kind);
    }
    return kind;
}

void owner_kind_release(OwnerKind *kind) {
    if (!kind || --kind->users)
        return;
    /* Objects point to their kind and may outlive the cache, so a kind that was ever found stays. */
    if (kind->kind.plural)
        stop(kind);
    else
        g_ptr_array_remove_fast(kind->kinds->all, kind);
}

const KubeCache *owner_kind_cache(const OwnerKind *kind, GError **error) {
    const GError *failure = kind->cache ? kube_cache_error(kind->cache) : NULL;

    if (kind->problem)
        g_propagate_error(error, g_error_copy(kind->problem));
    else if (error_is(failure, ERROR_FORBIDDEN))
        error_set(error, ERROR_FORBIDDEN,
                  "the aggregator may not list and watch %s in %s; add them to the chart's rbac.otherOwners",
                  kind->kind.plural, kind->kind.api_version);
    else if (failure)
        error_set(error, ERROR_UNAVAILABLE, "cannot list %s: %s", kind->kind.plural, failure->message);
    else if (kind->cache && kube_cache_synced(kind->cache))
        return kind->cache;
    return NULL;
}

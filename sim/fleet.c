#include "sim/fleet.h"

#include "attune/kube/cache.h"
#include "sim/host.h"
#include "sim/node.h"

#define WRITE_THREADS 8
#define HEARTBEAT_THREADS 4

struct Fleet {
    Site site;
    KubeClient *client;
    KubeCache *nodes, *pods;
    bool started;             /* both are listed, so each node's pods are known before any is resized */
    GHashTable *hosts;        /* by name */
    GPtrArray *registrations; /* of KubeCall */
    unsigned unregistered;
    bool failed;
};

static void give_up(Fleet *fleet, const char *what, const char *cause) {
    if (!fleet->failed)
        log_error("cannot %s: %s", what, cause);
    fleet->failed = true;
    sd_event_exit(fleet->site.loop, EXIT_FAILURE);
}

static Host *host_named(const Fleet *fleet, const char *name) {
    return name ? g_hash_table_lookup(fleet->hosts, name) : NULL;
}

static void adopt(Fleet *fleet, const NodeObject *object) {
    const char *name = object->node.meta.name;
    Host *host = host_new(&fleet->site, object);
    KubeIter pods = kube_index_find(kube_cache_index(fleet->pods, pod_keys_node), name);

    g_hash_table_insert(fleet->hosts, g_strdup(name), host);
    for (const PodObject *pod; (pod = kube_iter_next(&pods));)
        host_put_pod(host, pod);
    host_sync(host, NULL);
}

static void on_node(const void *before, const void *after, void *data) {
    Fleet *fleet = data;
    const Meta *meta = after ? after : before;
    Host *host = host_named(fleet, meta->name);

    if (!fleet->started)
        return;
    if (!after || !node_object_is_for(after, fleet->site.config->name))
        g_hash_table_remove(fleet->hosts, meta->name);
    else if (host)
        host_update(host, after);
    else
        adopt(fleet, after);
}

static void on_pod(const void *before, const void *after, void *data) {
    const Pod *pod = after ? after : before;
    Host *host = host_named(data, pod->node);

    if (!host)
        return;
    if (after)
        host_put_pod(host, after);
    else
        host_remove_pod(host, before);
    host_sync(host, after ? pod->meta.uid : NULL);
}

static void announce(const Fleet *fleet) {
    if (fleet->unregistered == 0)
        log_info("running the nodes annotated " SIM_NODE_ANNOTATION "=%s", fleet->site.config->name);
}

static void on_registered(G_GNUC_UNUSED json_t *reply, const GError *error, void *data) {
    Fleet *fleet = data;

    if (error) {
        give_up(fleet, "register a node", error->message);
    } else if (--fleet->unregistered == 0) {
        g_ptr_array_set_size(fleet->registrations, 0);
        announce(fleet);
    }
}

static char *node_name(const Config *config, int64_t index) {
    return g_strdup_printf("%s%" PRId64, config->node_prefix, index);
}

static bool check_names(const Fleet *fleet, GError **error) {
    const Config *config = fleet->site.config;

    for (int64_t i = 0; i < config->nodes; i++) {
        g_autofree char *name = node_name(config, i);
        const NodeObject *existing = kube_cache_get(fleet->nodes, NULL, name);

        if (existing && !node_object_is_for(existing, config->name))
            return error_set(error, ERROR_CONFLICT,
                             "node %s exists and is not this simulator's; choose another --node-prefix",
                             name);
    }
    return true;
}

static void register_nodes(Fleet *fleet) {
    const Site *site = &fleet->site;
    g_autofree char *path = kube_path(&sim_nodes, NULL, NULL, NULL);

    for (int64_t i = 0; i < site->config->nodes; i++) {
        g_autofree char *name = node_name(site->config, i);

        if (host_named(fleet, name))
            continue;

        json_auto_t *node = node_json(site->config, name, site->version, clock_wall(clock_system()));
        g_ptr_array_add(
            fleet->registrations,
            kube_call_async(site->writes, &(KubeRequest){ KUBE_POST, path, node }, on_registered, fleet));
        fleet->unregistered++;
    }
    announce(fleet);
}

static void on_health(KubeCache *cache, void *data) {
    Fleet *fleet = data;
    g_autoptr(GError) error = NULL;
    const GError *trouble = kube_cache_error(cache);

    if (fleet->started)
        return;
    if (error_is(trouble, ERROR_FORBIDDEN) || error_is(trouble, ERROR_UNAUTHORIZED))
        give_up(fleet, "start", trouble->message);
    if (!kube_cache_synced(fleet->nodes) || !kube_cache_synced(fleet->pods))
        return;
    if (!check_names(fleet, &error)) {
        give_up(fleet, "register the nodes", error->message);
        return;
    }

    KubeIter nodes = kube_cache_all(fleet->nodes);
    fleet->started = true;
    for (const NodeObject *node; (node = kube_iter_next(&nodes));)
        on_node(NULL, node, fleet);
    register_nodes(fleet);
}

Fleet *fleet_new(sd_event *loop, KubeClient *client, const Config *config, const Trace *trace,
                 GError **error) {
    json_auto_t *about = kube_call(client, &(KubeRequest){ KUBE_GET, "/version" }, error);
    const char *version = json_string_at(about, "gitVersion");

    if (!about) {
        g_prefix_error(error, "cannot reach the API server: ");
        return NULL;
    }

    g_autoptr(Fleet) fleet = g_new(Fleet, 1);
    *fleet = (Fleet){
        .site = {
            .loop = loop,
            .config = config,
            .version = g_strdup(version ? version : ""),
            .writes = kube_pool_new(loop, client, WRITE_THREADS),
            .heartbeats = kube_pool_new(loop, client, HEARTBEAT_THREADS),
        },
        .client = client,
        .nodes = kube_cache_new(loop, client, &sim_nodes, NULL),
        .pods = kube_cache_new(loop, client, &sim_pods, NULL),
        .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)host_free),
        .registrations = g_ptr_array_new_with_free_func((GDestroyNotify)kube_call_free),
    };
    Site *site = &fleet->site;
    site->demand = demand_new(loop, client, site->writes, config, trace);
    if (config->aggregator &&
        !(site->reporters = reporters_new(loop, client, site->heartbeats, config, error)))
        return NULL;
    kube_cache_subscribe(fleet->nodes, on_node, on_health, fleet);
    kube_cache_subscribe(fleet->pods, on_pod, on_health, fleet);
    return g_steal_pointer(&fleet);
}

void fleet_free(Fleet *fleet) {
    if (!fleet)
        return;
    kube_cache_free(fleet->nodes);
    kube_cache_free(fleet->pods);
    g_hash_table_unref(fleet->hosts);
    g_ptr_array_unref(fleet->registrations);
    reporters_free(fleet->site.reporters);
    demand_free(fleet->site.demand);
    kube_pool_free(fleet->site.writes);
    kube_pool_free(fleet->site.heartbeats);
    g_free(fleet->site.version);
    g_free(fleet);
}

bool fleet_remove_nodes(Fleet *fleet, GError **error) {
    KubeIter nodes = kube_cache_all(fleet->nodes);

    for (const Meta *node; (node = kube_iter_next(&nodes));) {
        if (!host_named(fleet, node->name))
            continue;

        g_autofree char *path = kube_path(&sim_nodes, NULL, node->name, NULL);
        json_auto_t *options = json_pack("{s{ss}}", "preconditions", "uid", node->uid);
        g_autoptr(GError) cause = NULL;
        json_auto_t *reply = kube_call(fleet->client, &(KubeRequest){ KUBE_DELETE, path, options }, &cause);

        if (!reply && !error_is(cause, ERROR_NOT_FOUND) && !error_is(cause, ERROR_CONFLICT))
            return error_set(error, cause->code, "cannot delete node %s: %s", node->name, cause->message);
    }
    return true;
}

static bool visit_hosts(const Fleet *fleet, const char *node, NodeVisitor *visit_node, PodVisitor *visit_pod,
                        void *data) {
    GHashTableIter iter;

    if (node) {
        const Host *host = host_named(fleet, node);

        if (host)
            host_visit(host, visit_node, visit_pod, data);
        return host != NULL;
    }
    g_hash_table_iter_init(&iter, fleet->hosts);
    for (void *host = NULL; g_hash_table_iter_next(&iter, NULL, &host);)
        host_visit(host, visit_node, visit_pod, data);
    return true;
}

bool fleet_visit_nodes(const Fleet *fleet, const char *node, NodeVisitor *visit, void *data) {
    return visit_hosts(fleet, node, visit, NULL, data);
}

bool fleet_visit_pods(const Fleet *fleet, const char *node, PodVisitor *visit, void *data) {
    return visit_hosts(fleet, node, NULL, visit, data);
}

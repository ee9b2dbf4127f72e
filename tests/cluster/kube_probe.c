/* Puts the Kubernetes client in a test's hands. Prints one JSON object per line.
 *   kube-probe watch PLURAL   each change of a cache and of its health, until SIGTERM
 *   kube-probe call           the outcome of each request on standard input, one JSON object per line */
#include "attune/base/log.h"
#include "attune/base/settings.h"
#include "attune/kube/cache.h"

typedef struct {
    const char *kubeconfig, *namespace;
    int64_t page_size;
    Duration watch_timeout;
} Options;

static const Setting settings[] = {
    { "kubeconfig", setting_string, offsetof(Options, kubeconfig), NULL, "FILE", "How to reach the server" },
    { "namespace", setting_string, offsetof(Options, namespace), NULL, "NAME", "Watch only this namespace" },
    { "page-size", setting_count, offsetof(Options, page_size), NULL, "N", "Objects per page of a list" },
    { "watch-timeout", setting_duration, offsetof(Options, watch_timeout), NULL, "TIME",
      "Length of a watch" },
};

static const KubeKind config_maps = {
    "v1",
    "configmaps",
    "ConfigMap",
    .namespaced = true,
    .field_selector = "metadata.name!=kube-root-ca.crt",
    KUBE_DOCUMENT,
};
static const KubeKind gadgets = { "probe.attune.io/v1", "gadgets", "Gadget", KUBE_DOCUMENT };
static const KubeKind *const kinds[] = { &config_maps, &gadgets, &kube_pods, &kube_replica_set_metadata };

static const char *const methods[] = { "GET", "POST", "PUT", "PATCH", "DELETE", NULL };
static const char *const patch_types[] = { "merge", "strategic", "json", "apply", NULL };
static const char *const error_names[] = {
    [ERROR_FAILED] = "failed",           [ERROR_INVALID] = "invalid",
    [ERROR_NOT_FOUND] = "not found",     [ERROR_CONFLICT] = "conflict",
    [ERROR_EXPIRED] = "expired",         [ERROR_UNAUTHORIZED] = "unauthorized",
    [ERROR_FORBIDDEN] = "forbidden",     [ERROR_THROTTLED] = "throttled",
    [ERROR_UNAVAILABLE] = "unavailable", [ERROR_UNSUPPORTED] = "unsupported",
};

static void print(json_t *fields, const GError *error) {
    json_auto_t *line = fields;

    if (error) {
        json_put(line, "error", json_string(error_names[error->code]));
        json_put(line, "message", json_string(error->message));
    }
    g_autofree char *text = json_to_text(line);
    puts(text);
    fflush(stdout);
}

static json_t *describe(const Meta *meta) {
    if (meta->kind->parse == kube_document_parse)
        return json_incref(((const Document *)meta)->json);
    if (meta->kind == &kube_pods) {
        const Sizes *sizes = &((const Pod *)meta)->containers[0].spec;

        return json_pack("{sI sI sb}", "cpu", (json_int_t)sizes->of[RESOURCE_CPU].request, "memory",
                         (json_int_t)sizes->of[RESOURCE_MEMORY].request, "oversized",
                         ((const Pod *)meta)->oversized);
    }
    return json_pack("{ss?}", "owner", meta->owner.name);
}

static void on_change(const void *before, const void *after, G_GNUC_UNUSED void *data) {
    const Meta *meta = after ? after : before;
    const char *change = !before ? "added" : after ? "changed" : "deleted";

    g_assert(meta);
    print(json_pack("{ss ss so}", "change", change, "name", meta->name, "object", describe(meta)), NULL);
}

static void on_health(KubeCache *cache, G_GNUC_UNUSED void *data) {
    print(json_pack("{sb sb}", "healthy", kube_cache_healthy(cache), "synced", kube_cache_synced(cache)),
          kube_cache_error(cache));
}

static bool watch(KubeClient *client, const Options *options, const char *plural, GError **error) {
    g_autoptr(sd_event) loop = loop_new(error);
    KubeCacheOptions cache_options = { options->namespace, (int)options->page_size, options->watch_timeout };

    if (!loop)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_equal(kinds[i]->plural, plural)) {
            g_autoptr(KubeCache) cache = kube_cache_new(loop, client, kinds[i], &cache_options);

            kube_cache_subscribe(cache, on_change, on_health, NULL);
            return sd_event_loop(loop) == 0 || error_set(error, ERROR_FAILED, "the event loop failed");
        }
    }
    return error_set(error, ERROR_INVALID, "cannot watch \"%s\"", plural);
}

static int position(const char *const *names, const char *name) {
    for (int i = 0; names[i]; i++) {
        if (g_strcmp0(names[i], name) == 0)
            return i;
    }
    return 0;
}

static bool call_each(KubeClient *client) {
    g_autofree char *line = NULL;
    size_t room = 0;

    while (getline(&line, &room, stdin) > 0) {
        json_auto_t *order = json_parse_object(line, strlen(line), NULL);
        g_autoptr(GError) error = NULL;
        json_t *status = NULL;
        KubeRequest request = {
            .method = position(methods, json_string_at(order, "method")),
            .path = json_string_at(order, "path"),
            .body = json_at(order, "body"),
            .patch_type = position(patch_types, json_string_at(order, "patch")),
            .timeout = SECONDS(json_int_at(order, "timeout", 0)),
            .no_retry = json_true_at(order, "no_retry"),
        };
        json_t *reply = kube_call_with_status(client, &request, &status, &error);

        print(json_pack("{so* so*}", "reply", reply, "status", status), error);
    }
    return true;
}

static bool run(const Options *options, const GPtrArray *words, GError **error) {
    KubeConfig *config = kube_config_load(options->kubeconfig, NULL, error);
    g_autoptr(KubeClient) client = config ? kube_client_new(config, "kube-probe", error) : NULL;

    if (!client)
        return false;
    if (words->len == 2 && g_str_equal(words->pdata[0], "watch"))
        return watch(client, options, words->pdata[1], error);
    if (words->len == 1 && g_str_equal(words->pdata[0], "call"))
        return call_each(client);
    return error_set(error, ERROR_INVALID, "say \"watch PLURAL\" or \"call\"");
}

int main(int argc, char **argv) {
    static const CommandLine line = { "kube-probe", "Drives the Kubernetes client", settings,
                                      G_N_ELEMENTS(settings) };
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    Options options = { 0 };

    settings_parse_or_exit(&line, argc, argv, &options, words);
    if (run(&options, words, &error))
        return 0;
    log_error("%s", error->message);
    return 1;
}

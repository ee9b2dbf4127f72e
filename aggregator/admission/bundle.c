#include "aggregator/admission/bundle.h"

#include <string.h>

#define API "admissionregistration.k8s.io/v1"
#define CALL_TIMEOUT SECONDS(15)

static const KubeKind configurations[] = {
    { API, "mutatingwebhookconfigurations", "MutatingWebhookConfiguration" },
    { API, "validatingwebhookconfigurations", "ValidatingWebhookConfiguration" },
};

static bool install_in(KubeClient *kube, const KubeKind *kind, const char *encoded, GError **error) {
    g_autofree char *path = kube_path(kind, NULL, WEBHOOK_CONFIGURATION, NULL);
    json_auto_t *current = kube_call(kube, &(KubeRequest){ KUBE_GET, path, .timeout = CALL_TIMEOUT }, error);
    json_auto_t *changes = json_array();
    const json_t *webhook = NULL;
    size_t i = 0;

    json_array_foreach (json_at(current, "webhooks"), i, webhook) {
        if (g_strcmp0(json_string_at(webhook, "clientConfig.caBundle"), encoded) != 0)
            json_array_append_new(changes, json_pack("{s:O,s:{s:s}}", "name", json_at(webhook, "name"),
                                                     "clientConfig", "caBundle", encoded));
    }
    if (json_array_size(changes) == 0)
        return current != NULL;

    json_auto_t *patch = json_pack("{s:{s:O},s:O}", "metadata", "resourceVersion",
                                   json_at(current, "metadata.resourceVersion"), "webhooks", changes);
    json_auto_t *stored =
        kube_call(kube, &(KubeRequest){ KUBE_PATCH, path, patch, KUBE_PATCH_STRATEGIC, CALL_TIMEOUT }, error);
    return stored != NULL;
}

bool bundle_install(KubeClient *kube, const char *bundle, GError **error) {
    g_autofree char *encoded = g_base64_encode((const unsigned char *)bundle, strlen(bundle));

    for (size_t i = 0; i < G_N_ELEMENTS(configurations); i++) {
        g_autoptr(GError) failure = NULL;

        if (install_in(kube, &configurations[i], encoded, &failure) || error_is(failure, ERROR_NOT_FOUND))
            continue;
        g_propagate_prefixed_error(error, g_steal_pointer(&failure),
                                   "cannot keep the bundle in %s " WEBHOOK_CONFIGURATION ": ",
                                   configurations[i].name);
        return false;
    }
    return true;
}

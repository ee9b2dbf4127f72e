/* Tells the API server whom to trust when it calls the webhooks. */
#pragma once

#include "attune/kube/client.h"

/* The name of both configurations. */
#define WEBHOOK_CONFIGURATION "attuned"

/* A TlsBundleFunc. It writes only what differs, and a configuration that is not installed is no failure. */
bool bundle_install(KubeClient *kube, const char *bundle, GError **error);

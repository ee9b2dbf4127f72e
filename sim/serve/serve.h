/* What the simulated nodes show to other tools, over HTTPS at --serve-address: each kubelet's resource
 * metrics and, with --metrics-api, metrics.k8s.io. Requests are answered on the loop's thread. */
#pragma once

#include "attune/base/loop.h"
#include "attune/kube/client.h"
#include "sim/config.h"
#include "sim/view.h"

typedef struct Serving Serving;

/* Everything must outlive it. Blocks while it registers with the API server. */
Serving *serving_new(sd_event *loop, KubeClient *kube, const Fleet *fleet, const Config *config,
                     GError **error);

/* Blocks while it withdraws its APIService, so do not abort the client first. */
void serving_free(Serving *serving);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Serving, serving_free)

/* All the simulated nodes: it registers those that the flags ask for, and runs every Node that is annotated
 * for it, with its pods. Belongs to the loop's thread. */
#pragma once

#include "attune/base/loop.h"
#include "attune/kube/client.h"
#include "sim/config.h"
#include "sim/trace/trace.h"
#include "sim/view.h"

/* Borrows everything; the trace may be NULL. Waits for the API server to answer. If a node cannot be
 * registered later on, it logs why and ends the loop with EXIT_FAILURE. */
Fleet *fleet_new(sd_event *loop, KubeClient *client, const Config *config, const Trace *trace,
                 GError **error);
void fleet_free(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

/* Deletes the nodes that it runs. It blocks, so call it once the loop has ended. */
bool fleet_remove_nodes(Fleet *fleet, GError **error);

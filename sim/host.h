/* One simulated node at work: it samples and syncs its pods, reports, and keeps the API server told.
 * Belongs to the loop's thread. */
#pragma once

#include "sim/demand.h"
#include "sim/reporter.h"

/* What all hosts share. */
typedef struct {
    sd_event *loop;
    const Config *config;
    char *version;          /* the API server's, which the kubelets claim too */
    bool drops_generations; /* it does not keep a pod's observedGeneration */
    bool failing;           /* the last write failed, and that has been logged */
    KubePool *writes;
    KubePool *heartbeats; /* apart, so that a Lease never waits behind thousands of pods */
    Demand *demand;
    Reporters *reporters; /* NULL without an aggregator */
} Site;

typedef struct Host Host;

Host *host_new(Site *site, const NodeObject *object);
void host_free(Host *host);
void host_update(Host *host, const NodeObject *object);

/* Takes on a pod, or its new version, without acting on it: host_sync() does that. */
void host_put_pod(Host *host, const PodObject *object);
void host_remove_pod(Host *host, const PodObject *object);
/* Does what is due for the pod with this uid, or for all if that is NULL. */
void host_sync(Host *host, const char *uid);

/* Either visitor may be NULL. */
void host_visit(const Host *host, NodeVisitor *visit_node, PodVisitor *visit_pod, void *data);

/* What containers want to use: by annotation, from a trace, or by the cluster's usage objects, in whose
 * status it reports their faults. Belongs to the loop's thread. */
#pragma once

#include "attune/kube/async.h"
#include "sim/kubelet.h"
#include "sim/trace/trace.h"

typedef struct Demand Demand;

/* Borrows everything. The trace may be NULL. */
Demand *demand_new(sd_event *loop, KubeClient *client, KubePool *pool, const Config *config,
                   const Trace *trace);
void demand_free(Demand *demand);

/* Puts the present load on each of the pod's running containers. */
void demand_load(Demand *demand, SimPod *pod);

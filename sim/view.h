/* A read-only view of the simulated nodes and their pods. It belongs to the loop's thread, and everything
 * in it is borrowed for the length of the visit. Figures are as of the last sample. */
#pragma once

#include "attune/kube/object.h"

/* The annotation by which a simulated node tells metrics-server where to scrape. %s is its name. */
#define METRICS_PATH_ANNOTATION "metrics.k8s.io/resource-metrics-path"
#define METRICS_PATH_FORMAT "/metrics/nodes/%s/metrics/resource"

typedef struct Fleet Fleet;

typedef struct {
    double cpu_cores;   /* now, capped by the limit */
    double cpu_seconds; /* since the start; never falls, not even when a part of it ends */
    Amount working_set_bytes;
} Consumption;

typedef struct {
    const char *name;
    WallTime started_at;
    bool measured[RESOURCE_COUNT]; /* false means that there is no figure, which is not zero */
    Consumption use;
} ContainerView;

typedef struct {
    const Meta *meta;
    Consumption use;
    size_t container_count;
    const ContainerView *containers; /* those that run, sidecars too; at least one */
} PodView;

typedef struct {
    const Meta *meta;
    WallTime sampled_at; /* 0 before the first sample */
    Consumption use;
} NodeView;

typedef void NodeVisitor(const NodeView *node, void *data);
typedef void PodVisitor(const NodeView *node, const PodView *pod, void *data);

/* Both visit the node called `node`, or every node if that is NULL. False if there is no such node. */
bool fleet_visit_nodes(const Fleet *fleet, const char *node, NodeVisitor *visit, void *data);
bool fleet_visit_pods(const Fleet *fleet, const char *node, PodVisitor *visit, void *data);

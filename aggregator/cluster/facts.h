/* What the planner needs to know about the cluster, gathered from the caches. */
#pragma once

#include "aggregator/cluster/cluster.h"
#include "attune/sizing/planner.h"

NamespaceFacts namespace_facts(const Cluster *cluster, const char *namespace, Purpose purpose);

/* The pod's node from the cache, or NULL if that cannot be trusted. */
const Node *cached_node_of(const Cluster *cluster, const Pod *pod);

/* `node` may be NULL, which gives facts that are not known. Its pods come from the cache if `neighbours` is
 * NULL. */
NodeFacts node_facts(const Cluster *cluster, const Node *node, const Pod *pod, const GPtrArray *neighbours);

bool can_lower_memory_limit(const Cluster *cluster);

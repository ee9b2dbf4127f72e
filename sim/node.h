/* What a simulated node writes about itself: its Node, its status and its Lease. Pure; results are new. */
#pragma once

#include "sim/config.h"
#include "sim/objects.h"

#define LEASE_RENEWAL SECONDS(10)

/* `version` is what its kubelet claims to be, such as "v1.34.1". */
json_t *node_json(const Config *config, const char *name, const char *version, WallTime now);

/* A strategic merge patch for the status, or NULL if all is as it should be. A node's size is left as it
 * is, unless it has none. */
json_t *node_status_patch(const Config *config, const NodeObject *object, const char *version, WallTime now);

json_t *node_lease_json(const Meta *node, WallTime now);

/* How much a policy's pods may grow: its caps per minute and per cycle, and the cluster's caps per minute.
 * An increase must fit all of them, and one that does not takes from none. */
#pragma once

#include "aggregator/policy/run.h"

/* Once a pass, when the targets' records have been read. */
void allowance_advance(PolicyRun *run);

/* The most that one step can ever be granted. */
Amount allowance_capacity(const PolicyRun *run, Resource resource);

/* Why the cost cannot be met now, or 0. Names the cap, and wakes the policy for when it can be. */
Reason allowance_hold(PolicyRun *run, const Amount cost[RESOURCE_COUNT], const char **ret_detail);
/* When every cap could meet it, if nothing else is spent before. */
WallTime allowance_refilled_at(PolicyRun *run, const Amount cost[RESOURCE_COUNT]);

/* Gives the start of the cycle that was charged. No later cycle gets the refund. */
WallTime allowance_spend(PolicyRun *run, const Amount cost[RESOURCE_COUNT]);
void allowance_refund(PolicyRun *run, const Amount cost[RESOURCE_COUNT], WallTime cycle);

/* What could be spent at this moment, for an increase that cannot wait. */
Amount allowance_available(PolicyRun *run, Resource resource);

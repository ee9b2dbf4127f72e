/* The planner's questions to the cluster. `sizes` has an entry for each container of the input: what the pod
 * would have if the change to container `index` went ahead. */
#pragma once

#include "attune/sizing/planner.h"

/* The smallest request that the range allows under this limit. */
Amount least_request(const Range *range, Amount limit);

/* How much the pod's live requests could grow on its node; negative if it is over already. */
Amount room_on_node(const PlanInput *input, Resource resource);

/* The first thing that forbids the change, or 0. What cannot be read forbids increases only. */
Reason check_change(const PlanInput *input, const Sizes *sizes, size_t index);

/* Whether the kubelet has already turned such a change of this resource down. */
bool node_has_refused(const PlanInput *input, const Sizes *sizes, size_t index, Resource resource);

/* Whether the pod's own cgroup allows less memory than its containers' limits add up to. */
bool pod_cgroup_is_stale(const PlanInput *input);

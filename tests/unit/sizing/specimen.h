/* Valid pods, policies and clusters made from a seed, each with a question for the planner. */
#pragma once

#include "attune/sizing/planner.h"

#define SPECIMEN_MOST_CONTAINERS 4

typedef struct {
    Policy policy;
    PlanContainer containers[SPECIMEN_MOST_CONTAINERS];
    PlanInput input; /* points to the two above */
} Specimen;

void specimen_make(Specimen *ret, uint32_t seed);

/* The pod as a manifest, with the plan's steps if there is a plan. Containers also ask for other resources.
 */
json_t *specimen_pod(const Specimen *specimen, const Plan *plan);

/* What the aggregator would send to pods/resize for the plan's steps. */
json_t *specimen_patch(const Specimen *specimen, const Plan *plan);

/* A policy's default sizes, for what a new pod's containers leave empty. */
#pragma once

#include "attune/sizing/planner.h"

/* `sizes` has an entry for each container of the input: what it has been given so far. */
void fill_empty_slots(const PlanInput *input, Sizes *sizes, Plan *plan);

/* Tells of what became of a resize: in the policy's history, in Events and in metrics. */
#pragma once

#include "aggregator/apply/resizer.h"
#include "aggregator/policy/pods/situation.h"

/* The plan is about to be carried out. */
void outcome_planned(const Target *target, const Pod *pod, const Plan *plan);

/* The cached pod called for a change, but the live one does not. */
void outcome_declined(const Target *target, const Pod *pod, const Decision *decision);

/* The planner has begun to hold a container where it is. */
void outcome_held(const Target *target, const ContainerPlan *plan);

void outcome_finished(const Target *target, const Resize *resize);

/* At the first pass: adds the rows that an earlier process died too soon to write. */
void outcome_recall(const Target *target);

/* "cpu request 500m to 300m, cpu limit 1 to 600m"; free it with g_free(). */
char *describe_change(const Sizes *from, const Sizes *to);

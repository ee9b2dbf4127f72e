/* What a policy's advice adds up to, and the gauges that show it. They go with their container or policy. */
#pragma once

#include "aggregator/policy/run.h"

/* Sums over every replica of every container with fresh advice, against what the template declares. */
typedef struct {
    Amount total[RESOURCE_COUNT], reduction[RESOURCE_COUNT], increase[RESOURCE_COUNT];
    double monthly_savings, monthly_increase;
} Savings;

Savings savings_of(const PolicyRun *run);

/* Shows the target's advice, and drops the containers that only `earlier` has. That may be NULL. */
void gauges_show_advice(const Target *target, const GArray *earlier);
void gauges_forget_advice(const Target *target);

void gauges_show_policy(PolicyRun *run);
/* Once the run has left its siblings. */
void gauges_forget_policy(const PolicyRun *run);

/* Which workloads a policy manages. */
#pragma once

#include "aggregator/policy/run.h"

/* An empty tree of Targets by name, which owns both. */
GTree *targets_new(void);

/* Brings the run's targets up to date with the workloads in `cache`. */
void discover_and_advise(PolicyRun *run, const KubeCache *cache);

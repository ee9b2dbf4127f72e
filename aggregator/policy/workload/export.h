/* Publishes each workload's recommendation in a ConfigMap that the policy owns. */
#pragma once

#include "aggregator/policy/run.h"

/* Once a pass. Writes the maps that are out of date, and deletes those that are no longer wanted. */
void export_advance(PolicyRun *run);

/* Frees run->exporter, which may be NULL. */
void exporter_free(Exporter *exporter);

/* What this process uses, under the names that every Prometheus client gives it. */
#pragma once

#include "aggregator/metrics/metrics.h"

/* Reads CPU time, memory and descriptors now. What cannot be read is left as it was. */
void metrics_sample_process(Metrics *metrics);

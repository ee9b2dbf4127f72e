/* Which series of a trace a pod replays. Pure. */
#pragma once

#include "sim/script.h"
#include "sim/trace/trace.h"

/* The one that the script names, or else the one named after the pod's workload, or else NULL. */
const TraceSeries *replay_series(const Trace *trace, const Meta *pod, const Script *script);

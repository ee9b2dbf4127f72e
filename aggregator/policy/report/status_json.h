/* A policy's status as the API shows it. No I/O. */
#pragma once

#include "aggregator/policy/run.h"

/* `previous` may be NULL. Conditions keep their transition times from it, and a pass that could not look at
 * the workloads keeps its figures. */
json_t *status_json(const PolicyRun *run, const json_t *previous, const json_t *history, WallTime now);

json_t *conditions_json(const PolicyRun *run, const json_t *previous, WallTime now);
/* Borrowed from the status; or NULL. */
const json_t *condition_find(const json_t *status, const char *type);

/* Keeps a PolicyRun for each AttunePolicy, and wakes it when anything that it depends on changes. */
#pragma once

#include "aggregator/aggregator.h"

typedef struct Controller Controller;

/* The caches must have been listed: see cluster_awaited(). */
Controller *controller_new(Aggregator *app);
void controller_free(Controller *controller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Controller, controller_free)

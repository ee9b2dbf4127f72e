/* Caps the resizes a minute over the whole cluster, and gives scarce turns to the worthiest. Pure. */
#pragma once

#include "attune/base/units.h"

typedef struct Pace Pace;

/* Any increase outranks any saving. */
#define RANK_INCREASE INT64_MAX

/* It starts with no turns, so that a restart is not a refill. */
Pace *pace_new(int64_t per_minute, MonoTime now);
void pace_free(Pace *pace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pace, pace_free)

/* Zero grants a turn. Otherwise `key` has a place in the queue, ahead of lower ranks, and keeps it if it asks
 * again after the time given. */
Duration pace_ask(Pace *pace, const char *key, int64_t rank, MonoTime now);

/* For what cannot wait: uses up a turn if there is one. */
void pace_jump_queue(Pace *pace, MonoTime now);

/* Returns a turn that was not used. */
void pace_refund(Pace *pace);

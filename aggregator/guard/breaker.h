/* Stops decreases everywhere when too many resizes have had to be reverted. Pure. */
#pragma once

#include "attune/base/units.h"

#define BREAKER_PAUSE HOURS(1)

/* All zeroes is a closed breaker that has seen nothing. */
typedef struct {
    uint64_t reverted; /* one bit for each observation, the newest lowest */
    int observed;
    WallTime until;
} Breaker;

/* True if this one trips it: over a fifth of the last 50, and of at least 10, were reverted. */
bool breaker_observe(Breaker *breaker, bool reverted, WallTime now);

static inline bool breaker_is_open(const Breaker *breaker, WallTime now) {
    return now.usec < breaker->until.usec;
}

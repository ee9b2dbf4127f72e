#include "aggregator/guard/breaker.h"

#define MEMORY 50
#define LEAST_OBSERVED 10

bool breaker_observe(Breaker *breaker, bool reverted, WallTime now) {
    breaker->reverted = (breaker->reverted << 1 | reverted) & ((UINT64_C(1) << MEMORY) - 1);
    breaker->observed = MIN(breaker->observed + 1, MEMORY);
    if (breaker->observed < LEAST_OBSERVED ||
        __builtin_popcountll(breaker->reverted) * 5 <= breaker->observed)
        return false;

    /* The evidence is spent: after the pause, only new reverts trip it again. */
    *breaker = (Breaker){ .until = wall_add(now, BREAKER_PAUSE) };
    return true;
}

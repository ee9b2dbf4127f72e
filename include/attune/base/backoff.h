/* Exponential back-off with jitter, so that many clients that failed together do not return together. */
#pragma once

#include "attune/base/units.h"

typedef struct {
    Duration first, most;
    unsigned failures;
} Backoff;

/* Counts a failure and gives the wait: between half and all of first * 2^(failures - 1), at most `most`. */
Duration backoff_next(Backoff *backoff);

static inline void backoff_reset(Backoff *backoff) {
    backoff->failures = 0;
}

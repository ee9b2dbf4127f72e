#include "attune/base/backoff.h"

#include <math.h>

Duration backoff_next(Backoff *backoff) {
    double ceiling =
        fmin(ldexp((double)backoff->first.usec, (int)MIN(backoff->failures, 40)), (double)backoff->most.usec);

    backoff->failures++;
    return (Duration){ llround(g_random_double_range(ceiling / 2, ceiling)) };
}

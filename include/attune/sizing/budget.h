/* A token bucket that caps how much may be spent per minute. It holds at most one minute's worth, and
 * keeps exact remainders: the total granted does not depend on how often it is asked. */
#pragma once

#include "attune/base/units.h"

#define BUDGET_UNLIMITED INT64_C(-1)

typedef struct {
    int64_t rate; /* per minute; 0 forbids everything */
    int64_t tokens;
    int64_t fraction; /* of the next token, in 1/USEC_PER_MINUTE */
    MonoTime refilled;
} Budget;

Budget budget_full(int64_t rate, MonoTime now);
/* For a process that cannot know what its predecessor spent, so that a restart refills nothing. */
Budget budget_empty(int64_t rate, MonoTime now);

/* Keeps what is in the bucket, up to the new rate. A bucket that was unlimited starts full. */
void budget_set_rate(Budget *budget, int64_t rate, MonoTime now);

/* INT64_MAX if unlimited. */
int64_t budget_available(Budget *budget, MonoTime now);
/* The most that one draw can ever take; INT64_MAX if unlimited. */
int64_t budget_capacity(const Budget *budget);

/* `amount` must be available. */
void budget_spend(Budget *budget, int64_t amount);
void budget_refund(Budget *budget, int64_t amount);

/* The time until `amount`, at most the capacity, will be available. */
Duration budget_wait(Budget *budget, int64_t amount, MonoTime now);

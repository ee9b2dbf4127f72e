#include "attune/sizing/budget.h"

Budget budget_full(int64_t rate, MonoTime now) {
    return (Budget){ .rate = rate, .tokens = rate, .refilled = now };
}

Budget budget_empty(int64_t rate, MonoTime now) {
    return (Budget){ .rate = rate, .refilled = now };
}

void budget_refund(Budget *budget, int64_t amount) {
    if (budget->rate == BUDGET_UNLIMITED)
        return;
    budget->tokens = MIN(budget->tokens + amount, budget->rate);
    if (budget->tokens == budget->rate)
        budget->fraction = 0;
}

int64_t budget_available(Budget *budget, MonoTime now) {
    if (budget->rate == BUDGET_UNLIMITED)
        return INT64_MAX;

    int64_t elapsed = CLAMP(mono_between(budget->refilled, now).usec, 0, USEC_PER_MINUTE);
    __int128 earned = (__int128)budget->rate * elapsed + budget->fraction;

    budget->refilled = now;
    budget->fraction = (int64_t)(earned % USEC_PER_MINUTE);
    budget_refund(budget, (int64_t)(earned / USEC_PER_MINUTE));
    return budget->tokens;
}

void budget_set_rate(Budget *budget, int64_t rate, MonoTime now) {
    if (rate != budget->rate) {
        int64_t kept = budget_available(budget, now);

        *budget = budget_empty(rate, now);
        budget_refund(budget, kept);
    }
}

int64_t budget_capacity(const Budget *budget) {
    return budget->rate == BUDGET_UNLIMITED ? INT64_MAX : budget->rate;
}

void budget_spend(Budget *budget, int64_t amount) {
    if (budget->rate != BUDGET_UNLIMITED)
        budget->tokens -= amount;
}

Duration budget_wait(Budget *budget, int64_t amount, MonoTime now) {
    int64_t missing = MIN(amount, budget_capacity(budget)) - budget_available(budget, now);

    if (missing <= 0)
        return (Duration){ 0 };

    __int128 owed = (__int128)missing * USEC_PER_MINUTE - budget->fraction;
    return (Duration){ (int64_t)((owed + budget->rate - 1) / budget->rate) };
}

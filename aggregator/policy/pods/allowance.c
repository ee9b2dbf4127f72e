#include "aggregator/policy/pods/allowance.h"

#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/situation.h"

/* A cycle is one cooldown, counted from its first increase. */
static void spend_in_cycle(PolicyRun *run, Resource r, Amount amount, WallTime when) {
    if (amount > 0 && (!run->cycle.began.usec || when.usec < run->cycle.began.usec))
        run->cycle.began = when;
    run->cycle.spent[r] += amount;
}

static WallTime cycle_end(const PolicyRun *run, WallTime began) {
    return wall_add(run_believe(run, began), run->policy->cooldown);
}

/* A cycle may end between passes, and what is spent then belongs to the next. */
static void end_cycle_if_over(PolicyRun *run) {
    if (cycle_end(run, run->cycle.began).usec <= clock_wall(run->app->clock).usec)
        run->cycle = (Cycle){ .recalled = run->cycle.recalled };
}

/* What an earlier process spent in this cycle is on the pods. */
static void recall_cycle(PolicyRun *run, const Record *record, WallTime now) {
    bool is_rescue = record->deed == DEED_RESCUE;

    if ((record->deed != DEED_RESIZE && !is_rescue) || cycle_end(run, record->started).usec <= now.usec ||
        !record_may_hold(record))
        return;
    for (size_t i = 0; i < record->containers->len; i++) {
        const RecordedContainer *container = record_container_at(record, i);

        FOR_EACH_RESOURCE (r) {
            Size from = container->from.of[r], to = container->to.of[r];

            spend_in_cycle(run, r, MAX(is_rescue ? to.limit - from.limit : to.request - from.request, 0),
                           record->started);
        }
    }
}

void allowance_advance(PolicyRun *run) {
    WallTime now = clock_wall(run->app->clock);

    FOR_EACH_RESOURCE (r)
        budget_set_rate(&run->budget[r], run->policy->of[r].max_increase_per_minute,
                        clock_mono(run->app->clock));
    if (!run->cycle.recalled) {
        FOR_EACH_TARGET (node, run) {
            const GPtrArray *records = ((const Target *)g_tree_node_value(node))->records;

            for (size_t i = 0; i < records->len; i++)
                recall_cycle(run, records->pdata[i], now);
        }
    }
    end_cycle_if_over(run);
    run->cycle.recalled = true;
}

static Amount cycle_cap(const PolicyRun *run, Resource r) {
    Amount cap = run->policy->of[r].max_increase_per_cycle;

    return cap == AMOUNT_UNLIMITED ? INT64_MAX : cap;
}

Amount allowance_capacity(const PolicyRun *run, Resource resource) {
    Amount per_minute =
        MIN(budget_capacity(&run->budget[resource]), budget_capacity(&run->app->guards->budget[resource]));

    return MIN(per_minute, cycle_cap(run, resource));
}

Amount allowance_available(PolicyRun *run, Resource resource) {
    MonoTime now = clock_mono(run->app->clock);
    Amount per_minute = MIN(budget_available(&run->budget[resource], now),
                            budget_available(&run->app->guards->budget[resource], now));

    end_cycle_if_over(run);
    return MIN(per_minute, cycle_cap(run, resource) - run->cycle.spent[resource]);
}

typedef enum {
    CAP_PER_CYCLE,
    CAP_PER_MINUTE,
    CAP_OF_CLUSTER,
    CAP_COUNT,
} Cap;

static Duration wait_under(PolicyRun *run, Cap cap, Resource r, Amount cost) {
    Aggregator *app = run->app;

    if (cap != CAP_PER_CYCLE)
        return budget_wait(cap == CAP_PER_MINUTE ? &run->budget[r] : &app->guards->budget[r], cost,
                           clock_mono(app->clock));
    return cost > cycle_cap(run, r) - run->cycle.spent[r]
               ? wall_between(clock_wall(app->clock), cycle_end(run, run->cycle.began))
               : (Duration){ 0 };
}

Reason allowance_hold(PolicyRun *run, const Amount cost[RESOURCE_COUNT], const char **ret_detail) {
    static const char *const names[CAP_COUNT][RESOURCE_COUNT] = {
        [CAP_PER_CYCLE] = { "maxTotalCpuIncrease", "maxTotalMemoryIncrease" },
        [CAP_PER_MINUTE] = { "maxCpuIncreasePerMinute", "maxMemoryIncreasePerMinute" },
        [CAP_OF_CLUSTER] = { "--max-cpu-increase-per-minute", "--max-memory-increase-per-minute" },
    };

    FOR_EACH_RESOURCE (r) {
        for (Cap cap = 0; cap < CAP_COUNT; cap++) {
            Duration wait = wait_under(run, cap, r, cost[r]);

            if (wait.usec <= 0)
                continue;
            run_wake(run, wait);
            *ret_detail = names[cap][r];
            return REASON_BUDGET;
        }
    }
    return 0;
}

WallTime allowance_refilled_at(PolicyRun *run, const Amount cost[RESOURCE_COUNT]) {
    Duration longest = { 0 };

    FOR_EACH_RESOURCE (r)
        for (Cap cap = 0; cap < CAP_COUNT; cap++)
            longest.usec = MAX(longest.usec, wait_under(run, cap, r, cost[r]).usec);
    return wall_add(clock_wall(run->app->clock), longest);
}

WallTime allowance_spend(PolicyRun *run, const Amount cost[RESOURCE_COUNT]) {
    end_cycle_if_over(run);
    FOR_EACH_RESOURCE (r) {
        budget_spend(&run->budget[r], cost[r]);
        budget_spend(&run->app->guards->budget[r], cost[r]);
        spend_in_cycle(run, r, cost[r], clock_wall(run->app->clock));
    }
    return run->cycle.began;
}

void allowance_refund(PolicyRun *run, const Amount cost[RESOURCE_COUNT], WallTime cycle) {
    FOR_EACH_RESOURCE (r) {
        budget_refund(&run->budget[r], cost[r]);
        budget_refund(&run->app->guards->budget[r], cost[r]);
        if (cycle.usec == run->cycle.began.usec)
            run->cycle.spent[r] = MAX(run->cycle.spent[r] - cost[r], 0);
    }
}

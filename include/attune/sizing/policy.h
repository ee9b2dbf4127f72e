/* The settings in force for one policy: every layer merged, every value parsed and in range.
 * It is derived afresh from the API objects and never written back. */
#pragma once

#include "attune/base/units.h"

#define AMOUNT_UNLIMITED INT64_C(-1)

typedef enum {
    MODE_OBSERVE,
    MODE_RECOMMEND,
    MODE_ONE_SHOT,
    MODE_CANARY,
    MODE_AUTO,
} Mode;

/* How the replicas' usage in one step becomes samples. */
typedef enum {
    AGGREGATION_MAX,
    AGGREGATION_AVG,
    AGGREGATION_NONE, /* each pod gives its own sample */
} Aggregation;

typedef struct {
    int percentile;
    double overhead_percent;
    double burst_sensitivity;
    Amount min_allowed;
    Amount max_allowed; /* or AMOUNT_UNLIMITED */
    bool controls_limit;
    bool allow_decrease;
    int max_increase_percent;
    int max_decrease_percent;
    Amount max_increase_per_minute; /* or AMOUNT_UNLIMITED */
} ResourcePolicy;

typedef struct {
    Duration window;
    Duration step;
    Duration rate_window;
    Aggregation aggregation;
    int minimum_data_points;
} HistoryPolicy;

typedef struct {
    Mode mode;
    bool paused;
    int weight;
    ResourcePolicy of[RESOURCE_COUNT];
    int usage_margin_percent;   /* a memory limit stays this far above usage */
    double memory_gib_per_core; /* 0 unless memory is derived from CPU */
    HistoryPolicy history;
    Duration cooldown;
    int max_concurrent_resizes;
    int max_status_recommendations;
    bool explain_in_status;
    double price_per_hour[RESOURCE_COUNT]; /* of a core, and of a GiB */
} Policy;

static inline bool mode_applies(Mode mode) {
    return mode != MODE_OBSERVE && mode != MODE_RECOMMEND;
}

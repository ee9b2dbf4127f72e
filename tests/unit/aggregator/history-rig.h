/* A history store on a manual clock, and a short way to feed it. */
#pragma once

#include "tests/unit/harness.h"

#include "aggregator/history/store.h"

/* 2030-01-01T00:00:00Z. Times in the tests are seconds from then. */
#define EPOCH INT64_C(1893456000)
#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)

#define ABSENT (-1)

typedef struct {
    Clock clock;
    HistoryStore *store;
} Rig;

/* What one instance used between two times. */
typedef struct {
    const char *id;
    int64_t from, to;
    Amount cpu, memory; /* or ABSENT */
} Use;

static const HistoryKey web = { "shop", "Deployment", "web", "app" };

static inline WallTime at(int64_t seconds) {
    return (WallTime){ (EPOCH + seconds) * USEC_PER_SEC };
}

static inline Rig *rig_new(void) {
    Rig *rig = g_new(Rig, 1);

    rig->clock = clock_manual(at(0));
    rig->store = history_store_new(&rig->clock);
    return rig;
}

static inline void rig_free(Rig *rig) {
    history_store_free(rig->store);
    g_free(rig);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

static inline void run_until(Rig *rig, int64_t seconds) {
    if (at(seconds).usec > rig->clock.wall.usec)
        clock_advance(&rig->clock, wall_between(rig->clock.wall, at(seconds)));
}

static inline void wait_and_tidy(Rig *rig, Duration duration) {
    clock_advance(&rig->clock, duration);
    history_store_tidy(rig->store);
}

/* One report, which arrives as it ends, or now if that is later. */
static inline History *report_for(Rig *rig, const HistoryKey *key, Use use) {
    Duration window = SECONDS(use.to - use.from);
    Wire__CpuSummary cpu = WIRE__CPU_SUMMARY__INIT;
    Wire__MemorySummary memory = WIRE__MEMORY_SUMMARY__INIT;
    Wire__ContainerSummary summary = WIRE__CONTAINER_SUMMARY__INIT;

    cpu.covered_usec = memory.covered_usec = window.usec;
    cpu.usage_usec = use.cpu * window.usec / 1000;
    memory.working_set_peak_bytes = memory.working_set_last_bytes = use.memory;
    memory.current_last_bytes = use.memory + MIB;
    summary.container_id = (char *)use.id;
    summary.cpu = use.cpu == ABSENT ? NULL : &cpu;
    summary.memory = use.memory == ABSENT ? NULL : &memory;

    run_until(rig, use.to);
    return history_store_record(rig->store, key, &summary, at(use.to), window);
}

static inline History *report(Rig *rig, Use use) {
    return report_for(rig, &web, use);
}

/* A report an hour, for as long as `use` lasts. */
static inline void report_hourly(Rig *rig, Use use) {
    for (int64_t from = use.from; from < use.to; from += HOUR) {
        report(rig, (Use){ use.id, from, from + HOUR, use.cpu, use.memory });
        history_store_tidy(rig->store);
    }
}

static inline void configure(Rig *rig, HistoryPolicy policy) {
    history_configure(history_store_ensure(rig->store, &web), &policy);
}

static inline Usage usage_of(Rig *rig, Resource resource) {
    History *history = history_store_find(rig->store, &web);

    assert_non_null(history);
    return *history_usage(history, resource);
}

static inline Amount peak_of(Rig *rig, Resource resource) {
    return (Amount)usage_of(rig, resource).profile.overall[RANK_MAX];
}

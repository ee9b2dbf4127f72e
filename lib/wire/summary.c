#include "attune/wire/summary.h"

#include "attune/wire/histogram.h"

/* The scheduler books CPU time by the tick, so a rate over less time than this is mostly noise. */
#define MIN_RATE_SPAN MILLISECONDS(40)
/* An inactive_file that is read this soon after a memory.current is taken as read with it. */
#define SAME_MOMENT MILLISECONDS(50)
/* How often a container at its limit wants inactive_file: every other sample at 10 Hz. */
#define FULL_RECHECK MILLISECONDS(150)
#define MAX_HELD 12
/* Up to this age a container's lifetime peak is recent enough to belong in the present window. */
#define SHORT_LIFE MINUTES(1)

typedef struct {
    MonoTime at;
    uint64_t value;
    bool known;
} Point;

/* All that starts again from nothing in each window. */
typedef struct {
    Histogram millicores, working_set_kib;
    uint64_t cpu_covered_usec, cpu_usage_usec, cpu_peak_millicores;
    uint64_t memory_covered_usec, working_set_peak, peak_without_cache;
    uint64_t growth[TOTAL_COUNT];
    bool has_pressure;
} Window;

struct Summariser {
    char *container_id, *pod_uid;
    const char *unit; /* or NULL */
    Window window;

    Point cpu_usage;
    uint64_t unrated_usage_usec, unrated_usec; /* steps too short for a rate of their own */

    Point current, inactive;
    Reading active;
    uint64_t anchor; /* memory.current when inactive_file was read */
    uint64_t working_set_last;
    uint64_t held[MAX_HELD]; /* samples of memory.current that wait for the next inactive_file */
    size_t held_count;

    Point born;
    uint64_t most_current, most_cache; /* in its whole life */

    Reading totals[TOTAL_COUNT];
    Reading cpu_limit, memory_limit, pod_memory_limit;
};

static void window_clear(Window *window) {
    histogram_clear(&window->millicores);
    histogram_clear(&window->working_set_kib);
    *window = (Window){ 0 };
}

Summariser *summariser_new(const char *container_id, const char *pod_uid) {
    Summariser *s = g_new0(Summariser, 1);

    s->container_id = g_strdup(container_id);
    s->pod_uid = g_strdup(pod_uid);
    return s;
}

void summariser_free(Summariser *s) {
    if (!s)
        return;
    window_clear(&s->window);
    g_free(s->container_id);
    g_free(s->pod_uid);
    g_free(s);
}

void summariser_set_unit(Summariser *s, const char *unit) {
    s->unit = unit;
}

void summariser_set_born(Summariser *s, MonoTime at) {
    s->born = s->cpu_usage = s->current = s->inactive = (Point){ at, 0, true };
    for (Total t = 0; t < TOTAL_COUNT; t++)
        s->totals[t] = reading_of(0);
}

static bool is_within(const Point *point, MonoTime now, Duration most) {
    return point->known && mono_between(point->at, now).usec <= most.usec;
}

/* The time that a reading at `now` covers: 0 for the first one, and after a gap. */
static uint64_t step_usec(const Point *last, MonoTime now) {
    return is_within(last, now, REPORT_MAX_STEP) ? MAX(mono_between(last->at, now).usec, 0) : 0;
}

static void rate_cpu(Summariser *s) {
    uint64_t millicores = (s->unrated_usage_usec * 1000 + s->unrated_usec / 2) / s->unrated_usec;

    histogram_add(&s->window.millicores, millicores);
    s->window.cpu_peak_millicores = MAX(s->window.cpu_peak_millicores, millicores);
    s->unrated_usage_usec = s->unrated_usec = 0;
}

static void add_cpu(Summariser *s, MonoTime at, uint64_t usage_usec) {
    Point before = s->cpu_usage;
    uint64_t step = step_usec(&before, at), used = usage_usec - before.value;

    s->cpu_usage = (Point){ at, usage_usec, true };
    if (step == 0 || usage_usec < before.value || used > step * REPORT_MAX_CORES)
        return;

    s->window.cpu_covered_usec += step;
    s->window.cpu_usage_usec += used;
    s->unrated_usec += step;
    s->unrated_usage_usec += used;
    if (s->unrated_usec >= (uint64_t)MIN_RATE_SPAN.usec)
        rate_cpu(s);
}

static void record_working_set(Summariser *s, uint64_t current, uint64_t inactive, uint64_t cache) {
    uint64_t bytes = working_set(current, inactive);

    s->working_set_last = bytes;
    s->window.peak_without_cache =
        MAX(s->window.peak_without_cache, working_set(current, MAX(cache, inactive)));
    s->window.working_set_peak = MAX(s->window.working_set_peak, bytes);
    histogram_add(&s->window.working_set_kib, MIN((bytes + KIB - 1) / KIB, UINT32_MAX));
}

/* Between two readings of inactive_file, a move of memory.current is put down to cache only as far as
 * the cache is seen to have moved. So a burst of cache cancels out, and a spike that has passed does not. */
static uint64_t cache_between(uint64_t before, uint64_t after, int64_t moved) {
    return CLAMP((int64_t)before + moved, (int64_t)MIN(before, after), (int64_t)MAX(before, after));
}

static void settle_held(Summariser *s, size_t count, uint64_t inactive_after, uint64_t active_after) {
    uint64_t inactive = s->inactive.value;

    for (size_t i = 0; i < count; i++) {
        int64_t moved = (int64_t)s->held[i] - (int64_t)s->anchor;

        record_working_set(s, s->held[i], cache_between(inactive, inactive_after, moved),
                           cache_between(inactive + s->active.value, inactive_after + active_after, moved));
    }
}

/* No further inactive_file is coming. Growth then counts as working set, which errs on the safe side. */
static void give_up_on_held(Summariser *s) {
    if (is_within(&s->inactive, s->current.at, REPORT_MAX_STEP))
        settle_held(s, s->held_count, s->inactive.value, s->active.value);
    else
        s->window.memory_covered_usec = 0;
    s->held_count = 0;
}

static void add_inactive(Summariser *s, MonoTime at, uint64_t bytes, Reading active) {
    bool pairs_with_last = s->held_count > 0 && is_within(&s->current, at, SAME_MOMENT);

    if (!s->inactive.known) {
        s->inactive.value = bytes;
        s->active = active;
        s->anchor = s->current.value;
    }
    settle_held(s, s->held_count - pairs_with_last, bytes, active.value);
    if (pairs_with_last)
        record_working_set(s, s->current.value, bytes, bytes + active.value);
    s->held_count = 0;
    s->inactive = (Point){ at, bytes, true };
    s->active = active;
    s->most_cache = MAX(s->most_cache, bytes + active.value);
    s->anchor = s->current.value;
}

static void add_current(Summariser *s, MonoTime at, uint64_t bytes) {
    if (s->held_count == MAX_HELD)
        give_up_on_held(s);
    s->window.memory_covered_usec += step_usec(&s->current, at);
    s->current = (Point){ at, bytes, true };
    s->most_current = MAX(s->most_current, bytes);
    s->held[s->held_count++] = bytes;
}

/* A peak that fell between the samples. How much of it was cache is unknown, so the most that there has been
 * is taken off. */
static void add_lifetime_peak(Summariser *s, const SlowReading *reading) {
    uint64_t peak = reading->lifetime_peak_bytes.value, last = s->working_set_last;
    uint64_t cache = MAX(s->most_cache, reading->left_behind_bytes);

    if (!is_within(&s->born, reading->at, SHORT_LIFE) || peak <= s->most_current || peak <= cache)
        return;
    s->most_current = peak;
    record_working_set(s, peak, cache, cache);
    s->working_set_last = last;
}

static bool wants_inactive(const Summariser *s) {
    uint64_t current = s->current.value, limit = s->memory_limit.value;
    uint64_t tolerance = MAX(4 * (uint64_t)MIB, s->working_set_last / 16);

    if (!s->inactive.known || current > s->anchor + tolerance || current + tolerance < s->anchor)
        return true;
    /* At the limit, the working set grows by evicting cache, and memory.current shows nothing. */
    return limit > 0 && current + tolerance >= limit && s->inactive.value > tolerance &&
           !is_within(&s->inactive, s->current.at, FULL_RECHECK);
}

static bool is_plausible(Reading bytes) {
    return bytes.known && bytes.value <= REPORT_MAX_FIGURE;
}

bool summariser_add_fast(Summariser *s, const FastReading *reading) {
    if (reading->cpu_usage_usec.known)
        add_cpu(s, reading->at, reading->cpu_usage_usec.value);
    if (!is_plausible(reading->memory_current_bytes))
        return false;
    add_current(s, reading->at, reading->memory_current_bytes.value);
    return wants_inactive(s);
}

static void add_total(Summariser *s, Total t, uint64_t value) {
    Reading before = s->totals[t];
    uint64_t *growth = &s->window.growth[t];

    s->totals[t] = reading_of(value);
    if (!before.known || value < before.value || value - before.value > REPORT_MAX_FIGURE - *growth)
        return;
    *growth += value - before.value;
    if (t == TOTAL_CPU_SOME_USEC || t == TOTAL_MEMORY_SOME_USEC || t == TOTAL_MEMORY_FULL_USEC)
        s->window.has_pressure = true;
}

void summariser_add_slow(Summariser *s, const SlowReading *reading) {
    if (is_plausible(reading->inactive_file_bytes))
        add_inactive(s, reading->at, reading->inactive_file_bytes.value,
                     is_plausible(reading->active_file_bytes) ? reading->active_file_bytes : (Reading){ 0 });
    if (is_plausible(reading->lifetime_peak_bytes))
        add_lifetime_peak(s, reading);
    for (Total t = 0; t < TOTAL_COUNT; t++)
        if (reading->totals[t].known)
            add_total(s, t, reading->totals[t].value);
    if (reading->cpu_limit_millicores.known)
        s->cpu_limit = reading->cpu_limit_millicores;
    if (reading->memory_limit_bytes.known) {
        s->memory_limit = reading->memory_limit_bytes;
        s->pod_memory_limit = reading->pod_memory_limit_bytes;
    }
}

/* A summary with room for all of its parts. Each describe_*() attaches its part, if that was measured. */
typedef struct {
    Wire__ContainerSummary container;
    Wire__CpuSummary cpu;
    Wire__MemorySummary memory;
    Wire__Cache cache;
    Wire__Histogram millicores, working_set_kib;
    Wire__Limits limits;
    Wire__Pressure pressure;
} Message;

static void describe_cpu(const Window *window, Message *m) {
    if (window->cpu_covered_usec == 0)
        return;
    wire__cpu_summary__init(m->container.cpu = &m->cpu);
    m->millicores = histogram_view(&window->millicores);
    m->cpu.millicores = &m->millicores;
    m->cpu.covered_usec = window->cpu_covered_usec;
    m->cpu.usage_usec = window->cpu_usage_usec;
    m->cpu.peak_millicores = window->cpu_peak_millicores;
    m->cpu.periods = window->growth[TOTAL_PERIODS];
    m->cpu.throttled_periods = window->growth[TOTAL_THROTTLED_PERIODS];
    m->cpu.throttled_usec = window->growth[TOTAL_THROTTLED_USEC];
}

static void describe_memory(const Summariser *s, Message *m) {
    const Window *window = &s->window;
    bool sampled = window->working_set_kib.length > 0;

    /* A container can be killed before its first sample. */
    if (!sampled && window->growth[TOTAL_OOM_EVENTS] == 0 && window->growth[TOTAL_OOM_KILLS] == 0)
        return;
    wire__memory_summary__init(m->container.memory = &m->memory);
    if (sampled) {
        m->working_set_kib = histogram_view(&window->working_set_kib);
        m->memory.working_set_kib = &m->working_set_kib;
        m->memory.covered_usec = window->memory_covered_usec;
        m->memory.working_set_peak_bytes = window->working_set_peak;
        m->memory.working_set_last_bytes = s->working_set_last;
        m->memory.current_last_bytes = s->current.value;
    }
    if (sampled && s->active.known && s->totals[TOTAL_REFAULTED_BYTES].known) {
        wire__cache__init(m->memory.cache = &m->cache);
        m->cache.peak_without_bytes = window->peak_without_cache;
        m->cache.refaulted_bytes = window->growth[TOTAL_REFAULTED_BYTES];
    }
    m->memory.high_events = window->growth[TOTAL_HIGH_EVENTS];
    m->memory.max_events = window->growth[TOTAL_MAX_EVENTS];
    m->memory.oom_events = window->growth[TOTAL_OOM_EVENTS];
    m->memory.oom_kills = window->growth[TOTAL_OOM_KILLS];
    m->memory.reclaim_stalls = window->growth[TOTAL_RECLAIM_STALLS];
    m->memory.reclaim_stall_usec = window->growth[TOTAL_RECLAIM_STALL_USEC];
}

/* On the wire 0 is "no limit", so one that is unknown cannot go beside one that is known. */
static void describe_limits(const Summariser *s, Message *m) {
    if (!s->cpu_limit.known || !s->memory_limit.known)
        return;
    wire__limits__init(m->container.limits = &m->limits);
    m->limits.cpu_millicores = MIN(s->cpu_limit.value, (uint64_t)INT64_MAX);
    m->limits.memory_bytes = MIN(s->memory_limit.value, (uint64_t)INT64_MAX);
    m->limits.pod_memory_bytes = MIN(s->pod_memory_limit.value, (uint64_t)INT64_MAX);
}

static void describe_pressure(const Window *window, Message *m) {
    if (!window->has_pressure)
        return;
    wire__pressure__init(m->container.pressure = &m->pressure);
    m->pressure.cpu_some_usec = window->growth[TOTAL_CPU_SOME_USEC];
    m->pressure.memory_some_usec = window->growth[TOTAL_MEMORY_SOME_USEC];
    m->pressure.memory_full_usec = window->growth[TOTAL_MEMORY_FULL_USEC];
}

void summariser_skip_if_unused(Summariser *s) {
    const uint64_t *growth = s->window.growth;

    if (s->cpu_usage.value || s->most_current || growth[TOTAL_OOM_EVENTS] || growth[TOTAL_OOM_KILLS])
        return;
    window_clear(&s->window);
    s->held_count = s->unrated_usec = 0;
}

void summariser_close(Summariser *s, bool ended, Draft *draft) {
    Message m = { .container = WIRE__CONTAINER_SUMMARY__INIT };

    /* Held samples go into the next window, unless there is none or this one would be left empty. */
    if (ended || s->window.working_set_kib.length == 0)
        give_up_on_held(s);
    if (s->window.millicores.length == 0 && s->unrated_usec > 0)
        rate_cpu(s);

    m.container.container_id = s->container_id;
    m.container.pod_uid = s->pod_uid;
    m.container.unit = s->unit ? (char *)s->unit : m.container.unit;
    m.container.ended = ended;
    describe_cpu(&s->window, &m);
    describe_memory(s, &m);
    describe_limits(s, &m);
    describe_pressure(&s->window, &m);
    draft_add_container(draft, &m.container);
    window_clear(&s->window);
}

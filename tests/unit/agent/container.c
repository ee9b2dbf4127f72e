#include "agent/container.h"
#include "tests/unit/agent/folder.h"

#include <inttypes.h>

#define PATH POD "/" ID_A

typedef struct {
    Folder *folder;
    Clock clock;
    Instruments instruments;
    Container *container;
    uint64_t sweeps;
    Wire__Report *report;
    size_t events;
    Wire__Event__Kind last_kind;
    Wire__Limits last_limits;
} Fixture;

static void on_event(void *data, const Wire__Event *event) {
    Fixture *f = data;

    f->events++;
    f->last_kind = event->kind;
    f->last_limits = *event->limits;
}

G_GNUC_PRINTF(3, 4) static void put(const Fixture *f, const char *file, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    folder_write(f->folder, PATH, file, text);
}

static void put_memory(const Fixture *f, int64_t current, int64_t inactive_file) {
    put(f, "memory.current", "%" PRId64 "\n", current);
    put(f, "memory.stat", "inactive_file %" PRId64 "\n", inactive_file);
}

static void sweep(Fixture *f, int count) {
    for (; count > 0; count--) {
        clock_advance(&f->clock, MILLISECONDS(100));
        container_sample(f->container, f->sweeps++);
    }
}

/* Valid until the next call. */
static const Wire__ContainerSummary *summarise(Fixture *f) {
    g_autoptr(Draft) draft = draft_new(SECONDS(10));
    size_t count, size;

    container_summarise(f->container, draft);

    const void *body = g_bytes_get_data(draft_parts(draft, &count)->body, &size);
    wire__report__free_unpacked(f->report, NULL);
    f->report = wire__report__unpack(NULL, size, body);
    return f->report->containers[0];
}

static int set_up(void **state) {
    Fixture *f = *state = g_new(Fixture, 1);
    Place place = place_at(PATH);
    Root root;

    *f = (Fixture){ .folder = folder_new(), .clock = clock_manual((WallTime){ 1 }) };
    put(f, "cpu.stat", "usage_usec 45000000\n");
    put(f, "cpu.max", "max 100000\n");
    put(f, "memory.max", "max\n");
    put(f, "memory.events", "oom 0\noom_kill 0\n");
    put_memory(f, 100 * MIB, 0);

    g_autofree char *path = g_build_filename(f->folder, PATH, NULL);
    assert_true(root_inspect(f->folder, &root, NULL));
    f->instruments = (Instruments){ &f->clock, sampler_new(SAMPLER_AUTO, &root, &f->clock, NULL),
                                    tracer_new(&root, NULL, NULL), on_event, f };
    f->container = container_new(&f->instruments, cgroup_open(path, NULL), &place, (MonoTime){ 0 });
    sweep(f, 1);
    return 0;
}

static int tear_down(void **state) {
    Fixture *f = *state;

    wire__report__free_unpacked(f->report, NULL);
    container_free(f->container);
    sampler_free(f->instruments.sampler);
    tracer_free(f->instruments.tracer);
    folder_free(f->folder);
    g_free(f);
    return 0;
}

static void a_late_sweep_is_rated_over_the_real_time(void **state) {
    Fixture *f = *state;

    clock_advance(&f->clock, MILLISECONDS(2900));
    put(f, "cpu.stat", "usage_usec 46500000\n");
    sweep(f, 1);

    const Wire__CpuSummary *cpu = summarise(f)->cpu;
    assert_int_equal(cpu->peak_millicores, 500);
    assert_int_equal(cpu->covered_usec, 3 * USEC_PER_SEC);
}

static void a_short_spike_is_the_peak_and_a_burst_of_cache_is_not(void **state) {
    Fixture *f = *state;

    put_memory(f, 300 * MIB, 0);
    sweep(f, 3);
    put_memory(f, 900 * MIB, 800 * MIB);
    sweep(f, 3);
    put_memory(f, 100 * MIB, 0);
    sweep(f, 10);
    assert_int_equal(summarise(f)->memory->working_set_peak_bytes, 300 * MIB);
}

static void an_idle_container_with_more_cache_than_memory_stays_measured(void **state) {
    Fixture *f = *state;

    put_memory(f, 4096, 8192);
    sweep(f, 20);
    summarise(f);
    for (int window = 0; window < 15; window++) {
        sweep(f, 20);

        const Wire__MemorySummary *memory = summarise(f)->memory;
        assert_non_null(memory);
        assert_int_equal(memory->working_set_peak_bytes, 0);
        assert_int_equal(memory->covered_usec, 2 * USEC_PER_SEC);
    }
}

static void throttling_and_pressure_are_whole_in_each_summary(void **state) {
    Fixture *f = *state;

    for (int second = 1; second <= 2; second++) {
        put(f, "cpu.stat", "usage_usec %d\nnr_periods %d\nnr_throttled %d\n", 45000000 + second, second * 10,
            second * 4);
        put(f, "memory.pressure", "some avg10=0.00 total=%d\nfull avg10=0.00 total=%d\n", second * 70,
            second * 30);
        sweep(f, 1);
        summarise(f);
    }

    const Wire__ContainerSummary *summary = f->report->containers[0];
    assert_int_equal(summary->cpu->periods, 10);
    assert_int_equal(summary->cpu->throttled_periods, 4);
    assert_int_equal(summary->pressure->memory_some_usec, 70);
    assert_int_equal(summary->pressure->memory_full_usec, 30);
}

static void stall(Fixture *f, int seconds) {
    put(f, "cpu.stat", "usage_usec %d\n", 45000000 + seconds);
    put(f, "memory.pressure", "some avg10=0.00 total=%d\nfull avg10=0.00 total=0\n", seconds * 1000000);
    sweep(f, SWEEPS_PER_SLOW_READ);
}

static void stalls_are_looked_for_once_the_node_has_had_some(void **state) {
    Fixture *f = *state;

    f->instruments.node_stall_usec = reading_of(5);
    stall(f, 1);
    stall(f, 2);
    assert_int_equal(f->events, 0);

    f->instruments.node_stall_usec = reading_of(6);
    stall(f, 3);
    assert_int_equal(f->events, 1);
    assert_int_equal(f->last_kind, WIRE__EVENT__KIND__MEMORY_PRESSURE);
}

static void a_small_move_of_memory_waits_for_the_next_read_of_the_cache(void **state) {
    Fixture *f = *state;

    f->instruments.node_stall_usec = reading_of(0);
    put_memory(f, 102 * MIB, 2 * MIB);
    sweep(f, SWEEPS_PER_SLOW_READ);
    assert_int_equal(container_working_set(f->container).value, 100 * MIB);

    put_memory(f, 102 * MIB + 4096, MIB);
    sweep(f, 1);
    assert_int_equal(container_working_set(f->container).value, 100 * MIB + 4096);
    sweep(f, 10 * SWEEPS_PER_SLOW_READ);
    assert_int_equal(container_working_set(f->container).value, 101 * MIB + 4096);
}

static void files_that_cannot_be_read_leave_a_gap(void **state) {
    Fixture *f = *state;

    summarise(f);
    put(f, "cpu.stat", "\n");
    put(f, "memory.current", "\n");
    sweep(f, 20);

    const Wire__ContainerSummary *summary = summarise(f);
    assert_null(summary->cpu);
    assert_null(summary->memory);
}

static void a_resize_is_one_event_at_the_next_sweep(void **state) {
    Fixture *f = *state;

    put(f, "cpu.max", "42000 100000\n");
    container_modified(f->container, "cpu.max");
    put(f, "memory.max", "1048576\n");
    folder_write(f->folder, POD, "memory.max", "4096\n");
    container_modified(f->container, "memory.max");
    sweep(f, 1);
    assert_int_equal(f->events, 1);
    assert_int_equal(f->last_limits.pod_memory_bytes, 4096);
    assert_int_equal(summarise(f)->limits->pod_memory_bytes, 4096);
    assert_int_equal(f->last_kind, WIRE__EVENT__KIND__LIMITS_CHANGED);
    assert_int_equal(f->last_limits.cpu_millicores, 420);
    assert_int_equal(f->last_limits.memory_bytes, MIB);

    container_modified(f->container, "memory.max");
    sweep(f, 200);
    assert_int_equal(f->events, 1);
    assert_int_equal(summarise(f)->limits->cpu_millicores, 420);
}

static void a_change_that_was_not_notified_is_found_within_a_minute(void **state) {
    Fixture *f = *state;

    put(f, "memory.max", "1048576\n");
    sweep(f, 600);
    assert_int_equal(f->events, 1);

    put(f, "memory.max", "2097152\n");
    put(f, "cpu.stat", "usage_usec 45000001\n");
    sweep(f, 600);
    assert_int_equal(f->events, 2);
}

static void a_kill_is_told_at_once_and_is_in_the_last_summary(void **state) {
    Fixture *f = *state;

    put(f, "memory.events", "oom 1\noom_kill 5\n");
    container_modified(f->container, "memory.events");
    assert_int_equal(f->events, 1);
    assert_int_equal(f->last_kind, WIRE__EVENT__KIND__OOM_KILL);
    container_end(f->container);

    const Wire__ContainerSummary *summary = summarise(f);
    assert_true(summary->ended);
    assert_int_equal(summary->memory->oom_kills, 5);
}

static void insisting_on_ebpf_fails_where_it_cannot_work(void **state) {
    Fixture *f = *state;
    g_autoptr(GError) error = NULL;

    assert_string_equal(sampler_name(f->instruments.sampler), "files");
    assert_null(sampler_new(SAMPLER_BPF, &(Root){ f->folder }, &f->clock, &error));
    assert_error_says(error, "is not a cgroup file system");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_late_sweep_is_rated_over_the_real_time),
        TEST(a_short_spike_is_the_peak_and_a_burst_of_cache_is_not),
        TEST(an_idle_container_with_more_cache_than_memory_stays_measured),
        TEST(throttling_and_pressure_are_whole_in_each_summary),
        TEST(stalls_are_looked_for_once_the_node_has_had_some),
        TEST(a_small_move_of_memory_waits_for_the_next_read_of_the_cache),
        TEST(files_that_cannot_be_read_leave_a_gap),
        TEST(a_resize_is_one_event_at_the_next_sweep),
        TEST(a_change_that_was_not_notified_is_found_within_a_minute),
        TEST(a_kill_is_told_at_once_and_is_in_the_last_summary),
        TEST(insisting_on_ebpf_fails_where_it_cannot_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

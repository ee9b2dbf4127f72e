/* A lookout, its lever and the ledger, on plain folders and a manual clock. */
#include "agent/lookout.h"

#include "agent/memory_high.h"
#include "agent/warden.h"
#include "tests/unit/agent/folder.h"

#include <inttypes.h>

#define SLICE "kubepods.slice/kubepods-pod" UID_ ".slice"
#define SCOPE SLICE "/cri-containerd-" ID_A ".scope"
#define RECORD ID_A ".brake"

typedef struct {
    Folder *root, *records;
    Clock clock;
    Post post;
    Ledger *warden;
    Cgroup *cgroup;
    Lookout *lookout;
    uint64_t current_bytes;

    unsigned calls, releases;
    Wire__Demand demand; /* the last of each */
    Wire__Hold hold;
} Bench;

static void on_event(void *data, const Wire__Event *event) {
    Bench *b = data;

    assert_string_equal(event->container_id, ID_A);
    if (event->kind == WIRE__EVENT__KIND__RUNNING_OUT) {
        b->calls++;
        b->demand = *event->demand;
    } else {
        b->releases++;
        b->hold = *event->hold;
    }
}

static bool always(G_GNUC_UNUSED void *data) {
    return true;
}

static void put(Bench *b, const char *cgroup, const char *file, uint64_t mib) {
    g_autofree char *text = g_strdup_printf("%" PRIu64 "\n", mib * MIB);

    folder_write(b->root, cgroup, file, text);
}

static void put_usage(Bench *b, const char *cgroup, uint64_t needed_mib, uint64_t cache_mib) {
    g_autofree char *stat = g_strdup_printf("inactive_file 0\nactive_file %" PRIu64 "\n", cache_mib * MIB);

    put(b, cgroup, "memory.current", needed_mib + cache_mib);
    folder_write(b->root, cgroup, "memory.stat", stat);
}

static void use(Bench *b, uint64_t needed_mib, uint64_t cache_mib) {
    put_usage(b, SCOPE, needed_mib, cache_mib);
    b->current_bytes = (needed_mib + cache_mib) * MIB;
}

static void sweep(Bench *b, int times) {
    while (times-- > 0) {
        clock_advance(&b->clock, MILLISECONDS(100));

        MonoTime at = clock_mono(&b->clock);
        lookout_sample(b->lookout, (FastReading){ at, reading_of(at.usec), reading_of(b->current_bytes) });
    }
}

static void set_high(Bench *b, const char *text) {
    folder_write(b->root, SCOPE, "memory.high", text);
    lookout_modified(b->lookout, "memory.high");
}

static uint64_t high_mib(const Bench *b) {
    return memory_high_read(cgroup_directory_fd(b->cgroup)).value / MIB;
}

static bool is_recorded(const Bench *b) {
    g_autofree char *path = g_build_filename(b->records, RECORD, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static int set_up(void **state) {
    Bench *b = *state = g_new(Bench, 1);

    *b = (Bench){ folder_new(), folder_new(), clock_manual((WallTime){ 1 }) };
    put(b, SCOPE, "memory.max", 1024);
    folder_write(b->root, SCOPE, "memory.high", "max\n");
    folder_write(b->root, SCOPE, "memory.events", "oom_kill 0\n");
    use(b, 100, 0);

    g_autofree char *path = g_build_filename(b->root, SCOPE, NULL);
    Ledger *ledger = ledger_open(b->records, b->root, &b->clock, NULL);
    b->post = (Post){ &b->clock, b->root, { 2, 4 * KIB, SECONDS(10) }, ledger, { 0 }, always, on_event, b };
    b->warden = ledger_open(b->records, b->root, &b->clock, NULL);
    b->cgroup = cgroup_open(path, NULL);
    b->lookout = lookout_new(&b->post, b->cgroup, SCOPE);
    sweep(b, 1);
    return 0;
}

static int tear_down(void **state) {
    Bench *b = *state;

    lookout_free(b->lookout);
    cgroup_free(b->cgroup);
    ledger_free(b->post.ledger);
    ledger_free(b->warden);
    folder_free(b->root);
    folder_free(b->records);
    g_free(b);
    return 0;
}

static void arm(Bench *b) {
    lookout_set_permit(b->lookout, PERMIT_BRAKE);
    assert_int_equal(high_mib(b), 941);
    assert_true(is_recorded(b));
}

static void hold(Bench *b) {
    arm(b);
    clock_advance(&b->clock, SECONDS(1));
    use(b, 945, 0);
    lookout_modified(b->lookout, "memory.events");
    assert_int_equal(b->calls, 1);
    assert_true(b->demand.held);
}

static void assert_released(const Bench *b, Wire__Hold__End end) {
    assert_int_equal(b->releases, 1);
    assert_int_equal(b->hold.end, end);
    assert_false(is_recorded(b));
}

static void a_hold_is_told_at_once_and_again_until_it_times_out(void **state) {
    Bench *b = *state;

    hold(b);
    assert_int_equal(b->demand.needed_bytes, 945 * MIB);
    sweep(b, 99);
    assert_in_range(b->calls, 20, 40);
    assert_int_equal(high_mib(b), 941);
    sweep(b, 1);
    assert_released(b, WIRE__HOLD__END__TIMED_OUT);
    lookout_set_permit(b->lookout, PERMIT_BRAKE);
    assert_int_equal(high_mib(b), 0);
}

static void a_hold_times_out_even_if_usage_cannot_be_read(void **state) {
    Bench *b = *state;

    hold(b);
    folder_write(b->root, SCOPE, "memory.stat", "");
    sweep(b, 100);
    assert_released(b, WIRE__HOLD__END__TIMED_OUT);
}

static void no_brake_stands_while_usage_cannot_be_read(void **state) {
    Bench *b = *state;

    arm(b);
    folder_write(b->root, SCOPE, "memory.stat", "");
    lookout_modified(b->lookout, "memory.events");
    assert_int_equal(high_mib(b), 0);
    lookout_set_permit(b->lookout, PERMIT_BRAKE);
    assert_int_equal(high_mib(b), 0);
    assert_false(is_recorded(b));

    use(b, 100, 0);
    arm(b);
}

static void a_cgroup_wrongly_taken_for_gone_keeps_no_brake(void **state) {
    Bench *b = *state;

    arm(b);
    lookout_end(b->lookout);
    assert_int_equal(high_mib(b), 0);
    assert_false(is_recorded(b));
}

static void a_cgroup_that_is_gone_leaves_no_record(void **state) {
    Bench *b = *state;

    arm(b);
    folder_remove(b->root, SCOPE);
    lookout_end(b->lookout);
    assert_false(is_recorded(b));
}

static void a_hold_ends_with_its_permit(void **state) {
    Bench *b = *state;

    hold(b);
    lookout_set_permit(b->lookout, PERMIT_NONE);
    assert_released(b, WIRE__HOLD__END__DISARMED);
    assert_int_equal(high_mib(b), 0);
}

static void a_kill_is_not_mistaken_for_giving_memory_back(void **state) {
    Bench *b = *state;

    hold(b);
    use(b, 1, 0);
    folder_write(b->root, SCOPE, "memory.events", "oom_kill 1\n");
    sweep(b, 1);
    lookout_end(b->lookout);
    assert_released(b, WIRE__HOLD__END__DIED);
}

static void a_reset_and_a_raise_are_followed_with_no_sweep(void **state) {
    Bench *b = *state;

    hold(b);
    set_high(b, "max\n");
    assert_int_equal(high_mib(b), 941);
    put(b, SCOPE, "memory.max", 2048);
    set_high(b, "max\n");
    assert_int_equal(high_mib(b), 1918);
    assert_int_equal(b->hold.end, WIRE__HOLD__END__RAISED);
}

static void a_foreign_value_is_left_alone_before_and_after_ours(void **state) {
    Bench *b = *state;

    set_high(b, "524288000\n");
    lookout_set_permit(b->lookout, PERMIT_BRAKE);
    assert_int_equal(high_mib(b), 500);
    set_high(b, "max\n");
    assert_int_equal(high_mib(b), 941);
    put(b, SCOPE, "memory.high", 600); /* and the notification has not come yet */
    lookout_set_permit(b->lookout, PERMIT_NONE);
    assert_int_equal(high_mib(b), 600);
    assert_false(is_recorded(b));
}

static void what_cannot_be_recorded_is_not_armed(void **state) {
    Bench *b = *state;

    folder_mkdir(b->records, RECORD);
    lookout_set_permit(b->lookout, PERMIT_BRAKE);
    assert_int_equal(high_mib(b), 0);
}

static void cache_is_never_signalled(void **state) {
    Bench *b = *state;

    arm(b);
    for (int i = 0; i < 300; i++) {
        use(b, 100, MIN(10 * i, 845));
        lookout_modified(b->lookout, "memory.events");
        sweep(b, 1);
    }
    assert_int_equal(b->calls, 0);
}

static void leak_behind_cache(Bench *b) {
    for (int needed = 100; needed < 1020; needed += 2) {
        use(b, needed, 1024 - needed);
        sweep(b, 1);
    }
}

static void a_leak_is_seen_behind_a_full_cache(void **state) {
    Bench *b = *state;

    lookout_set_permit(b->lookout, PERMIT_RAISE);
    leak_behind_cache(b);
    assert_in_range(b->calls, 20, 32);
    assert_in_range(b->demand.growth_bytes_per_second, 17 * MIB, 22 * MIB);
    assert_int_equal(high_mib(b), 0);
}

static void without_a_permit_it_is_told_seldom(void **state) {
    Bench *b = *state;

    leak_behind_cache(b);
    assert_int_equal(b->calls, 1);
}

static void a_limit_that_could_not_be_read_is_tried_again(void **state) {
    Bench *b = *state;

    folder_write(b->root, SCOPE, "memory.max", "");
    lookout_modified(b->lookout, "memory.max");
    sweep(b, 1);
    put(b, SCOPE, "memory.max", 1024);
    sweep(b, 20);
    leak_behind_cache(b);
    assert_int_equal(b->calls, 1);
}

static void the_brake_stands_under_what_the_pod_leaves(void **state) {
    Bench *b = *state;

    put(b, SLICE, "memory.max", 1024);
    put_usage(b, SLICE, 100 + 512, 300);
    lookout_modified(b->lookout, NULL);
    lookout_set_permit(b->lookout, PERMIT_BRAKE);
    assert_int_equal(high_mib(b), 458);
}

static void the_warden_tells_a_live_agent_from_one_that_hangs_or_is_gone(void **state) {
    Bench *b = *state;

    assert_false(ledger_is_alive(b->warden, ROLE_AGENT));
    assert_true(ledger_beat(b->post.ledger, ROLE_AGENT));
    assert_true(ledger_is_alive(b->warden, ROLE_AGENT));
    assert_false(ledger_beat(b->warden, ROLE_AGENT));
    clock_advance(&b->clock, PULSE_PATIENCE);
    assert_false(ledger_is_alive(b->warden, ROLE_AGENT));
    assert_true(ledger_beat(b->post.ledger, ROLE_AGENT));
    g_clear_pointer(&b->post.ledger, ledger_free);
    assert_false(ledger_is_alive(b->warden, ROLE_AGENT));
}

static void a_record_outlives_its_brake_while_its_agent_may_wake(void **state) {
    Bench *b = *state;

    ledger_beat(b->post.ledger, ROLE_AGENT);
    arm(b);
    assert_true(warden_release(b->warden, NULL));
    assert_int_equal(high_mib(b), 0);
    assert_true(is_recorded(b));

    put(b, SCOPE, "memory.high", 600);
    ledger_resign(b->post.ledger, ROLE_AGENT);
    assert_true(warden_release(b->warden, NULL));
    assert_int_equal(high_mib(b), 600);
    assert_false(is_recorded(b));
}

static void a_record_stays_while_its_brake_cannot_be_read(void **state) {
    Bench *b = *state;
    g_autoptr(GError) error = NULL;

    arm(b);
    folder_write(b->root, SCOPE, "memory.high", "");
    assert_false(warden_release(b->warden, &error));
    assert_error_says(error, "cannot read memory.high");
    assert_true(is_recorded(b));

    folder_remove(b->root, SCOPE "/memory.high");
    assert_true(warden_release(b->warden, NULL));
    assert_false(is_recorded(b));
}

static void a_bad_record_is_named_and_stops_no_release(void **state) {
    static const char *const bad[] = { "", "1 x " SCOPE, "0 1 system.slice", "0 1 ../" SCOPE };
    Bench *b = *state;

    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;

        arm(b);
        folder_write(b->records, "", "bad.brake", bad[i]);
        assert_false(ledger_release_all(b->warden, &error));
        assert_error_says(error, "bad.brake: it is not the record");
        assert_int_equal(high_mib(b), 0);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_hold_is_told_at_once_and_again_until_it_times_out),
        TEST(a_hold_times_out_even_if_usage_cannot_be_read),
        TEST(no_brake_stands_while_usage_cannot_be_read),
        TEST(a_cgroup_wrongly_taken_for_gone_keeps_no_brake),
        TEST(a_cgroup_that_is_gone_leaves_no_record),
        TEST(a_hold_ends_with_its_permit),
        TEST(a_kill_is_not_mistaken_for_giving_memory_back),
        TEST(a_reset_and_a_raise_are_followed_with_no_sweep),
        TEST(a_foreign_value_is_left_alone_before_and_after_ours),
        TEST(what_cannot_be_recorded_is_not_armed),
        TEST(cache_is_never_signalled),
        TEST(a_leak_is_seen_behind_a_full_cache),
        TEST(without_a_permit_it_is_told_seldom),
        TEST(a_limit_that_could_not_be_read_is_tried_again),
        TEST(the_brake_stands_under_what_the_pod_leaves),
        TEST(the_warden_tells_a_live_agent_from_one_that_hangs_or_is_gone),
        TEST(a_record_outlives_its_brake_while_its_agent_may_wake),
        TEST(a_record_stays_while_its_brake_cannot_be_read),
        TEST(a_bad_record_is_named_and_stops_no_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

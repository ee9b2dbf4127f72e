#include "tests/unit/harness.h"

#include "attune/base/mailbox.h"

#define MESSAGES 5000

static void *post_all(void *mailbox) {
    for (int i = 0; i < MESSAGES; i++)
        mailbox_post(mailbox, g_memdup2(&i, sizeof i));
    return NULL;
}

static void expect_next(void *message, void *data) {
    int *next = data;

    assert_int_equal(*(int *)message, (*next)++);
}

static void a_small_mailbox_delivers_everything_in_order(G_GNUC_UNUSED void **state) {
    g_autoptr(sd_event) loop = loop_new(NULL);
    int next = 0;
    g_autoptr(Mailbox) mailbox = mailbox_new(loop, 3, expect_next, g_free, &next);
    GThread *poster = g_thread_new("poster", post_all, mailbox);

    while (next < MESSAGES)
        assert_int_equal(sd_event_run(loop, 60 * USEC_PER_SEC), 1);
    g_thread_join(poster);
}

static void a_full_or_closed_mailbox_refuses(G_GNUC_UNUSED void **state) {
    g_autoptr(sd_event) loop = loop_new(NULL);
    g_autoptr(Mailbox) mailbox = mailbox_new(loop, 1, expect_next, g_free, NULL);

    assert_true(mailbox_try_post(mailbox, g_new0(int, 1)));
    assert_false(mailbox_try_post(mailbox, g_new0(int, 1)));
    mailbox_close(mailbox);
    assert_false(mailbox_post(mailbox, g_new0(int, 1)));
}

static void count(void *data) {
    (*(int *)data)++;
}

static void hastening_keeps_the_sooner_deadline(G_GNUC_UNUSED void **state) {
    g_autoptr(sd_event) loop = loop_new(NULL);
    int fired = 0;
    g_autoptr(Timer) timer = timer_new(loop, "test", count, &fired);

    timer_set(timer, HOURS(1));
    timer_hasten(timer, SECONDS(0));
    timer_hasten(timer, HOURS(2));
    sd_event_run(loop, 60 * USEC_PER_SEC);
    assert_int_equal(fired, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_mailbox_delivers_everything_in_order),
        cmocka_unit_test(a_full_or_closed_mailbox_refuses),
        cmocka_unit_test(hastening_keeps_the_sooner_deadline),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

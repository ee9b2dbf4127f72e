#include "attune/base/loop.h"

#include "attune/base/clock.h"

#include <signal.h>

struct Timer {
    sd_event_source *source;
    TimerFunc *func;
    void *data;
    MonoTime due; /* 0 while disarmed */
};

sd_event *loop_new(GError **error) {
    static const int stop_signals[] = { SIGTERM, SIGINT };
    g_autoptr(sd_event) loop = NULL;
    int r = sd_event_new(&loop);

    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals) && r >= 0; i++) {
        sigset_t set;

        sigemptyset(&set);
        sigaddset(&set, stop_signals[i]);
        pthread_sigmask(SIG_BLOCK, &set, NULL);
        r = sd_event_add_signal(loop, NULL, stop_signals[i], NULL, NULL);
    }
    if (r < 0) {
        error_set_errno(error, -r, "cannot start the event loop");
        return NULL;
    }
    return g_steal_pointer(&loop);
}

static int on_due(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t usec, void *data) {
    Timer *timer = data;

    timer->due = (MonoTime){ 0 };
    timer->func(timer->data);
    return 0;
}

Timer *timer_new(sd_event *loop, const char *name, TimerFunc *func, void *data) {
    Timer *timer = g_new(Timer, 1);

    *timer = (Timer){ .func = func, .data = data };
    /* An accuracy of 0 would mean 250 ms. */
    int r =
        sd_event_add_time(loop, &timer->source, CLOCK_MONOTONIC, UINT64_MAX, USEC_PER_MSEC, on_due, timer);
    if (r < 0)
        g_error("cannot add timer %s: %s", name, g_strerror(-r));
    sd_event_source_set_description(timer->source, name);
    return timer;
}

void timer_free(Timer *timer) {
    if (timer)
        sd_event_source_disable_unref(timer->source);
    g_free(timer);
}

void timer_set(Timer *timer, Duration delay) {
    timer->due = mono_add(clock_mono(clock_system()), (Duration){ MAX(delay.usec, 0) });
    sd_event_source_set_time(timer->source, timer->due.usec);
    sd_event_source_set_enabled(timer->source, SD_EVENT_ONESHOT);
}

void timer_hasten(Timer *timer, Duration delay) {
    if (timer->due.usec == 0 || mono_add(clock_mono(clock_system()), delay).usec < timer->due.usec)
        timer_set(timer, delay);
}

void timer_cancel(Timer *timer) {
    timer->due = (MonoTime){ 0 };
    sd_event_source_set_enabled(timer->source, SD_EVENT_OFF);
}

/* Small conveniences over sd-event. Everything here belongs to the loop's thread. */
#pragma once

#include "attune/base/units.h"

#include <systemd/sd-event.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_event, sd_event_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_event_source, sd_event_source_disable_unref)

/* A loop that exits with code 0 on SIGTERM or SIGINT. Call it before starting any thread, so that all
 * of them inherit the blocked signals. SIGPIPE is ignored. */
sd_event *loop_new(GError **error);

/* A one-shot timer, accurate to a millisecond. Its callback may re-arm or free it. */
typedef struct Timer Timer;
typedef void TimerFunc(void *data);

Timer *timer_new(sd_event *loop, const char *name, TimerFunc *func, void *data);
void timer_free(Timer *timer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timer, timer_free)

/* Replaces any earlier setting. */
void timer_set(Timer *timer, Duration delay);
/* Fires after `delay` at the latest: a setting that is due sooner stays. */
void timer_hasten(Timer *timer, Duration delay);
void timer_cancel(Timer *timer);

/* A flag that one thread raises, for good, to wake others out of their waits. */
#pragma once

#include "attune/base/units.h"

typedef struct {
    int fd; /* readable once raised */
} Stop;

Stop stop_open(void);
void stop_close(Stop *stop);
void stop_raise(const Stop *stop);

/* Sleeps until the time is up or either flag is raised, and tells whether one is. `other` may be NULL. */
bool stop_wait(const Stop *stop, const Stop *other, Duration duration);

static inline bool stop_raised(const Stop *stop, const Stop *other) {
    return stop_wait(stop, other, (Duration){ 0 });
}

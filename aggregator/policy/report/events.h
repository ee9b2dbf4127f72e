/* Kubernetes Events, attached to a policy. They are advice: one that cannot be sent is logged and dropped. */
#pragma once

#include "aggregator/aggregator.h"

typedef struct {
    const char *reason;
    bool warning;
    /* It describes a state rather than a deed: it is sent once an hour for each message, and not at all if
     * the object's attune.io/suppress-warnings lists the reason. */
    bool recurring;
} EventKind;

Events *events_new(Aggregator *app);
void events_free(Events *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Events, events_free)

G_GNUC_PRINTF(4, 5)
void events_send(Events *events, const Meta *about, EventKind kind, const char *format, ...);

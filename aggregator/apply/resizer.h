/* Carries resizes out: at most one for each pod, from a live read to the new limits in the cgroup.
 * It drives machine.h; what to change is for the owner of each resize to say. */
#pragma once

#include "aggregator/aggregator.h"
#include "aggregator/apply/machine.h"
#include "aggregator/apply/record.h"

/* All but the first are planned even while another resize is under way. */
typedef enum {
    URGENCY_NONE,
    URGENCY_REVERT,
    URGENCY_RESCUE, /* planned from the caches, at once, and sent ahead of every other call */
    URGENCY_NUDGE,  /* the smallest change, made only for what the kubelet does along with it */
} Urgency;

/* What an owner may see of a resize. */
typedef struct {
    ResizeMachine machine;
    bool has_turn; /* these two as it was started */
    Urgency urgency;
    const Pod *pod;        /* the newest copy seen */
    const Node *node;      /* as just read, or NULL */
    GPtrArray *neighbours; /* of a critical pod: its node's pods as just read */
    Record *record;
    bool under_way;    /* the record's sizes are written already; only a revert may replace them */
    char *detail;      /* the API server's or the kubelet's word on what is wrong, or NULL */
    char *verdict;     /* of a revert; closing a failed one takes it out of the record */
    bool stalled;      /* the kubelet is waiting for room, or retrying */
    MonoTime deferred; /* since when it has been waiting for room, or 0 */

    /* Set by the owner's plan. */
    json_t *annotations; /* to be written with the record; or NULL */
    Amount cost[RESOURCE_COUNT];
    WallTime cycle; /* that the cost was charged to */
    int tag;
    bool unharmed;
    bool keeps_period; /* an observation that is running ends when it would have */
    WallTime signalled;
} Resize;

typedef struct {
    /* Decides from what was just read. GOT_OK: it has opened the record and added changes. GOT_NOTE: it has
     * edited the record. Otherwise GOT_NO_CHANGE. */
    Got (*plan)(Resize *resize, void *data);
    /* Asked once more just before the sizes are written. */
    bool (*still_allowed)(const Resize *resize, void *data);
    /* The resize has begun to wait, has stalled, or has reached STEP_END and is about to be freed. */
    void (*moved)(const Resize *resize, void *data);
} ResizeOwner;

typedef struct {
    const ResizeOwner *owner;
    void *data;
    Duration room_timeout; /* how long the kubelet may defer it */
    bool has_turn;         /* the owner's business */
    Urgency urgency;
} ResizeOptions;

static inline bool resize_is_waiting(const Resize *resize) {
    return resize->machine.step == STEP_AWAIT_KUBELET || resize->machine.step == STEP_AWAIT_CGROUP;
}

/* By a revert. */
static inline bool resize_can_be_taken_over(const Resize *resize) {
    if (resize->urgency >= URGENCY_RESCUE)
        return resize->machine.step == STEP_AWAIT_CGROUP;
    return resize_is_waiting(resize) && !resize->urgency && resize->record->deed != DEED_REVERT;
}

Resizer *resizer_new(Aggregator *app);
void resizer_free(Resizer *resizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resizer, resizer_free)

/* Starts a resize, or takes up the one that the pod's record leaves open. It replaces one that is running.
 * Only for a rescue may an owner's functions run from inside this call. */
void resizer_start(Resizer *resizer, const Pod *pod, const ResizeOptions *options);

/* Takes back, without waiting any longer, a resize that the kubelet has not applied. */
void resizer_give_up(Resizer *resizer, const Pod *pod);

/* The pod's running resize, or NULL. */
const Resize *resizer_find(const Resizer *resizer, const Pod *pod);

/* How long the pod should be left alone after attempts that did not succeed; zero if not at all.
 * Nothing waits after an attempt that was less urgent. */
Duration resizer_rest(const Resizer *resizer, const Pod *pod, Urgency urgency);

/* The owner with this data is not called again. Its resizes are still finished, or undone. */
void resizer_disown(Resizer *resizer, const void *data);

/* Drops every resize where it stands, and tells no owner. The next leader finds them in the pods' records. */
void resizer_forget_all(Resizer *resizer);

/* A MeasuredFunc, whose data is the Resizer. */
void resizer_look_again(const Pod *pod, void *data);

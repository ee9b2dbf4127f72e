/* Carries resizes out: at most one for each pod, from a live read to the new limits in the cgroup.
 * It drives machine.h; what to change is for the owner of each resize to say. */
#pragma once

#include "aggregator/aggregator.h"
#include "aggregator/apply/machine.h"
#include "aggregator/apply/record.h"

/* What an owner may see of a resize. */
typedef struct {
    ResizeMachine machine;
    const Pod *pod; /* the newest copy seen */
    Record *record;
    Amount cost[RESOURCE_COUNT]; /* what the owner charged for it */
    char *detail;                /* the API server's or the kubelet's word on what is wrong, or NULL */
    bool stalled;                /* the kubelet is waiting for room, or retrying */
} Resize;

typedef struct {
    /* Decides from the pod and the node as they were just read; the node is NULL if it could not be.
     * Opens the record, adds the changes and sets the cost, or returns false to change nothing. */
    bool (*plan)(Resize *resize, const Node *node, void *data);
    /* Asked once more just before the sizes are written. */
    bool (*still_allowed)(const Resize *resize, void *data);
    /* The resize has stalled, or has reached STEP_END and is about to be freed. */
    void (*moved)(const Resize *resize, void *data);
} ResizeOwner;

Resizer *resizer_new(Aggregator *app);
void resizer_free(Resizer *resizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resizer, resizer_free)

/* Starts a resize, or takes up the one that the pod's record leaves open. The pod must have none running.
 * The owner's functions run from the loop, never from inside this call. */
void resizer_start(Resizer *resizer, const Pod *pod, const ResizeOwner *owner, void *data);

/* The pod's running resize, or NULL. */
const Resize *resizer_find(const Resizer *resizer, const Pod *pod);

/* How long the pod should be left alone after attempts that did not succeed; zero if not at all. */
Duration resizer_rest(const Resizer *resizer, const Pod *pod);

/* The owner with this data is not called again. Its resizes are still finished, or undone. */
void resizer_disown(Resizer *resizer, const void *data);

/* A MeasuredFunc, whose data is the Resizer. */
void resizer_look_again(const Pod *pod, void *data);

/* How the kubelets of Kubernetes 1.33 and 1.34 answer a resize. Pure.
 *
 * A resize is first admitted, which makes the desired sizes the allocated ones, all or nothing. Then it is
 * enacted, which makes those the actual ones. Either step can be held up, and both at once. */
#pragma once

#include "sim/script.h"

typedef struct {
    const char *name;
    ContainerRole role;
    bool restart_on_resize[RESOURCE_COUNT];
    Sizes desired, allocated, actual;
    bool running;
    Amount memory_current;
} Sizing;

typedef struct {
    const Sizing *containers; /* regular ones, then init containers in their order */
    size_t count;
    PodQos qos;
    Amount overhead[RESOURCE_COUNT];

    Amount allocatable[RESOURCE_COUNT];
    Amount taken[RESOURCE_COUNT]; /* by the node's other pods */
    const Script *script;
} ResizeCase;

typedef enum {
    RESIZE_CLEAR, /* nothing holds this step up */
    RESIZE_DEFERRED,
    RESIZE_INFEASIBLE,
    RESIZE_UNDER_WAY,
    RESIZE_ERROR,
} ResizeState;

typedef struct {
    ResizeState state;
    char *message; /* the caller's to free; NULL when clear or under way */
} ResizeAnswer;

/* Clear, deferred or infeasible. */
ResizeAnswer resize_admit(const ResizeCase *resize);
/* Clear, under way or an error. `waited` is the time since it was admitted. */
ResizeAnswer resize_enact(const ResizeCase *resize, Duration waited);

/* Whether going from the actual to the allocated sizes takes a restart. */
bool resize_restarts(const Sizing *container);

/* What the pod's allocated requests take of its node. */
Amount resize_allocated(const ResizeCase *resize, Resource r);

/* One resize of one pod, as a pure state machine. Replies, watch events and timers all arrive as a Got;
 * the step that comes back is what the driver does next.
 *
 * It never retries. The intent is on the pod before the sizes are, so when a write's fate is unknown the
 * machine just stops, and the next one picks the resize up from the pod exactly as it would after a crash. */
#pragma once

#include <stdbool.h>

typedef enum {
    STEP_READ_POD,
    STEP_READ_NODE,
    STEP_READ_NEIGHBOURS,
    STEP_PLAN,        /* again, from what was just read */
    STEP_RECORD_NOTE, /* the record changes, but no size does */
    STEP_RECORD_INTENT,
    STEP_PATCH,
    STEP_AWAIT_KUBELET,
    STEP_AWAIT_CGROUP,
    STEP_UNDO, /* a size that stays pending in the spec would hold up every later one */
    STEP_RECORD_RESULT,
    STEP_END,
} Step;

typedef enum {
    GOT_OK,
    GOT_NO_ANSWER, /* a write may or may not have happened */
    GOT_CONFLICT,
    GOT_REFUSED,
    GOT_POD_GONE,
    GOT_CRITICAL, /* the node was read, but the pod needs a fresh look at its neighbours too */
    GOT_NOTE,
    GOT_UNDER_WAY,    /* the pod already has the sizes of a recorded intent */
    GOT_NO_CHANGE,    /* and no intent is recorded */
    GOT_STALE_INTENT, /* an intent is recorded that is not to be carried out, or that someone overwrote */
    GOT_INFEASIBLE,
    GOT_DEADLINE,
    GOT_OTHER_LIMITS, /* at the deadline, the agent still sees other limits in the cgroup */
} Got;

typedef enum {
    RESULT_NONE,
    RESULT_APPLIED,
    RESULT_UNCONFIRMED, /* the kubelet applied it; no agent has said so */
    RESULT_NOT_IN_CGROUP,
    RESULT_REFUSED,
    RESULT_INFEASIBLE,
    RESULT_TIMED_OUT,
    RESULT_DROPPED,
    RESULT_NOTED,
    RESULT_POD_UNREADABLE,
    RESULT_INTERRUPTED,
} Result;

typedef struct {
    Step step;
    Result result;
    bool may_hold; /* the pod has, or may have, the new sizes: what they cost stays spent */
} ResizeMachine;

Step resize_advance(ResizeMachine *machine, Got got);

/* In the pod's record and in status: "infeasible". */
const char *result_name(Result result);

static inline bool result_succeeded(Result result) {
    return result == RESULT_APPLIED || result == RESULT_UNCONFIRMED;
}

static inline bool result_keeps_sizes(Result result) {
    return result_succeeded(result) || result == RESULT_NOT_IN_CGROUP;
}

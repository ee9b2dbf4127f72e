/* A workload that a policy manages, and what each part of a pass keeps about it. */
#pragma once

#include "aggregator/policy/memo.h"
#include "aggregator/policy/pods/canary.h"
#include "aggregator/policy/warmup.h"
#include "attune/sizing/reason.h"

typedef struct Evictor Evictor;
typedef struct Guardrails Guardrails;
typedef struct Persister Persister;
typedef struct Restarter Restarter;
typedef struct Source Source;
typedef struct Tuner Tuner;
typedef struct Turnstile Turnstile;

/* Of a pod under observation. The later, the more it needs attention. */
typedef enum {
    SAFETY_NONE,
    SAFETY_OBSERVING,
    SAFETY_EVALUATING,
    SAFETY_RESTORE_PENDING,
    SAFETY_INCOMPLETE,
} SafetyState;

struct Target {
    PolicyRun *run;
    const Workload *workload;
    Source *source; /* NULL while usage comes from the agents */

    /* As of the latest pass. */
    GPtrArray *pods;
    GPtrArray *records; /* one for each pod; only to be read */
    GArray *advice;     /* of Advice, one for each managed container */
    Reason blocked_by;  /* another autoscaler, or 0 */
    Reason request_held_by[RESOURCE_COUNT];
    bool scaled_on[RESOURCE_COUNT]; /* by an HPA, retuned or not */
    const Pod *pacesetter;          /* the last to take an ordinary resize, if it has those sizes; or NULL */
    struct {
        const Pod *pod;
        const Record *record;
    } restarted;        /* the last that a resize was allowed to restart; or NULLs */
    SafetyState safety; /* the worst among its pods */
    bool whole_cpus;    /* a node has refused to change a pod's CPU at all; it outlasts that pod */
    bool cooling;
    bool resized;   /* some pod has a size of ours */
    bool mid_round; /* some pod is being resized, or will be once its turn or its budget comes */
    bool waiting;   /* some pod has a change ahead of it that only time holds back, such as a cooldown */
    int64_t reached_generation; /* the policy's latest under which, at some look, none had */
    int resizing;

    char *error; /* the latest failure of something that we do for it */
    MonoTime error_expires;
    Memo memo;
    MemoWriter memo_writer;
    Canary canary;
    Warmup warmup;
    GHashTable *baselines;                 /* of throttling, by container id; or NULL */
    GHashTable *no_room, *no_room_earlier; /* by pod uid: since when; or NULL */
    Evictor *evictor;                      /* these five are made on first use */
    Guardrails *guardrails;
    Persister *persister;
    Restarter *restarter;
    Tuner *tuner;
    Turnstile *turnstile; /* NULL without updateStrategy.check */
};

Target *target_new(PolicyRun *run);
void target_free(Target *target);

/* Reads the workload's pods, their records and their advice afresh. */
void target_refresh(Target *target, const Workload *workload);

/* Whether any container that is managed has the Adaptive estimator, for either resource. */
bool target_is_adaptive(const Target *target);

/* Why none of its sizes may be lowered, or 0. */
Reason target_no_decrease(const Target *target);

/* For status: "cannot DEED KIND NAMESPACE/NAME: CAUSE". NULL clears an error of the same deed; and so does
 * time, since a write that is no longer needed never succeeds. */
void target_set_error(Target *target, const char *deed, const GError *error);

/* Before each look at all of its pods. */
void target_begin_look(Target *target);

/* Since when every look has asked this about the pod. */
WallTime target_no_room_since(Target *target, const Pod *pod);

static inline const char *target_name(const Target *target) {
    return target->workload->meta.name;
}

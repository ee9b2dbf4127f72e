/* What to do about one pod now. The same answer is asked for twice: of the cached pod, to choose whom to
 * resize, and of the pod as read live, to write it. */
#pragma once

#include "aggregator/apply/record.h"
#include "aggregator/policy/run.h"

typedef struct {
    Plan *plan;         /* for the pod's containers, in their order */
    Reason hold;        /* why a plan that changes something must wait, or 0 */
    const char *detail; /* static, or borrowed from the pod; or NULL */
    Duration wait;      /* until the hold ends by itself, or 0 */
} Decision;

void decision_clear(Decision *decision);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Decision, decision_clear)

/* `node` is NULL if it cannot be read. Nothing is spent. */
Decision decide(Target *target, const Pod *pod, const Record *record, const Node *node);

static inline bool decision_acts(const Decision *decision) {
    return decision->plan->changes && !decision->hold;
}

/* What stops every resize of the workload, whatever its pods are like; or 0. */
Reason workload_hold(const Target *target);

/* The time until the cooldown after `since` ends; zero or less if it has. */
Duration cooldown_left(const Target *target, WallTime since);

/* Why no agent sees the container now, or 0. */
Reason unmeasured_reason(const PolicyRun *run, const Pod *pod, const Container *container);

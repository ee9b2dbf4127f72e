#include "aggregator/apply/machine.h"

#include <glib.h>

const char *result_name(Result result) {
    static const char *const names[] = {
        [RESULT_NONE] = "none",
        [RESULT_APPLIED] = "applied",
        [RESULT_UNCONFIRMED] = "unconfirmed",
        [RESULT_NOT_IN_CGROUP] = "not_in_cgroup",
        [RESULT_REFUSED] = "refused",
        [RESULT_INFEASIBLE] = "infeasible",
        [RESULT_TIMED_OUT] = "timed_out",
        [RESULT_DROPPED] = "dropped",
        [RESULT_NOTED] = "noted",
        [RESULT_POD_UNREADABLE] = "pod_unreadable",
        [RESULT_INTERRUPTED] = "interrupted",
    };

    return names[result];
}

static Step with_result(ResizeMachine *machine, Result result, Step step) {
    machine->result = result;
    return step;
}

static Step stop(ResizeMachine *machine, Got got) {
    return with_result(machine, got == GOT_POD_GONE ? RESULT_NONE : RESULT_INTERRUPTED, STEP_END);
}

static Step after_patch(ResizeMachine *machine, Got got) {
    machine->may_hold = got == GOT_OK || got == GOT_NO_ANSWER;
    if (got == GOT_REFUSED)
        return with_result(machine, RESULT_REFUSED, STEP_RECORD_RESULT);
    if (got == GOT_INFEASIBLE)
        return with_result(machine, RESULT_INFEASIBLE, STEP_RECORD_RESULT);
    return got == GOT_OK ? STEP_AWAIT_KUBELET : stop(machine, got);
}

static Step next_step(ResizeMachine *machine, Got got) {
    if (got == GOT_POD_GONE)
        return stop(machine, got);
    if (got == GOT_STALE_INTENT)
        return with_result(machine, RESULT_DROPPED, STEP_RECORD_RESULT);
    if (got == GOT_UNDER_WAY)
        return STEP_AWAIT_KUBELET;

    switch (machine->step) {
    case STEP_READ_POD:
        return got == GOT_OK ? STEP_READ_NODE : with_result(machine, RESULT_POD_UNREADABLE, STEP_END);
    case STEP_READ_NODE: /* without the node, the plan may still shrink the pod */
        return got == GOT_CRITICAL ? STEP_READ_NEIGHBOURS : STEP_PLAN;
    case STEP_READ_NEIGHBOURS:
        return STEP_PLAN;
    case STEP_RECORD_NOTE:
        return got == GOT_OK ? with_result(machine, RESULT_NOTED, STEP_END) : stop(machine, got);
    case STEP_PLAN:
        if (got == GOT_NOTE)
            return STEP_RECORD_NOTE;
        return got == GOT_OK ? STEP_RECORD_INTENT : STEP_END;
    case STEP_RECORD_INTENT:
        if (got == GOT_REFUSED)
            return with_result(machine, RESULT_REFUSED, STEP_END);
        return got == GOT_OK ? STEP_PATCH : stop(machine, got);
    case STEP_PATCH:
        return after_patch(machine, got);
    case STEP_AWAIT_KUBELET:
        if (got == GOT_OK)
            return STEP_AWAIT_CGROUP;
        return with_result(machine, got == GOT_INFEASIBLE ? RESULT_INFEASIBLE : RESULT_TIMED_OUT, STEP_UNDO);
    case STEP_AWAIT_CGROUP:
        if (got == GOT_OTHER_LIMITS)
            return with_result(machine, RESULT_NOT_IN_CGROUP, STEP_RECORD_RESULT);
        return with_result(machine, got == GOT_OK ? RESULT_APPLIED : RESULT_UNCONFIRMED, STEP_RECORD_RESULT);
    case STEP_UNDO:
        machine->may_hold = got != GOT_OK;
        return got == GOT_OK || got == GOT_REFUSED ? STEP_RECORD_RESULT : stop(machine, got);
    case STEP_RECORD_RESULT:
        return got == GOT_OK ? STEP_END : stop(machine, got);
    case STEP_END:
        break;
    }
    g_assert_not_reached();
}

Step resize_advance(ResizeMachine *machine, Got got) {
    return machine->step = next_step(machine, got);
}

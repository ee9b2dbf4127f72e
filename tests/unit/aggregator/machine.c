#include "tests/unit/harness.h"

#include "aggregator/apply/machine.h"

typedef struct {
    Got got;
    Step next;
} Move;

/* The moves up to and including the one that leads to that step. */
#define TO_PLAN                                                                                              \
    { GOT_OK, STEP_READ_NODE }, {                                                                            \
        GOT_OK, STEP_PLAN                                                                                    \
    }
#define TO_PATCH                                                                                             \
    TO_PLAN, { GOT_OK, STEP_RECORD_INTENT }, {                                                               \
        GOT_OK, STEP_PATCH                                                                                   \
    }
#define TO_KUBELET                                                                                           \
    TO_PATCH, {                                                                                              \
        GOT_OK, STEP_AWAIT_KUBELET                                                                           \
    }
#define TO_CGROUP                                                                                            \
    TO_KUBELET, {                                                                                            \
        GOT_OK, STEP_AWAIT_CGROUP                                                                            \
    }
#define RECORDED(got)                                                                                        \
    { got, STEP_RECORD_RESULT }, {                                                                           \
        GOT_OK, STEP_END                                                                                     \
    }

typedef struct {
    const char *name;
    Move moves[10];
    Result result;
    bool may_hold;
} Case;

static const Case cases[] = {
    { "it ends when the agent has seen the limits", { TO_CGROUP, RECORDED(GOT_OK) }, RESULT_APPLIED, true },
    { "a silent agent leaves it unconfirmed",
      { TO_CGROUP, RECORDED(GOT_DEADLINE) },
      RESULT_UNCONFIRMED,
      true },
    { "other limits in the cgroup are a failure",
      { TO_CGROUP, RECORDED(GOT_OTHER_LIMITS) },
      RESULT_NOT_IN_CGROUP,
      true },
    { "an infeasible size is put back",
      { TO_KUBELET, { GOT_INFEASIBLE, STEP_UNDO }, RECORDED(GOT_OK) },
      RESULT_INFEASIBLE },
    { "so is one that waits too long",
      { TO_KUBELET, { GOT_DEADLINE, STEP_UNDO }, RECORDED(GOT_OK) },
      RESULT_TIMED_OUT },
    { "an early refusal for capacity needs no undoing",
      { TO_PATCH, RECORDED(GOT_INFEASIBLE) },
      RESULT_INFEASIBLE },
    { "a refused patch is recorded", { TO_PATCH, RECORDED(GOT_REFUSED) }, RESULT_REFUSED },
    { "a lost reply stays paid for", { TO_PATCH, { GOT_NO_ANSWER, STEP_END } }, RESULT_INTERRUPTED, true },
    { "a conflict is not paid for", { TO_PATCH, { GOT_CONFLICT, STEP_END } }, RESULT_INTERRUPTED },
    { "no patch follows an intent that may not have landed",
      { TO_PLAN, { GOT_OK, STEP_RECORD_INTENT }, { GOT_NO_ANSWER, STEP_END } },
      RESULT_INTERRUPTED },
    { "a refused intent is a refusal, not a race",
      { TO_PLAN, { GOT_OK, STEP_RECORD_INTENT }, { GOT_REFUSED, STEP_END } },
      RESULT_REFUSED },
    { "an unreadable pod stops everything", { { GOT_NO_ANSWER, STEP_END } }, RESULT_POD_UNREADABLE },
    { "an unreadable node is left to the plan",
      { { GOT_OK, STEP_READ_NODE }, { GOT_NO_ANSWER, STEP_PLAN }, { GOT_NO_CHANGE, STEP_END } },
      RESULT_NONE },
    { "a predecessor's resize is seen through",
      { { GOT_UNDER_WAY, STEP_AWAIT_KUBELET }, { GOT_OK, STEP_AWAIT_CGROUP }, RECORDED(GOT_OK) },
      RESULT_APPLIED },
    { "a predecessor's intent that no longer fits is closed",
      { TO_PLAN, RECORDED(GOT_STALE_INTENT) },
      RESULT_DROPPED },
    { "a critical pod's neighbours are read too",
      { { GOT_OK, STEP_READ_NODE },
        { GOT_CRITICAL, STEP_READ_NEIGHBOURS },
        { GOT_OK, STEP_PLAN },
        { GOT_NO_CHANGE, STEP_END } },
      RESULT_NONE },
    { "a note changes no size",
      { TO_PLAN, { GOT_NOTE, STEP_RECORD_NOTE }, { GOT_OK, STEP_END } },
      RESULT_NOTED },
    { "a vanished pod ends it quietly", { TO_KUBELET, { GOT_POD_GONE, STEP_END } }, RESULT_NONE, true },
};

static void check(void **state) {
    const Case *c = *state;
    ResizeMachine machine = { STEP_READ_POD };

    for (const Move *move = c->moves; machine.step != STEP_END; move++)
        assert_int_equal(resize_advance(&machine, move->got), move->next);
    assert_string_equal(result_name(machine.result), result_name(c->result));
    assert_int_equal(machine.may_hold, c->may_hold);
}

int main(void) {
    return RUN_ROWS(cases, check);
}

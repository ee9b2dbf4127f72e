#include "tests/unit/harness.h"

#include "aggregator/apply/rests.h"

typedef struct {
    const char *name;
    Result results[3]; /* one attempt after another */
    Urgency urgency;
    Duration most; /* jitter leaves between half and all of it */
    Deed deed;
    Urgency asked;
} Case;

static const Case cases[] = {
    { "a success earns no rest", { RESULT_APPLIED } },
    { "a race is soon tried again", { RESULT_INTERRUPTED }, .most = MILLISECONDS(250) },
    { "a rescue's race sooner still", { RESULT_INTERRUPTED }, URGENCY_RESCUE, MILLISECONDS(10) },
    { "a refusal is not", { RESULT_REFUSED }, .most = MINUTES(1) },
    { "each refusal doubles it", { RESULT_REFUSED, RESULT_REFUSED, RESULT_REFUSED }, .most = MINUTES(4) },
    { "a success starts over", { RESULT_REFUSED, RESULT_APPLIED, RESULT_REFUSED }, .most = MINUTES(1) },
    { "a note clears it", { RESULT_REFUSED, RESULT_NOTED } },
    { "a first time-out is a race", { RESULT_TIMED_OUT }, .most = MILLISECONDS(250) },
    { "a second is a refusal", { RESULT_TIMED_OUT, RESULT_TIMED_OUT }, .most = MINUTES(1) },
    { "so is a rescue's first", { RESULT_TIMED_OUT }, URGENCY_RESCUE, MINUTES(1) },
    { "an infeasible size is planned anew", { RESULT_INFEASIBLE }, .most = MILLISECONDS(250) },
    { "an infeasible revert would be the same",
      { RESULT_INFEASIBLE },
      URGENCY_REVERT,
      MINUTES(1),
      DEED_REVERT },
    { "what is more urgent does not wait", { RESULT_REFUSED }, .asked = URGENCY_REVERT },
};

static void check(void **state) {
    const Case *c = *state;
    const Pod pod = { .meta.uid = "failing" }, other = { .meta.uid = "other" };
    const MonoTime now = { USEC_PER_HOUR };
    g_autoptr(Rests) rests = rests_new();
    Resize resize = { .urgency = c->urgency, .pod = &pod, .record = &(Record){ .deed = c->deed } };

    for (size_t i = 0; i < G_N_ELEMENTS(c->results) && c->results[i]; i++) {
        resize.machine.result = c->results[i];
        rests_note(rests, &resize, now);
    }
    assert_in_range(rests_left(rests, &pod, c->asked, now).usec, c->most.usec / 2, c->most.usec);
    assert_int_equal(rests_left(rests, &pod, c->asked, mono_add(now, c->most)).usec, 0);
    assert_int_equal(rests_left(rests, &other, c->asked, now).usec, 0);

    rests_forget(rests, &pod);
    assert_false(rests_has_failed(rests, &pod));
}

int main(void) {
    return RUN_ROWS(cases, check);
}

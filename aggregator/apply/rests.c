#include "aggregator/apply/rests.h"

#include "attune/base/backoff.h"

/* A race is worth another try at once; a refusal will most likely be repeated. */
typedef struct {
    Backoff after_race, after_urgent_race, after_refusal;
    MonoTime until;
    Urgency urgency; /* these two of the last attempt */
    bool timed_out;
} Rest;

struct Rests {
    GHashTable *by_uid;
};

Rests *rests_new(void) {
    Rests *rests = g_new(Rests, 1);

    rests->by_uid = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return rests;
}

void rests_free(Rests *rests) {
    if (!rests)
        return;
    g_hash_table_unref(rests->by_uid);
    g_free(rests);
}

static Rest *rest_of(Rests *rests, const Pod *pod) {
    Rest *rest = g_hash_table_lookup(rests->by_uid, pod->meta.uid);

    if (rest)
        return rest;
    rest = g_new(Rest, 1);
    *rest = (Rest){
        .after_race = { MILLISECONDS(250), SECONDS(15) },
        .after_urgent_race = { MILLISECONDS(10), SECONDS(2) },
        .after_refusal = { MINUTES(1), HOURS(1) },
    };
    g_hash_table_insert(rests->by_uid, g_strdup(pod->meta.uid), rest);
    return rest;
}

/* After a first time-out, or an ordinary size that is infeasible, the next plan will be a different one. */
static bool was_refused(const Resize *resize, const Rest *rest) {
    Result result = resize->machine.result;

    return result == RESULT_REFUSED || result == RESULT_NOT_IN_CGROUP ||
           (result == RESULT_TIMED_OUT && (rest->timed_out || resize->urgency == URGENCY_RESCUE)) ||
           (result == RESULT_INFEASIBLE && resize->record->deed != DEED_RESIZE && resize->urgency);
}

void rests_note(Rests *rests, const Resize *resize, MonoTime now) {
    Result result = resize->machine.result;

    if (result_succeeded(result) || result == RESULT_NOTED) {
        rests_forget(rests, resize->pod);
        return;
    }

    Rest *rest = rest_of(rests, resize->pod);
    Backoff *after_race = resize->urgency == URGENCY_RESCUE ? &rest->after_urgent_race : &rest->after_race;

    rest->until = mono_add(now, backoff_next(was_refused(resize, rest) ? &rest->after_refusal : after_race));
    rest->timed_out = result == RESULT_TIMED_OUT;
    rest->urgency = resize->urgency;
}

Duration rests_left(const Rests *rests, const Pod *pod, Urgency urgency, MonoTime now) {
    const Rest *rest = g_hash_table_lookup(rests->by_uid, pod->meta.uid);

    if (!rest || rest->urgency < urgency)
        return (Duration){ 0 };
    return (Duration){ MAX(mono_between(now, rest->until).usec, 0) };
}

bool rests_has_failed(const Rests *rests, const Pod *pod) {
    return g_hash_table_contains(rests->by_uid, pod->meta.uid);
}

void rests_forget(Rests *rests, const Pod *pod) {
    g_hash_table_remove(rests->by_uid, pod->meta.uid);
}

void rests_forget_all(Rests *rests) {
    g_hash_table_remove_all(rests->by_uid);
}

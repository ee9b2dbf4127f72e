#include "aggregator/policy/target.h"

#include "aggregator/apply/progress.h"
#include "aggregator/apply/resizer.h"
#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/guardrails.h"
#include "aggregator/policy/pods/turnstile.h"
#include "aggregator/policy/report/gauges.h"
#include "aggregator/policy/report/outcome.h"
#include "aggregator/policy/workload/autoscalers.h"
#include "aggregator/policy/workload/evict.h"
#include "aggregator/policy/workload/persist.h"
#include "aggregator/policy/workload/restart.h"
#include "aggregator/prometheus/backfill.h"
#include "aggregator/prometheus/source.h"
#include "aggregator/rescue/permits.h"

Target *target_new(PolicyRun *run) {
    Target *target = g_new(Target, 1);

    *target = (Target){ run, .memo_writer.backoff = { SECONDS(1), MINUTES(1) } };
    return target;
}

static void forget_pods(Target *target) {
    g_clear_pointer(&target->pods, g_ptr_array_unref);
    g_clear_pointer(&target->records, g_ptr_array_unref);
    kube_object_unref(g_steal_pointer(&target->workload));
}

void target_free(Target *target) {
    resizer_disown(target->run->app->resizer, target);
    permits_publish(target->run->app->permits, target, NULL, 0);
    backfill_forget(target->run->app->backfill, target);
    source_free(target->source);
    evictor_free(target->evictor);
    persister_free(target->persister);
    restarter_free(target->restarter);
    tuner_free(target->tuner);
    turnstile_free(target->turnstile);
    guardrails_free(target->guardrails);
    gauges_forget_advice(target);
    memo_forget(target);
    g_clear_pointer(&target->baselines, g_hash_table_unref);
    g_clear_pointer(&target->no_room, g_hash_table_unref);
    g_clear_pointer(&target->no_room_earlier, g_hash_table_unref);
    g_array_unref(target->advice);
    forget_pods(target);
    warmup_clear(&target->warmup);
    g_free(target->error);
    g_free(target);
}

static void find_latest(Target *target) {
    WallTime resized = { 0 };
    WallTime restarted = { 0 };

    target->pacesetter = target->restarted.pod = NULL;
    target->restarted.record = NULL;
    for (size_t i = 0; i < target->pods->len; i++) {
        const Pod *pod = target->pods->pdata[i];
        const Record *record = target->records->pdata[i];

        if (record->applied.usec > resized.usec && record->deed == DEED_RESIZE && !pod->meta.deleting &&
            record_may_hold(record)) {
            resized = record->applied;
            target->pacesetter = pod;
        }
        if (record->restarted.usec > restarted.usec) {
            restarted = record->restarted;
            target->restarted.pod = pod;
            target->restarted.record = record;
        }
    }
}

/* Pods that were never resized share one record. */
static Record *blank_record(void) {
    static Record *blank;

    if (!blank)
        blank = record_parse(NULL);
    return blank;
}

static void release_record(void *record) {
    if (record != blank_record())
        record_free(record);
}

static void read_records(Target *target) {
    target->records = g_ptr_array_new_full(target->pods->len, release_record);
    for (size_t i = 0; i < target->pods->len; i++) {
        const Pod *pod = target->pods->pdata[i];
        Record *record =
            labels_get(&pod->meta.annotations, RECORD_ANNOTATION) ? record_of(pod) : blank_record();

        target->whole_cpus |= record->refused[RESOURCE_CPU] == REFUSED_ANY;
        g_ptr_array_add(target->records, record);
    }
}

void target_refresh(Target *target, const Workload *workload) {
    PolicyRun *run = target->run;
    g_autoptr(GArray) earlier = target->advice;

    forget_pods(target);
    target->workload = kube_object_ref(workload);
    target->pods = cluster_pods_of(run->app->cluster, &workload->meta);
    read_records(target);
    find_latest(target);
    source_choose(target);
    target->advice =
        advise_from(source_origin(target->source), run->app, run->policy, workload, target->pods);
    source_advance(target);
    backfill_consider(run->app->backfill, target);
    if (!earlier || run->app->following)
        warmup_begin(target);
    warmup_advance(target);
    memo_read(target);
    if (run->app->following)
        return;
    gauges_show_advice(target, earlier);
    if (target->warmup.inherited)
        holds_add(run->holds, (Hold){ REASON_WARMING_UP, target_name(target) });
    if (!earlier)
        outcome_recall(target);
}

bool target_is_adaptive(const Target *target) {
    for (size_t i = 0; i < target->advice->len; i++)
        if (advice_is_adaptive(advice_at(target->advice, i)))
            return true;
    return false;
}

Reason target_no_decrease(const Target *target) {
    if (guards_stop_decreases(target->run->app->guards))
        return REASON_BREAKER;
    return target->warmup.inherited ? REASON_WARMING_UP : 0;
}

void target_set_error(Target *target, const char *deed, const GError *error) {
    const Meta *workload = &target->workload->meta;
    g_autofree char *text = g_strdup_printf("cannot %s %s %s/%s: %s", deed, workload->kind->name,
                                            workload->namespace, workload->name, error ? error->message : "");

    if (error || (target->error && g_str_has_prefix(target->error, text)))
        g_clear_pointer(&target->error, g_free);
    if (!error)
        return;
    target->error = g_utf8_make_valid(text, -1);
    target->error_expires = mono_add(clock_mono(target->run->app->clock), MINUTES(10));
}

/* Of a large workload some pod may always be under observation, while containers come and go. */
static void prune_baselines(Target *target) {
    g_autoptr(GHashTable) older = g_steal_pointer(&target->baselines);

    if (!older || target->safety == SAFETY_NONE)
        return;
    target->baselines = g_hash_table_new_similar(older);
    for (size_t i = 0; i < target->pods->len; i++) {
        const Pod *pod = target->pods->pdata[i];
        void *id = NULL, *baseline = NULL;

        for (const Container *c = pod->containers; c < pod->containers + pod->container_count; c++)
            if (c->id && g_hash_table_steal_extended(older, c->id, &id, &baseline))
                g_hash_table_insert(target->baselines, id, baseline);
    }
}

void target_begin_look(Target *target) {
    g_clear_pointer(&target->no_room_earlier, g_hash_table_unref);
    target->no_room_earlier = g_steal_pointer(&target->no_room);
    prune_baselines(target);
    target->safety = SAFETY_NONE;
    guardrails_begin_look(target->guardrails);
    if (clock_mono(target->run->app->clock).usec >= target->error_expires.usec)
        g_clear_pointer(&target->error, g_free);
}

WallTime target_no_room_since(Target *target, const Pod *pod) {
    if (!target->no_room)
        target->no_room = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    const WallTime *known = g_hash_table_lookup(target->no_room, pod->meta.uid);
    if (known)
        return *known;
    if (target->no_room_earlier)
        known = g_hash_table_lookup(target->no_room_earlier, pod->meta.uid);

    WallTime since = known ? *known : clock_wall(target->run->app->clock);
    g_hash_table_insert(target->no_room, g_strdup(pod->meta.uid), g_memdup2(&since, sizeof since));
    return since;
}

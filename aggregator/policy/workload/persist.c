#include "aggregator/policy/workload/persist.h"

#include "aggregator/apply/tracking.h"
#include "aggregator/cluster/facts.h"
#include "aggregator/guard/guards.h"
#include "aggregator/policy/pods/decide.h"
#include "aggregator/policy/report/events.h"
#include "aggregator/policy/workload/errand.h"
#include "aggregator/policy/workload/evict.h"
#include "aggregator/policy/workload/template.h"
#include "aggregator/rollout/object.h"

/* An older eviction says nothing about today's recommendation. */
#define EVICTION_RELEVANT_FOR HOURS(1)
/* Whoever put the template back would do so again, with a rollout each way. */
#define REST_AFTER_OVERWRITE HOURS(24)

struct Persister {
    Errand errand;
    bool restoring;
    bool failing;       /* the history says so already */
    int64_t generation; /* of the workload after our latest write */
};

static bool persists(const Target *target, PersistTrigger when) {
    const Policy *policy = target->run->policy;
    const KubeKind *kind = target->workload->meta.kind;

    return policy->persistence.enabled && policy->persistence.when == when && policy->mode != MODE_OBSERVE &&
           (kind == &kube_deployments || kind == &kube_stateful_sets);
}

/* What is due */

static bool is_after_last_word(const Target *target, const Workload *workload, WallTime time) {
    return time.usec > target->memo.reverted.usec && time.usec > template_persisted_at(workload).usec;
}

static bool eviction_is_due(const Target *target, const Workload *workload) {
    WallTime evicted = target->memo.evicted;

    return is_after_last_word(target, workload, evicted) &&
           wall_between(evicted, clock_wall(target->run->app->clock)).usec < EVICTION_RELEVANT_FOR.usec;
}

bool persist_follows_eviction(const Target *target) {
    return persists(target, PERSIST_AFTER_RESIZE) && eviction_is_due(target, target->workload);
}

/* The pod whose resize succeeded last, if the template has not heard of that; else NULL. */
static const Pod *newly_resized(const Target *target, const Workload *workload, const Record **ret_record) {
    const Pod *newest = NULL;

    for (size_t i = 0; i < target->pods->len; i++) {
        const Pod *pod = target->pods->pdata[i];
        const Record *record = target->records->pdata[i];
        bool stayed = record->deed == DEED_UNBOOST || record->applied.usec >= record->started.usec;

        if (!stayed || pod->meta.deleting || pod_is_boosted(pod) ||
            g_strcmp0(record->policy, run_name(target->run)) != 0 ||
            record->started.usec <= target->memo.reverted.usec ||
            (newest && record->applied.usec < (*ret_record)->applied.usec))
            continue;
        newest = pod;
        *ret_record = record;
    }
    return newest && is_after_last_word(target, workload, (*ret_record)->applied) ? newest : NULL;
}

static bool is_reverting(const Target *target) {
    for (size_t i = 0; i < target->records->len; i++)
        if (record_verdict(target->records->pdata[i]))
            return true;
    return false;
}

/* Why the template must wait, or 0. */
static Reason template_hold(const Target *target, const Workload *workload) {
    PolicyRun *run = target->run;
    Duration backoff = { run->policy->cooldown.usec * memo_backoff(&target->memo) };
    Reason guard = guards_hold(run->app->guards, run_namespace(run));

    if (guard || target->blocked_by)
        return MAX(guard, target->blocked_by);
    if (is_rolling_out(workload) || rollout_is_pacing(workload))
        return REASON_ROLLOUT;
    if (!canary_all_promoted(run))
        return REASON_CANARY;
    if (is_reverting(target))
        return REASON_REVERTING;
    if (still_before(run, wall_add(target->memo.reverted, backoff)))
        return REASON_COOLDOWN;
    if (template_was_overwritten(workload) &&
        still_before(run, wall_add(run_believe(run, template_persisted_at(workload)), REST_AFTER_OVERWRITE)))
        return REASON_TEMPLATE_OVERWRITTEN;
    /* A rollout would give the size to the pods that have yet to pass their gates. */
    if (run->policy->check && (target->mid_round || target->waiting))
        return REASON_CHECK;
    /* A rollout would cut the round short. */
    return target->resizing > 0 ? REASON_RESIZE_IN_PROGRESS : 0;
}

/* The sizes to write */

/* `model` is the pod whose sizes are to be kept, or NULL for the recommendation. */
static PlanContainer container_input(const Target *target, const TemplateContainer *container,
                                     const Pod *model, const Record *record) {
    const Advice *advice = advice_find(target->advice, container->name);
    const Container *resized = model ? pod_container(model, container->name) : NULL;
    PlanContainer input = { .name = container->name,
                            .live = template_effective(container->sizes),
                            .sidecar = container->sidecar };

    if (!advice || (model && (!resized || !record_container(record, container->name))))
        return input;
    input.memory_usage = advice->memory_usage;
    FOR_EACH_RESOURCE (r) {
        /* Under Adaptive, a pod's size is only that of the hour. */
        bool as_pod = resized && !advice->of[r].is_adaptive;
        Amount request =
            (as_pod ? record_ordinary_sizes(record, resized) : advice->recommended).of[r].request;
        Amount pods_limit = advice->current.of[r].limit;

        request = MAX(request, advice->of[r].least.size.request);
        /* A limit that only the pods have is given to them at admission, and the request must fit it. */
        if (pods_limit && !input.live.of[r].limit)
            request = MIN(request, pods_limit);

        bool stopped =
            container->zero_limit[r] || (request < input.live.of[r].request && target_no_decrease(target));
        if (advice->of[r].fresh && request && !stopped && !target->request_held_by[r])
            input.goal[r] = (Goal){
                true, true, request, input.live.of[r], advice->of[r].least, advice->of[r].steady_limit
            };
    }
    return input;
}

static Sizes *plan_template(const Target *target, const Workload *workload, const Pod *model,
                            const Record *record) {
    const PolicyRun *run = target->run;
    const Pod *sample = target->pods->len ? target->pods->pdata[0] : &(Pod){ 0 };
    g_autofree PlanContainer *containers =
        g_new(PlanContainer, workload->container_count + sample->container_count);
    PlanInput input = {
        .policy = run->policy,
        .containers = containers,
        .namespace = namespace_facts(run->app->cluster, run_namespace(run), PURPOSE_NEW_POD),
        .node.allocatable = { cluster_largest_node(run->app->cluster, RESOURCE_CPU),
                              cluster_largest_node(run->app->cluster, RESOURCE_MEMORY) },
        .allowance = { INT64_MAX, INT64_MAX },
        .purpose = PURPOSE_NEW_POD,
        .pod_level = sample->pod_resources,
    };

    for (size_t i = 0; i < workload->container_count; i++)
        containers[input.count++] = container_input(target, &workload->containers[i], model, record);
    /* They count towards the QoS class, and only a pod tells of them. Last, they count on top of
     * every sidecar, which errs on the safe side. */
    for (const Container *c = sample->containers; c && c < sample->containers + sample->container_count; c++)
        if (c->role == CONTAINER_INIT)
            containers[input.count++] = (PlanContainer){ c->name, .runs_once = true, .live = c->spec };

    g_autofree Plan *plan = plan_pod(&input);
    Sizes *wanted = g_new(Sizes, workload->container_count);
    for (size_t i = 0; i < workload->container_count; i++)
        wanted[i] = plan->containers[i].step;
    return wanted;
}

/* Both give the sizes of every container, or NULL if there is nothing to write. */
static Sizes *sizes_to_persist(const Target *target, const Workload *workload) {
    bool after_resize = persists(target, PERSIST_AFTER_RESIZE);
    const Record *record = NULL;
    const Pod *model = after_resize ? newly_resized(target, workload, &record) : NULL;
    bool replaced = after_resize && eviction_is_due(target, workload) && evict_replacement(target);

    if (!(model || replaced || persists(target, PERSIST_ON_RECOMMENDATION)) || workload->meta.deleting ||
        advice_shortfall(target->advice))
        return NULL;
    if (model && replaced && record->applied.usec < target->memo.evicted.usec)
        model = NULL;

    g_autofree Sizes *wanted = plan_template(target, workload, model, record);
    /* Steady sizes owe nothing to a resize, so a resize is no reason to write each small move of theirs. */
    bool worth_it = model && !target_is_adaptive(target)
                        ? template_differs(workload, wanted)
                        : template_differs_much(workload, wanted, target->run->policy);
    return worth_it ? g_steal_pointer(&wanted) : NULL;
}

static Sizes *sizes_to_restore(const Target *target, const Workload *workload) {
    g_autofree Sizes *wanted = g_new(Sizes, workload->container_count);

    for (size_t i = 0; i < workload->container_count; i++) {
        const TemplateContainer *container = &workload->containers[i];

        wanted[i] = container->sizes;
        for (size_t p = 0; p < target->records->len; p++) {
            const RecordedContainer *recorded = record_container(target->records->pdata[p], container->name);

            if (recorded && recorded->reverted)
                wanted[i] = template_restored(workload, container, recorded);
        }
    }
    return !guards_forbid(target->run->app->guards) && template_differs(workload, wanted)
               ? g_steal_pointer(&wanted)
               : NULL;
}

/* The write */

static void add_row(const Target *target, const char *result) {
    bool restoring = target->persister->restoring;
    const Policy *policy = target->run->policy;
    const char *trigger = policy && policy->persistence.when == PERSIST_ON_RECOMMENDATION
                              ? "OnRecommendation"
                              : "AfterSuccessfulResize";

    /* A restore belongs to the revert, which has its rows. */
    if (!restoring)
        status_add_history(target->run->status,
                           &(HistoryRow){ target_name(target), "*", "template", "workload-template",
                                          "recommended", "TemplatePersistence", result, trigger });
}

static void tell(Target *target, const GError *error) {
    Persister *persister = target->persister;
    const PolicyRun *run = target->run;
    const char *kind = target->workload->meta.kind->name;

    metrics_add(run->app->metrics, METRIC_TEMPLATE_PATCHES,
                LABELS(run_namespace(run), target_name(target), error ? "failed" : "success"), 1);
    if (!error || !persister->failing)
        add_row(target, error ? "Failed" : "TemplatePatched");
    persister->failing = error != NULL;
    if (error)
        events_send(run->app->events, &run->object->meta,
                    (EventKind){ "TemplatePatchFailed", .warning = true, .recurring = true },
                    "%s %s: cannot %s its template: %s", kind, target_name(target),
                    persister->restoring ? "restore" : "write", error->message);
    else
        events_send(run->app->events, &run->object->meta, (EventKind){ "TemplatePatched" },
                    "%s %s: its template has %s", kind, target_name(target),
                    persister->restoring ? "its earlier sizes again" : "new sizes");
}

static void on_written(json_t *reply, const GError *error, void *data) {
    Target *target = data;

    if (reply)
        target->persister->generation = json_int_at(reply, "metadata.generation", 0);
    if (reply || is_setback(error))
        tell(target, error);
    errand_end(&target->persister->errand, error);
}

static void on_read(json_t *reply, const GError *error, void *data) {
    Target *target = data;
    Persister *persister = target->persister;
    const Meta *meta = &target->workload->meta;

    if (error) {
        on_written(NULL, error, target);
        return;
    }

    g_autoptr(Workload) live = kube_object_parse(meta->kind, reply, NULL);
    g_autofree Sizes *wanted = NULL;
    bool usable = live && target->run->may_act && g_str_equal(live->meta.uid, meta->uid);
    if (usable && persister->restoring)
        wanted = sizes_to_restore(target, live);
    else if (usable && !template_hold(target, live))
        wanted = sizes_to_persist(target, live);
    if (!wanted) {
        errand_end(&persister->errand, NULL);
        return;
    }

    WallTime at = persister->restoring ? (WallTime){ 0 } : clock_wall(target->run->app->clock);
    json_auto_t *patch = template_patch(live, wanted, at);
    g_autofree char *path = kube_path(meta->kind, meta->namespace, meta->name, NULL);
    errand_send(&persister->errand, &(KubeRequest){ KUBE_PATCH, path, patch, KUBE_PATCH_STRATEGIC },
                on_written, target);
}

static void start(Target *target, bool restoring) {
    if (!target->persister) {
        target->persister = g_new(Persister, 1);
        *target->persister = (Persister){
            .errand = { target->run, { SECONDS(1), MINUTES(1) }, target, "write the template of" }
        };
    }
    if (!errand_is_free(&target->persister->errand))
        return;
    target->persister->restoring = restoring;
    errand_get(&target->persister->errand, &target->workload->meta, on_read, target);
}

void persist_advance(Target *target) {
    g_autofree Sizes *wanted = sizes_to_persist(target, target->workload);
    Reason reason = wanted ? template_hold(target, target->workload) : 0;

    if (reason)
        holds_add(target->run->holds, (Hold){ reason, target_name(target), .detail = "the template stays" });
    else if (wanted)
        start(target, false);
}

bool persist_restore(Target *target, const RecordedContainer *container) {
    const Workload *workload = target->workload;
    const Persister *persister = target->persister;

    if (!persists(target, PERSIST_AFTER_RESIZE))
        return true;
    for (size_t i = 0; i < workload->container_count; i++) {
        const TemplateContainer *declared = &workload->containers[i];

        if (!g_str_equal(declared->name, container->name))
            continue;

        Sizes restored = template_effective(template_restored(workload, declared, container));
        Sizes present = template_effective(declared->sizes);
        if (!sizes_equal(&restored, &present)) {
            if (!guards_forbid(target->run->app->guards))
                start(target, true);
            return false;
        }
    }
    /* The failed size may be on its way into the template, or into the cache. */
    return !persister || (!persister->errand.call && workload->meta.generation >= persister->generation);
}

void persister_free(Persister *persister) {
    if (persister)
        errand_clear(&persister->errand);
    g_free(persister);
}

#include "aggregator/policy/outcome.h"

#include "aggregator/policy/events.h"
#include "attune/base/log.h"
#include "attune/base/quantity.h"

static void announce(const Target *target, Reason reason, const char *container) {
    const PolicyRun *run = target->run;

    holds_announce(run->app, &run->object->meta,
                   &(Hold){ reason, target_name(target), .container = container });
}

static void count_memory_limit(const PolicyRun *run, const char *result) {
    metrics_add(run->app->metrics, METRIC_MEMORY_LIMIT_DECREASE,
                LABELS(run_namespace(run), run_name(run), result), 1);
}

static void tell_of_memory_limit(const Target *target, const Container *container,
                                 const ContainerPlan *plan) {
    Reasons why = plan->shaped_by[RESOURCE_MEMORY];
    bool lowered = plan->step.of[RESOURCE_MEMORY].limit < container->spec.of[RESOURCE_MEMORY].limit;

    if (reasons_have(why, REASON_MEMORY_LIMIT_CLAMPED)) {
        announce(target, REASON_MEMORY_LIMIT_CLAMPED, container->name);
        count_memory_limit(target->run, "clamped_platform");
    } else if (reasons_have(why, REASON_USAGE_FLOOR)) {
        announce(target, REASON_USAGE_FLOOR, container->name);
        count_memory_limit(target->run, lowered ? "clamped_usage" : "skipped_unsafe");
    }
}

static bool size_differs(Size a, Size b) {
    return a.request != b.request || a.limit != b.limit;
}

void outcome_planned(const Target *target, const Pod *pod, const Plan *plan) {
    const PolicyRun *run = target->run;

    for (size_t i = 0; i < plan->count; i++) {
        const Container *container = &pod->containers[i];
        const ContainerPlan *of = &plan->containers[i];

        if (of->reason != REASON_USAGE)
            continue;
        tell_of_memory_limit(target, container, of);
        FOR_EACH_RESOURCE (r) {
            if (!size_differs(of->step.of[r], container->spec.of[r]))
                continue;
            if (reasons_have(of->shaped_by[r], REASON_CAPPED_AT_LIMIT))
                metrics_add(run->app->metrics, METRIC_REQUEST_CLAMPED,
                            LABELS(run_namespace(run), run_name(run), container->name, resource_name(r)), 1);
            if (container->restart_on_resize[r])
                events_send(run->app->events, &run->object->meta,
                            (EventKind){ "RestartOnResize", .warning = true },
                            "pod %s, container %s: its resizePolicy restarts it for a change of %s",
                            pod->meta.name, container->name, resource_name(r));
        }
    }
}

static void tell_of_skip(const Target *target, Reason reason, const char *container) {
    const PolicyRun *run = target->run;
    Hold hold = { reason, target_name(target), .container = container };

    holds_count(run->app, &run->object->meta, &hold);
    holds_announce(run->app, &run->object->meta, &hold);
}

void outcome_declined(const Target *target, const Pod *pod, const Decision *decision) {
    for (size_t i = 0; i < decision->plan->count; i++)
        if (decision->plan->containers[i].reason >= REASON_POD_UNREADABLE)
            tell_of_skip(target, decision->plan->containers[i].reason, pod->containers[i].name);
}

void outcome_held(const Target *target, const ContainerPlan *plan) {
    if (plan->reason == REASON_MEMORY_LIMIT_CLAMPED)
        count_memory_limit(target->run, "clamped_platform");
    if (plan->reason == REASON_USAGE_FLOOR)
        count_memory_limit(target->run, "skipped_unsafe");
}

static void describe_amount(GString *text, Resource r, const char *what, Amount from, Amount to) {
    if (from != to)
        g_string_append_printf(text, "%s%s %s %s to %s", text->len ? ", " : "", resource_name(r), what,
                               amount_format(r, from).s, amount_format(r, to).s);
}

static void tell_of_container(const Target *target, const Resize *resize,
                              const RecordedContainer *container) {
    const PolicyRun *run = target->run;
    Result result = resize->machine.result;
    bool succeeded = result_succeeded(result);
    g_autoptr(GString) change = g_string_new(NULL);

    FOR_EACH_RESOURCE (r) {
        Size from = container->from.of[r];
        Size to = container->to.of[r];

        if (!size_differs(from, to))
            continue;
        describe_amount(change, r, "request", from.request, to.request);
        describe_amount(change, r, "limit", from.limit, to.limit);
        metrics_add(run->app->metrics, METRIC_RESIZES,
                    LABELS(run_namespace(run), target_name(target), resource_name(r),
                           succeeded ? "success" : "failed"),
                    1);
        status_add_history(run->status,
                           &(HistoryRow){ target_name(target), container->name, resource_name(r),
                                          amount_format(r, from.request).s, amount_format(r, to.request).s,
                                          "InPlace", succeeded ? "Success" : "Failed",
                                          result == RESULT_APPLIED ? NULL : result_name(result) });
    }

    if (succeeded && container->to.of[RESOURCE_MEMORY].limit < container->from.of[RESOURCE_MEMORY].limit)
        count_memory_limit(run, "applied");
    if (result != RESULT_APPLIED)
        g_string_append_printf(change, ": %s", result_name(result));
    if (!succeeded && resize->detail)
        g_string_append_printf(change, ": %s", resize->detail);
    events_send(run->app->events, &run->object->meta,
                (EventKind){ succeeded ? "Resized" : "ResizeFailed", !succeeded }, "pod %s, container %s: %s",
                resize->pod->meta.name, container->name, change->str);
}

void outcome_finished(const Target *target, const Resize *resize) {
    const PolicyRun *run = target->run;
    Result result = resize->machine.result;

    if (result == RESULT_POD_UNREADABLE)
        tell_of_skip(target, REASON_POD_UNREADABLE, NULL);
    if (result == RESULT_INTERRUPTED && resize->detail)
        log_info("pod %s/%s: the resize will be taken up again: %s", run_namespace(run),
                 resize->pod->meta.name, resize->detail);
    if (result == RESULT_NONE || result >= RESULT_DROPPED)
        return;

    for (size_t i = 0; i < resize->record->containers->len; i++)
        if (recorded_change(record_container_at(resize->record, i)))
            tell_of_container(target, resize, record_container_at(resize->record, i));
    if (result_succeeded(result))
        metrics_observe(
            run->app->metrics, METRIC_RESIZE_DURATION, LABELS(run_namespace(run), target_name(target)),
            (double)wall_between(resize->record->started, resize->record->applied).usec / USEC_PER_SEC);
}

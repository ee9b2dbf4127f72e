#include "aggregator/policy/pods/cooldown.h"

#include "aggregator/apply/tracking.h"

static bool pods_rest_alone(const Target *target) {
    return target_is_adaptive(target) && target->run->policy->mode != MODE_ONE_SHOT;
}

WallTime cooldown_end(const Target *target) {
    const Policy *policy = target->run->policy;
    const Memo *memo = &target->memo;

    return wall_add(pods_rest_alone(target) ? memo->reverted : memo->stamp,
                    (Duration){ policy->cooldown.usec * memo_backoff(memo) });
}

/* A decrease that went wrong is no reason to deny the workload what it needs. */
bool cooldown_stops_workload(const Target *target) {
    return (!pods_rest_alone(target) || target->memo.increase_reverted) &&
           still_before(target->run, cooldown_end(target));
}

/* A pod that was given the steady size at creation keeps it while it starts. */
static WallTime pod_cooldown_end(const Target *target, const Pod *pod, const Record *record) {
    bool born_sized = target_is_adaptive(target) && pod_was_sized_at_creation(pod);
    WallTime sized = born_sized && !record->applied.usec ? pod->meta.created : record->applied;

    return wall_add(run_believe(target->run, sized), target->run->policy->cooldown);
}

WallTime cooldown_end_for_pod(const Situation *situation) {
    WallTime own = pod_cooldown_end(situation->target, situation->pod, situation->record);

    return (WallTime){ MAX(own.usec, cooldown_end(situation->target).usec) };
}

bool cooldown_holds_pod(const Situation *situation) {
    PolicyRun *run = situation->target->run;

    return still_before(run, pod_cooldown_end(situation->target, situation->pod, situation->record));
}

bool cooldown_covers_workload(const Target *target) {
    PolicyRun *run = target->run;
    bool all = pods_rest_alone(target) && target->pods->len > 0;

    for (size_t i = 0; all && i < target->pods->len; i++)
        all = still_before(run, pod_cooldown_end(target, target->pods->pdata[i], target->records->pdata[i]));
    return still_before(run, cooldown_end(target)) || all;
}

/* A step that a rate cap cut short goes on through the cooldown, but no further than it was meant to. */
static Amount rest_of(const Situation *situation, const PlanContainer *container, Resource r) {
    const RecordedContainer *recorded = record_container(situation->record, container->name);

    return recorded ? recorded->rest[r] : 0;
}

void cooldown_restrict(const Situation *situation, Question *question) {
    const Target *target = situation->target;

    if (!cooldown_holds_pod(situation) && !still_before(target->run, cooldown_end(target)))
        return;
    for (size_t i = 0; i < question->input.count; i++) {
        PlanContainer *container = &question->containers[i];

        plan_container_cool_down(container, target->run->policy);
        FOR_EACH_RESOURCE (r) {
            Goal *goal = &container->goal[r];
            Amount rest = rest_of(situation, container, r);

            if (container->keep[r] != REASON_COOLDOWN || rest <= container->live.of[r].request)
                continue;
            container->keep[r] = 0;
            container->no_decrease[r] = REASON_COOLDOWN;
            goal->request = MIN(goal->request, rest);
            goal->exact = !goal->limit;
        }
    }
}

bool cooldown_keep_only_unfinished(const Situation *situation, Question *question) {
    bool any = false;

    for (size_t i = 0; i < question->input.count; i++) {
        PlanContainer *container = &question->containers[i];

        FOR_EACH_RESOURCE (r) {
            Goal *goal = &container->goal[r];
            Amount rest = rest_of(situation, container, r);

            goal->exact = true;
            goal->request = MIN(goal->request, rest);
            goal->known &= goal->request > container->live.of[r].request;
            any |= goal->known;
        }
    }
    return any;
}

/* The one planner: from a pod as it is, what its containers should have, the policy and the cluster's facts,
 * to the sizes that may be written. Everything that changes a size asks here.
 *
 * It plans a whole pod, because the QoS class, the room on a node and quotas belong to the pod. Planning
 * from the target changes nothing; step caps and rate caps shorten only the step. */
#pragma once

#include "attune/sizing/policy.h"
#include "attune/sizing/reason.h"

typedef enum {
    PURPOSE_RESIZE,
    /* As a resize, but the CPU goal is multiplied by the container's `boost`, and nothing is lowered. */
    PURPOSE_BOOST,
    /* Each goal's `ratio` is the size to go back to. Only the API's rules and the memory in use stand in the
     * way, and for a critical pod the room on its node. */
    PURPOSE_REVERT,
    /* Each memory goal's `ratio` is the limit wanted, and as its request what is in use. The limit rises as
     * far as its ceiling, the node's spare memory and the allowance let it, and its growth is the plan's
     * cost. */
    PURPOSE_RESCUE,
    /* A pod under admission, or a template. Goals are exact, and target and step are the same. There is no
     * version to mind, and of `node` only `allocatable`, which is the largest node's or 0; a controlled
     * memory limit rises to the usage floor if it must; a BestEffort pod may gain sizes; and the result is a
     * valid pod, whose quota is not newly exceeded. A request that a template leaves to follow its limit is
     * to be given as that limit. */
    PURPOSE_NEW_POD,
} Purpose;

/* What no estimate may undercut. All zeros is nothing. */
typedef struct {
    Size size;        /* the limit's counts only if that is controlled */
    bool limit_stays; /* the limit does not follow the request upwards, except to make room for it */
} Least;

/* How closely a live size must keep to a goal. */
typedef struct {
    Amount slack_up, slack_down; /* the request moves when it is further off than this */
    Size least;                  /* below this there is no slack */
    bool tags_along;             /* nor is there any when the pod is being resized anyway */
    bool strict;                 /* the limit has none either */
} Course;

/* What one resource of one container should become. */
typedef struct {
    bool known; /* if false, the resource is left as it is */
    bool exact; /* already decided: no dead band, direction rule or step cap applies */
    Amount request;
    Size ratio; /* a controlled limit keeps this proportion to the request */
    Least least;
    Amount
        limit; /* unless it is 0, a controlled limit goes here instead, and `course` replaces the dead band */
    Course course;
} Goal;

typedef struct {
    const char *name;
    bool runs_once; /* an ordinary init container: part of the QoS class, but not of the totals */
    Sizes live;
    bool sidecar; /* it runs beside the init containers that come after it */
    Goal goal[RESOURCE_COUNT];
    bool memory_change_restarts;
    Reason unmeasured;   /* why no agent sees it now, or 0 if one does */
    Amount memory_usage; /* the percentile behind the goal */
    Amount
        memory_in_use; /* now; with the page cache, as the kubelet checks it, unless a restart empties that */
    Amount heap_limit; /* the memory limit that its runtime counts on, or 0 */
    Reason keep[RESOURCE_COUNT];        /* why the resource must stay as it is, or 0 */
    Reason no_decrease[RESOURCE_COUNT]; /* why it must not be lowered, or 0 */
    double boost;          /* the CPU multiplier of PURPOSE_BOOST; also of PURPOSE_NEW_POD, unless it is 0 */
    Amount rescue_ceiling; /* PURPOSE_RESCUE only */
    Amount raised_limit;   /* PURPOSE_NEW_POD only: a memory limit becomes at least this, controlled or not */
} PlanContainer;

/* For a container whose goals are set, during a cooldown: only increases that wait for none may go ahead. */
void plan_container_cool_down(PlanContainer *container, const Policy *policy);

/* What the namespace's LimitRanges allow together. Zero is no constraint. */
typedef struct {
    Amount min, max;
    int64_t max_ratio_milli; /* of limit to request: 1500 is 1.5 */
} Range;

typedef struct {
    bool known;
    Range container[RESOURCE_COUNT];
    Range pod[RESOURCE_COUNT];
    Size quota_room[RESOURCE_COUNT]; /* INT64_MAX where no quota applies */
} NamespaceFacts;

typedef struct {
    bool known;
    bool pressure[RESOURCE_COUNT]; /* forbids growing that resource */
    Amount allocatable[RESOURCE_COUNT];
    Amount taken[RESOURCE_COUNT]; /* by other pods, and by this one's overhead */
    bool spare_memory_known;
    Amount spare_memory; /* really free, above the eviction threshold */
} NodeFacts;

typedef struct {
    const Policy *policy; /* each container is planned under its own entry of that, if it has one */
    const PlanContainer *containers;
    size_t count;
    bool can_lower_memory_limit;
    NamespaceFacts namespace;
    NodeFacts node;
    /* The node has refused a total request of this much, or more; with REFUSED_ANY, every change. */
    Amount refused[RESOURCE_COUNT];
    /* The most that one step may add to the pod's requests. */
    Amount allowance[RESOURCE_COUNT];

    Purpose purpose;
    bool critical;       /* the kubelet would evict other pods to make room for this one */
    bool take_what_fits; /* an increase is cut to the room on the node, instead of waiting for more */
    bool whole_cpus;     /* a node has pinned this workload's CPUs, so a whole number of them stays whole */
    Amount pod_cgroup_memory_limit; /* what the agent sees above the containers; 0 if none or unknown */

    /* PURPOSE_NEW_POD only. */
    Sizes pod_level; /* spec.resources, which the containers must go on fitting in */
    /* Slots of managed containers that are still empty get the policy's default sizes. One that cannot be
     * given leaves REASON_DEFAULT_SKIPPED in `shaped_by`. */
    bool fill_defaults;
} PlanInput;

#define REFUSED_ANY INT64_C(-1)

typedef struct {
    Sizes target;
    Sizes step;                  /* what to write now: the live sizes if nothing may change */
    Amount rest[RESOURCE_COUNT]; /* the request that the allowance cut the step short of, or 0 */
    Reasons shaped_by[RESOURCE_COUNT];
    Reason reason;     /* REASON_USAGE if the step changes anything, else why it does not */
    Reason stopped_by; /* the check that kept it from its goals, or 0; it may still have got default sizes */
    bool boosted; /* the boost raised its CPU request; for a new pod, above what it would otherwise get */
} ContainerPlan;

typedef struct {
    bool changes;
    Amount cost[RESOURCE_COUNT]; /* the sum of the step's request increases */
    size_t count;
    ContainerPlan containers[]; /* in the order of the input */
} Plan;

/* What becomes of `limit`, which is in proportion to `request`, for a container whose limit is `live`. */
Amount least_limit(Least least, Amount limit, Amount request, Amount live);

/* Whether that stopped or shaped the change of any container. */
bool plan_has(const Plan *plan, Reason reason);

/* Free the result with g_free(). */
Plan *plan_pod(const PlanInput *input);

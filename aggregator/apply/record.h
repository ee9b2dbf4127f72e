/* What we have done, or are doing, to a pod's sizes. It lives on the pod as one JSON annotation, so that it
 * outlasts the aggregator and goes with the pod. docs/resizing.md gives the format. */
#pragma once

#include "aggregator/apply/machine.h"
#include "attune/kube/object.h"

#define RECORD_ANNOTATION "attune.io/resize"

typedef enum {
    DEED_RESIZE,
    DEED_REVERT,
    DEED_BOOST,
    DEED_UNBOOST,
    DEED_RESCUE,
    DEED_UNWIND,
    DEED_UNBRAKE,
    DEED_MEND,
} Deed;

/* What called for a raise. */
typedef enum {
    TRIGGER_NONE,
    TRIGGER_PREDICTED,
    TRIGGER_HELD,
    TRIGGER_KILLED,
    TRIGGER_INHERITED, /* from a pod that was killed before this one was made */
} Trigger;

const char *trigger_name(Trigger trigger);

typedef struct {
    Trigger trigger; /* of the latest raise */
    WallTime since;  /* its hold counts from here */
    Size base;       /* the container's memory as it would be with no raise */
    Amount limit;    /* the most that we have given it; a higher limit is somebody else's */
} Raise;

typedef struct {
    char *name;
    Sizes original;              /* before any resize of ours */
    Sizes from, to;              /* of the latest resize; equal if that left the container alone */
    Amount rest[RESOURCE_COUNT]; /* a request still to be reached, which a rate cap cut short */

    WallTime watched; /* since when it is under observation, or 0 */
    Sizes safe;       /* what a revert goes back to */
    int restarts;     /* the count that is not to be held against the resize */
    char *reverted;   /* the verdict, or NULL */

    Raise raise; /* read it with record_raise() */
} RecordedContainer;

typedef struct {
    char *policy, *workload;
    int64_t generation, applied_generation; /* of the policy, at `started` and at `applied` */
    Deed deed;
    WallTime started;
    char *result;                   /* NULL while the resize is an intent or under way */
    bool forbidden;                 /* it was refused by a rule of the cluster's, such as a quota */
    WallTime applied;               /* the end of the latest ordinary resize whose sizes stayed, or 0 */
    WallTime restarted;             /* the start of the latest that had a turn to restart a container, or 0 */
    Amount refused[RESOURCE_COUNT]; /* as in PlanInput */
    GArray *containers;             /* of RecordedContainer */
} Record;

/* Never fails: an absent or mangled annotation gives a record with no containers and no time. */
Record *record_parse(const char *annotation);
char *record_to_text(const Record *record);
void record_free(Record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

static inline bool record_is_open(const Record *record) {
    return record->started.usec && !record->result;
}

/* Whether the pod has, or may have, the sizes of its latest resize. */
bool record_may_hold(const Record *record);

/* A guess at record_is_open() without parsing, for a walk over every pod. */
bool record_looks_open(const char *annotation);

static inline RecordedContainer *record_container_at(const Record *record, size_t index) {
    return &g_array_index(record->containers, RecordedContainer, index);
}

static inline bool recorded_change(const RecordedContainer *container) {
    return !sizes_equal(&container->from, &container->to);
}

/* Whether the latest resize set out to raise any request. */
bool record_raises_request(const Record *record);

/* NULL if we have never resized it. */
RecordedContainer *record_container(const Record *record, const char *name);

/* NULL unless the container's memory limit is above what it would be without a rescue, and is ours. */
const Raise *record_raise(const Record *record, const Container *container);

/* The container's sizes, as far as no rescue made them. */
Sizes record_ordinary_sizes(const Record *record, const Container *container);

/* Since when any of its containers is under observation, or 0. */
WallTime record_watched_since(const Record *record);

/* Why the first of its reverted containers was, or NULL. */
const char *record_verdict(const Record *record);

/* Opens a new resize, which changes nothing until record_add() is called. Original sizes and observations
 * carry over. */
void record_open(Record *record, Deed deed, const char *policy, WallTime now);
RecordedContainer *record_add(Record *record, const char *name, const Sizes *from, const Sizes *to);
RecordedContainer *record_add_raise(Record *record, const Container *container, const Sizes *to,
                                    Trigger trigger, WallTime since);
void record_set_workload(Record *record, const char *workload);

/* If the new sizes did not stay, neither does the observation or the verdict that came with them. */
void record_close(Record *record, Result result, WallTime now);
void record_unwatch(RecordedContainer *container);

/* A container's `resources`, with CPU and memory only. Absent amounts are left out. */
json_t *sizes_to_json(const Sizes *sizes);

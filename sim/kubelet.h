/* What a kubelet knows of its node and its pods, and how that moves on. No I/O: time comes from the machine's
 * clock, and what the agent would notice is left in the machine for it to collect. */
#pragma once

#include "attune/base/clock.h"
#include "sim/cgroup.h"
#include "sim/config.h"
#include "sim/resize.h"

#define CONTAINER_ID_LENGTH 64

typedef struct {
    const Config *config;
    const Clock *clock;
    const NodeObject *object;     /* its owner holds the reference */
    Amount taken[RESOURCE_COUNT]; /* the allocated requests of its pods */
    double cpu_seconds;
    Draft *events;
    GPtrArray *ended; /* of Cgroup: those that await their last summary */
} Machine;

void machine_init(Machine *machine, const Config *config, const Clock *clock, const NodeObject *object);
void machine_clear(Machine *machine);

/* One run of a container. */
typedef struct {
    char id[CONTAINER_ID_LENGTH + 1]; /* empty if there has been none */
    WallTime started_at, finished_at;
    int exit_code;
    bool oom_killed;
} Instance;

typedef enum {
    PROCESS_UNSTARTED,
    PROCESS_RUNNING,
    PROCESS_BACKING_OFF,
    PROCESS_ENDED,
} ProcessState;

/* What the usage objects last said of a container, kept by demand.c. */
typedef struct {
    uint64_t edition; /* 0 once the pod or the node has changed */
    double wanted[RESOURCE_COUNT];
} Declared;

typedef struct {
    Script script;
    ProcessState state;
    Instance current, previous;
    int restarts;
    Duration back_off; /* the wait after its last death */
    unsigned deaths;   /* since it last ran for long */
    Cgroup *cgroup;    /* exactly while it runs */
    Declared declared;
} Process;

typedef struct {
    ResizeAnswer answer;
    int64_t generation; /* of the spec that it is about */
} ResizeStep;

typedef struct {
    Machine *machine;
    const PodObject *object;
    Script script;
    size_t count;
    Process *processes; /* both in the order of object->pod.containers */
    Sizing *sizings;
    json_t *outline; /* of the object, kept by demand.c for expressions that run at every sample */

    PodPhase phase;
    bool initialized;
    int64_t observed_generation;
    ResizeStep admission, enactment;
    MonoTime admitted_at;
    Amount taken[RESOURCE_COUNT];
    double cpu_seconds;
    bool changed; /* its status has, since whoever publishes it last cleared this */
} SimPod;

/* Takes up the pod where its status says that it is. Holds a reference to the object. */
SimPod *sim_pod_new(Machine *machine, const PodObject *object);
void sim_pod_free(SimPod *pod);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimPod, sim_pod_free)

/* For a new version of the pod's object, and with the same one when the machine's has changed. */
void sim_pod_update(SimPod *pod, const PodObject *object);

/* Does whatever is due: starts, exits, restarts and resizes. */
void sim_pod_sync(SimPod *pod);

/* Lets a running container bear its load since the last call, which may kill it. */
void sim_pod_load(SimPod *pod, size_t index, const Load *load);

static inline bool phase_is_final(PodPhase phase) {
    return phase == POD_SUCCEEDED || phase == POD_FAILED;
}

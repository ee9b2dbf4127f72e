/* Pods and Nodes as the simulator caches them: lib/kube's structs, and what only a kubelet needs. */
#pragma once

#include "attune/kube/object.h"

#define SIM_PREFIX "sim.attune.io/"
#define SIM_NODE_ANNOTATION SIM_PREFIX "node"
#define SIM_RUNTIME "attune-sim://"

typedef enum {
    RESTART_ALWAYS,
    RESTART_ON_FAILURE,
    RESTART_NEVER,
} RestartPolicy;

typedef struct {
    Pod pod;
    Labels directions; /* the annotations that begin with SIM_PREFIX */
    RestartPolicy restart_policy;
    char *text; /* the whole object but managedFields; a tree would be ten times the size */
} PodObject;

typedef struct {
    Node node;
    Labels directions;
    json_t *json; /* NULL unless it has SIM_NODE_ANNOTATION */
} NodeObject;

extern const KubeKind sim_pods, sim_nodes;

/* A new tree. */
json_t *pod_object_json(const PodObject *object);
/* The same with only its metadata and its lists of containers, which is small enough to keep. */
json_t *pod_object_outline(const PodObject *object);
/* False only if no expression in the text can tell a pod from its outline. */
bool text_reads_beyond_outline(const char *text);

/* Whether it is annotated for the simulator of this name, and no real kubelet has reported on it. */
bool node_object_is_for(const NodeObject *object, const char *simulator);

/* The entry of status.conditions with this type, or NULL. Borrowed. */
json_t *find_condition(const json_t *object, const char *type);

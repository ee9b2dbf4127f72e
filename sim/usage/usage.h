/* Declared usage: the ResourceUsage and ClusterResourceUsage objects that are loaded, and what they say
 * a container uses. No I/O and no clock; use a set from one thread. */
#pragma once

#include "attune/base/json.h"

#define USAGE_API_VERSION "kwok.x-k8s.io/v1alpha1"
#define USAGE_ANY_CONTAINER "any container" /* in the fault of a group that names none */

typedef enum {
    USAGE_OF_POD,     /* ResourceUsage, resourceusages */
    USAGE_OF_CLUSTER, /* ClusterResourceUsage, clusterresourceusages */
} UsageKind;

typedef struct UsageSet UsageSet;

UsageSet *usage_set_new(void);
void usage_set_free(UsageSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UsageSet, usage_set_free)

const char *usage_kind_name(UsageKind kind);

/* Adds or replaces an object, compiling its expressions; nothing is borrowed. On false the error has one
 * line for each fault, and the object is loaded all the same: its sound entries work, and its faulty ones
 * give no sample, so that a typing mistake never uncovers some other object's figures. */
bool usage_set_put(UsageSet *set, UsageKind kind, const json_t *object, GError **error);
/* The namespace is ignored for USAGE_OF_CLUSTER. */
void usage_set_remove(UsageSet *set, UsageKind kind, const char *namespace, const char *name);

/* Each callback lends a tree until usage_read() returns, or gives NULL if there is none. It is called at
 * most once a read, and only if an expression reaches for that object. */
typedef const json_t *UsageFetch(void *data);

typedef struct {
    const char *namespace, *pod, *container; /* `container` may be in spec.containers or initContainers */
    UsageFetch *fetch_pod, *fetch_node;
    void *data;
    WallTime now;
    GRand *random;
} UsageQuery;

/* What a reading depended on. It holds until one of these changes, or the set does. */
typedef enum {
    USAGE_READS_POD = 1 << 0,
    USAGE_READS_NODE = 1 << 1,
    USAGE_READS_CLOCK = 1 << 2,
    USAGE_READS_RANDOM = 1 << 3,
} UsageInputs;

typedef struct {
    bool matched; /* if not, no object covers the container and it uses nothing */
    UsageKind kind;
    const char *object; /* the name of the object that matched, until the set changes */
    unsigned inputs;    /* UsageInputs */
    /* Cores and bytes. Where there is an error there is no sample, and the value is NAN. The error names
     * object, container, resource and column, but not the pod. */
    double value[RESOURCE_COUNT];
    GError *error[RESOURCE_COUNT];
} UsageReading;

/* Overwrites *ret, which the caller clears: `g_auto(UsageReading) reading = { 0 };`. False if either
 * resource has an error. */
bool usage_read(const UsageSet *set, const UsageQuery *query, UsageReading *ret);
void usage_reading_clear(UsageReading *reading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UsageReading, usage_reading_clear)

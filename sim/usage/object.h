/* One usage object, compiled. */
#pragma once

#include "sim/expr/expr.h"
#include "sim/usage/usage.h"

/* What a group says of one resource. With neither a fault nor an expression, it is `value`. */
typedef struct {
    char *fault;
    Expr *expression;
    double value;
} UsageEntry;

typedef struct {
    GStrv containers; /* NULL for any */
    UsageEntry entries[RESOURCE_COUNT];
} UsageGroup;

typedef struct {
    UsageKind kind;
    char *name;
    char *title;             /* "ResourceUsage shop/web-0" */
    GStrv namespaces, names; /* of the pods it selects; NULL for any */
    GArray *groups;          /* of UsageGroup */
} UsageObject;

/* Never fails; adds a line to `faults` for each. If the object's structure is at fault, so that there is no
 * telling which containers it meant, it has one group that gives every container that fault. */
UsageObject *usage_object_new(UsageKind kind, const char *namespace, const char *name, json_t *spec,
                              GString *faults);
void usage_object_free(void *data);

/* NULL if the object does not select the pod, or has no group for the container. */
const UsageGroup *usage_object_group(const UsageObject *object, const UsageQuery *query);

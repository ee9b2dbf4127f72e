/* The resource metrics API, which `kubectl top` and the HPA controller read. No I/O and no clock. */
#pragma once

#include "sim/view.h"

#define METRICS_API_GROUP "metrics.k8s.io"
#define METRICS_API_VERSION "v1beta1"
#define METRICS_API_PATH "/apis/" METRICS_API_GROUP "/" METRICS_API_VERSION

typedef struct {
    const char *path;                            /* begins with METRICS_API_PATH */
    const char *label_selector, *field_selector; /* either may be NULL */
    Duration window;                             /* the time that a figure stands for */
} MetricsQuery;

/* The reply as JSON, which the caller frees. Fails with ERROR_NOT_FOUND or ERROR_INVALID. A pod is left
 * out while any of its containers lacks a figure, since its sum would be too low. */
char *metrics_api_answer(const Fleet *fleet, const MetricsQuery *query, GError **error);

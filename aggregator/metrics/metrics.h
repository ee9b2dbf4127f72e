/* The values of the metrics in table.h. Every function may be called from any thread, copies the strings
 * it keeps, and does nothing when `metrics` is NULL, so that a test need not make one.
 *
 *     metrics_add(metrics, METRIC_BUDGET_EXHAUSTED, LABELS(namespace, policy), 1);
 *     metrics_forget(metrics, LABELS("namespace", namespace, "policy", policy));
 */
#pragma once

#include "aggregator/metrics/table.h"

#include <glib.h>

typedef struct Metrics Metrics;

typedef struct {
    const char *const *text;
    size_t count;
} MetricLabels;

/* clang-format off */
#define LABELS(...) \
    ((MetricLabels){ (const char *[]){ __VA_ARGS__ }, G_N_ELEMENTS(((const char *[]){ __VA_ARGS__ })) })
#define NO_LABELS ((MetricLabels){ NULL, 0 })
/* clang-format on */

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_free)

/* `values` has one string for each of the metric's labels; NULL reads as "". A series appears at its
 * first use. The wrong number of values, or the wrong type of metric, is a bug and aborts. */
void metrics_add(Metrics *metrics, Metric metric, MetricLabels values, double amount); /* counter or gauge */
void metrics_set(Metrics *metrics, Metric metric, MetricLabels values, double value);  /* gauge or counter */
void metrics_observe(Metrics *metrics, Metric metric, MetricLabels values, double value); /* histogram */

/* A counter's or gauge's value, or a histogram's count; NAN if there is no such series. */
double metrics_get(Metrics *metrics, Metric metric, MetricLabels values);

/* Drops one series, in constant time. */
void metrics_remove(Metrics *metrics, Metric metric, MetricLabels values);

/* Drops, from every metric, the series that have all of these labels: name, value, name, value...
 * It visits every series of those metrics, so call it when something goes away, not routinely. */
void metrics_forget(Metrics *metrics, MetricLabels pairs);

/* Prometheus's text format, in a stable order. The caller frees it. */
GString *metrics_render(Metrics *metrics);
/* Appends one metric's part of that. */
void metrics_render_one(Metrics *metrics, Metric metric, GString *out);

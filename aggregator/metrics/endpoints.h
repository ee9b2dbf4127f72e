/* /metrics on one address; /healthz and /readyz on another, so that a slow scrape cannot fail a probe.
 * They answer from their own threads. The functions here belong to the loop's thread. */
#pragma once

#include "aggregator/metrics/metrics.h"
#include "attune/base/clock.h"
#include "attune/base/loop.h"

typedef struct Endpoints Endpoints;

typedef struct {
    const char *metrics_address;
    const char *health_address;
    Metrics *metrics;     /* must outlive the endpoints */
    sd_event *loop;       /* /healthz fails while this has not run for `stall_limit` */
    Duration stall_limit; /* default 1m */
    const Clock *clock;   /* default: the system's */
} EndpointsOptions;

/* Starts out not ready, with the reason "starting". */
Endpoints *endpoints_new(const EndpointsOptions *options, GError **error);
void endpoints_free(Endpoints *endpoints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Endpoints, endpoints_free)

/* /readyz answers 200, or 503 with the reason, which is copied. These two may be called from any thread. */
void endpoints_set_ready(Endpoints *endpoints);
void endpoints_set_unready(Endpoints *endpoints, const char *reason);

uint16_t endpoints_metrics_port(const Endpoints *endpoints);
uint16_t endpoints_health_port(const Endpoints *endpoints);

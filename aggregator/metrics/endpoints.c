#include "aggregator/metrics/endpoints.h"

#include "aggregator/metrics/gzip.h"
#include "aggregator/metrics/process.h"
#include "aggregator/metrics/refusals.h"
#include "attune/http/server.h"

#include <stdatomic.h>

#define DEFAULT_STALL_LIMIT MINUTES(1)
#define TICKS_PER_STALL_LIMIT 10

struct Endpoints {
    Metrics *metrics;
    const Clock *clock;
    Duration stall_limit;
    Timer *ticker;
    _Atomic int64_t ticked_at; /* a MonoTime */
    HttpServer *metrics_server, *health_server;

    GMutex lock;
    char *unready; /* the reason, or NULL; under the lock */
};

static void tick(void *data) {
    Endpoints *endpoints = data;

    endpoints->ticked_at = clock_mono(endpoints->clock).usec;
    timer_set(endpoints->ticker, (Duration){ endpoints->stall_limit.usec / TICKS_PER_STALL_LIMIT });
}

static void serve_metrics(HttpRequest *request, void *data) {
    Endpoints *endpoints = data;
    bool gzip = gzip_is_asked_for(http_request_header(request, "Accept-Encoding"));

    metrics_sample_process(endpoints->metrics);
    http_add_header(request, "Vary", "Accept-Encoding");
    if (gzip)
        http_add_header(request, "Content-Encoding", "gzip");
    http_reply_take(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                    gzip ? metrics_render_gzip(endpoints->metrics) : metrics_render(endpoints->metrics));
}

static void serve_health(HttpRequest *request, void *data) {
    Endpoints *endpoints = data;
    Duration silence = mono_between((MonoTime){ endpoints->ticked_at }, clock_mono(endpoints->clock));

    if (silence.usec > endpoints->stall_limit.usec)
        http_reply_text(request, HTTP_UNAVAILABLE, "the main loop has not run for %s",
                        duration_format(silence).s);
    else
        http_reply_text(request, HTTP_OK, "ok");
}

static void serve_readiness(HttpRequest *request, void *data) {
    Endpoints *endpoints = data;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&endpoints->lock);

    if (endpoints->unready)
        http_reply_text(request, HTTP_UNAVAILABLE, "%s", endpoints->unready);
    else
        http_reply_text(request, HTTP_OK, "ok");
}

static HttpServer *serve(Metrics *metrics, const char *what, const char *address, const HttpRoute *routes,
                         size_t count, GError **error) {
    const HttpServerOptions options = { address, routes, count, .limits = { what, count_refusal, metrics } };
    HttpServer *server = http_server_new(&options, error);

    if (!server)
        g_prefix_error(error, "%s address: ", what);
    return server;
}

Endpoints *endpoints_new(const EndpointsOptions *options, GError **error) {
    g_autoptr(Endpoints) endpoints = g_new0(Endpoints, 1);
    const HttpRoute metrics[] = { { "GET", "/metrics", serve_metrics, endpoints } };
    const HttpRoute health[] = {
        { "GET", "/healthz", serve_health, endpoints },
        { "GET", "/readyz", serve_readiness, endpoints },
    };

    g_mutex_init(&endpoints->lock);
    endpoints->metrics = options->metrics;
    endpoints->clock = options->clock ? options->clock : clock_system();
    endpoints->stall_limit = options->stall_limit.usec ? options->stall_limit : DEFAULT_STALL_LIMIT;
    endpoints->unready = g_strdup("starting");
    endpoints->ticker = timer_new(options->loop, "liveness", tick, endpoints);
    tick(endpoints);

    metrics_set(options->metrics, METRIC_BUILD_INFO, LABELS(ATTUNE_VERSION), 1);
    metrics_set(options->metrics, METRIC_PROCESS_START_TIME, NO_LABELS,
                (double)clock_wall(endpoints->clock).usec / USEC_PER_SEC);

    endpoints->metrics_server =
        serve(options->metrics, "metrics", options->metrics_address, metrics, G_N_ELEMENTS(metrics), error);
    if (!endpoints->metrics_server)
        return NULL;
    endpoints->health_server =
        serve(options->metrics, "health", options->health_address, health, G_N_ELEMENTS(health), error);
    return endpoints->health_server ? g_steal_pointer(&endpoints) : NULL;
}

void endpoints_free(Endpoints *endpoints) {
    if (!endpoints)
        return;
    http_server_free(endpoints->health_server);
    http_server_free(endpoints->metrics_server);
    timer_free(endpoints->ticker);
    g_free(endpoints->unready);
    g_mutex_clear(&endpoints->lock);
    g_free(endpoints);
}

void endpoints_set_unready(Endpoints *endpoints, const char *reason) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&endpoints->lock);

    g_free(endpoints->unready);
    endpoints->unready = g_strdup(reason);
}

void endpoints_set_ready(Endpoints *endpoints) {
    endpoints_set_unready(endpoints, NULL);
}

uint16_t endpoints_metrics_port(const Endpoints *endpoints) {
    return http_server_port(endpoints->metrics_server);
}

uint16_t endpoints_health_port(const Endpoints *endpoints) {
    return http_server_port(endpoints->health_server);
}

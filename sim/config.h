/* The command line of `attune-sim run`. */
#pragma once

#include "attune/base/log.h"
#include "attune/base/units.h"

#include <netinet/in.h>

typedef struct {
    const char *text; /* NULL if none was given */
    char ip[INET6_ADDRSTRLEN];
    uint16_t port;
} ServeAddress;

typedef struct {
    const char *kubeconfig, *context;
    const char *name; /* of this simulator: it runs the nodes that are annotated with it */

    int64_t nodes;
    const char *node_prefix;
    Amount capacity[RESOURCE_COUNT];
    int64_t max_pods;
    GPtrArray *labels; /* of "key=value"; NULL if there are none */
    bool no_taint, remove_nodes;

    Duration sample_interval, report_interval, restart_delay, job_time;

    const char *aggregator, *ca_file; /* no aggregator, no reports */
    const char *namespace, *agent_account;

    const char *trace;
    double trace_speed;
    int64_t seed;

    ServeAddress serve;
    bool metrics_api;

    LogLevel log_level;
} Config;

/* Exits after --help, --version or a mistake. */
void config_parse(Config *config, int argc, char **argv);
void config_clear(Config *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Config, config_clear)

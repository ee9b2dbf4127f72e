#include "sim/eval.h"
#include "sim/fleet.h"
#include "sim/serve/serve.h"

#include <malloc.h>

static KubeClient *connect_to_cluster(const Config *config, GError **error) {
    KubeConfig *kubeconfig = kube_config_load(config->kubeconfig, config->context, error);

    return kubeconfig ? kube_client_new(kubeconfig, "attune-sim", error) : NULL;
}

/* The exit code. A failure that sets no error has been logged. */
static int run(const Config *config, GError **error) {
    g_autoptr(Trace) trace = config->trace ? trace_load(config->trace, error) : NULL;
    if (config->trace && !trace)
        return EXIT_FAILURE;

    g_autoptr(sd_event) loop = loop_new(error);
    g_autoptr(KubeClient) client = loop ? connect_to_cluster(config, error) : NULL;
    g_autoptr(Fleet) fleet = client ? fleet_new(loop, client, config, trace, error) : NULL;
    if (!fleet)
        return EXIT_FAILURE;

    g_autoptr(Serving) serving = config->serve.text ? serving_new(loop, client, fleet, config, error) : NULL;
    if (config->serve.text && !serving)
        return EXIT_FAILURE;

    int code = sd_event_loop(loop);
    if (code < 0)
        error_set_errno(error, -code, "the event loop failed");
    else if (config->remove_nodes && !fleet_remove_nodes(fleet, error))
        return EXIT_FAILURE;
    return code == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (g_str_equal(command, "eval"))
        return eval_main(argc - 1, argv + 1);

    g_autoptr(GError) error = NULL;
    g_auto(Config) config = { 0 };
    int skipped = g_str_equal(command, "run");

    config_parse(&config, argc - skipped, argv + skipped);
    log_set_level(config.log_level);
    mallopt(M_ARENA_MAX, 2); /* or each thread's arena keeps the peak of a burst for itself */

    int code = run(&config, &error);
    if (error)
        log_error("%s", error->message);
    return code;
}

#include "sim/config.h"

#include <stdlib.h>

int main(int argc, char **argv) {
    g_auto(Config) config = { 0 };
    int skipped = argc > 1 && g_str_equal(argv[1], "run");

    config_parse(&config, argc - skipped, argv + skipped);
    log_set_level(config.log_level);
    log_error("this build runs no nodes");
    return EXIT_FAILURE;
}

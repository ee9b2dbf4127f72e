#include "aggregator/metrics/process.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static void sample_cpu(Metrics *metrics) {
    struct timespec used;

    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0)
        metrics_set(metrics, METRIC_PROCESS_CPU, NO_LABELS, (double)used.tv_sec + (double)used.tv_nsec / 1e9);
}

static void sample_memory(Metrics *metrics) {
    g_autofree char *pages = NULL; /* "size resident shared ..." */
    const char *resident =
        g_file_get_contents("/proc/self/statm", &pages, NULL, NULL) ? strchr(pages, ' ') : NULL;

    if (resident)
        metrics_set(metrics, METRIC_PROCESS_MEMORY, NO_LABELS,
                    g_ascii_strtod(resident, NULL) * getpagesize());
}

static void sample_descriptors(Metrics *metrics) {
    g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);
    struct rlimit limit;
    int count = 0;

    while (dir && g_dir_read_name(dir))
        count++;
    if (dir)
        metrics_set(metrics, METRIC_PROCESS_OPEN_FDS, NO_LABELS, count - 1); /* less the listing's own */
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        metrics_set(metrics, METRIC_PROCESS_MAX_FDS, NO_LABELS, (double)limit.rlim_cur);
}

void metrics_sample_process(Metrics *metrics) {
    sample_cpu(metrics);
    sample_memory(metrics);
    sample_descriptors(metrics);
}

#include "agent/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef enum {
    CPU_MAX,
    CPU_PRESSURE,
    CPU_STAT,
    INNER_CPU_MAX,
    INNER_CPU_STAT,
    MEMORY_CURRENT,
    MEMORY_EVENTS,
    MEMORY_MAX,
    MEMORY_PEAK,
    MEMORY_PRESSURE,
    MEMORY_STAT,
    POD_MEMORY_EVENTS,
    POD_MEMORY_MAX,
    FILE_COUNT,
} File;

static const char *const file_names[FILE_COUNT] = {
    [CPU_MAX] = "cpu.max",
    [CPU_PRESSURE] = "cpu.pressure",
    [CPU_STAT] = "cpu.stat",
    [INNER_CPU_MAX] = "container/cpu.max",
    [INNER_CPU_STAT] = "container/cpu.stat",
    [MEMORY_CURRENT] = "memory.current",
    [MEMORY_EVENTS] = "memory.events",
    [MEMORY_MAX] = "memory.max",
    [MEMORY_PEAK] = "memory.peak",
    [MEMORY_PRESSURE] = "memory.pressure",
    [MEMORY_STAT] = "memory.stat",
    [POD_MEMORY_EVENTS] = "../memory.events.local",
    [POD_MEMORY_MAX] = "../memory.max",
};

struct Cgroup {
    uint64_t id;
    int directory;
    int files[FILE_COUNT]; /* -1 until first read */
    bool has_inner_quota;
};

typedef struct {
    char s[4096];
} Text;

Cgroup *cgroup_open(const char *path, GError **error) {
    g_autoptr(Cgroup) cgroup = g_new0(Cgroup, 1);
    struct stat status;

    for (File file = 0; file < FILE_COUNT; file++)
        cgroup->files[file] = -1;
    cgroup->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cgroup->directory < 0 || fstat(cgroup->directory, &status) < 0) {
        error_set_errno(error, errno, "cannot open %s", path);
        return NULL;
    }
    cgroup->id = status.st_ino;
    /* The kernel tells of changes only to a file that somebody has looked up. */
    (void)!faccessat(cgroup->directory, "cgroup.events", F_OK, 0);
    return g_steal_pointer(&cgroup);
}

static void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void cgroup_free(Cgroup *cgroup) {
    if (!cgroup)
        return;
    for (File file = 0; file < FILE_COUNT; file++)
        close_fd(&cgroup->files[file]);
    close_fd(&cgroup->directory);
    g_free(cgroup);
}

uint64_t cgroup_id(const Cgroup *cgroup) {
    return cgroup->id;
}

int cgroup_directory_fd(const Cgroup *cgroup) {
    return cgroup->directory;
}

/* Empty on failure. The next read then opens the file anew, as a controller can be switched on late. */
static const char *read_file(Cgroup *cgroup, File file, Text *text) {
    int *fd = &cgroup->files[file];

    if (*fd < 0)
        *fd = openat(cgroup->directory, file_names[file], O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    ssize_t length = *fd < 0 ? -1 : pread(*fd, text->s, sizeof text->s - 1, 0);
    if (length < 0) {
        close_fd(fd);
        return "";
    }
    text->s[length] = '\0';
    return text->s;
}

/* For a file that is too seldom read to deserve a descriptor. */
static const char *read_seldom(Cgroup *cgroup, File file, Text *text) {
    const char *content = read_file(cgroup, file, text);

    close_fd(&cgroup->files[file]);
    return content;
}

static Reading parse_number(const char *text) {
    uint64_t value = 0;

    if (!text || !g_ascii_isdigit(*text))
        return (Reading){ 0 };
    for (; g_ascii_isdigit(*text); text++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, *text - '0', &value))
            return (Reading){ 0 };
    return *text == '\0' || g_ascii_isspace(*text) ? reading_of(value) : (Reading){ 0 };
}

/* What follows `key` on the line that starts with it, or NULL. */
static const char *find_line(const char *text, const char *key) {
    size_t length = strlen(key);

    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ')
            return at + length + 1;
    return NULL;
}

static Reading parse_keyed(const char *text, const char *key) {
    return parse_number(find_line(text, key));
}

/* "some avg10=0.00 avg60=0.00 avg300=0.00 total=123" */
static Reading parse_pressure(const char *text, const char *key) {
    const char *line = find_line(text, key);
    const char *total = line ? strstr(line, "total=") : NULL;

    return total && total < strchrnul(line, '\n') ? parse_number(total + strlen("total=")) : (Reading){ 0 };
}

static Reading parse_limit(const char *text) {
    return g_str_has_prefix(text, "max") ? reading_of(0) : parse_number(text);
}

/* "QUOTA PERIOD" */
static Reading parse_cpu_limit(const char *text) {
    const char *space = strchr(text, ' ');
    Reading quota = parse_limit(text), period = parse_number(space ? space + 1 : NULL);

    if (!quota.known || !period.known || period.value == 0 || quota.value > UINT64_MAX / 1000)
        return (Reading){ 0 };
    return reading_of(quota.value * 1000 / period.value);
}

Reading cgroup_read_memory_current(Cgroup *cgroup) {
    Text text;

    return parse_number(read_file(cgroup, MEMORY_CURRENT, &text));
}

Reading cgroup_read_memory_peak(Cgroup *cgroup) {
    Text text;

    return parse_number(read_seldom(cgroup, MEMORY_PEAK, &text));
}

Reading cgroup_read_inactive_file(Cgroup *cgroup) {
    Text text;

    return parse_keyed(read_file(cgroup, MEMORY_STAT, &text), "inactive_file");
}

MemoryStat cgroup_read_memory_stat(Cgroup *cgroup) {
    Text text;
    const char *stat = read_file(cgroup, MEMORY_STAT, &text);
    Reading refaults = parse_keyed(stat, "workingset_refault_file");
    Reading restores = parse_keyed(stat, "workingset_restore_file");

    return (MemoryStat){
        .inactive_file_bytes = parse_keyed(stat, "inactive_file"),
        .active_file_bytes = parse_keyed(stat, "active_file"),
        .reclaimable_slab_bytes = parse_keyed(stat, "slab_reclaimable"),
        .refaulted_bytes = { refaults.value * (uint64_t)getpagesize(), refaults.known },
        .restored_bytes = { restores.value * (uint64_t)getpagesize(), restores.known },
    };
}

/* Once the child's totals are in use they stay so, or their growth would jump. */
void cgroup_look_for_inner_quota(Cgroup *cgroup) {
    Text text;

    if (!cgroup->has_inner_quota)
        cgroup->has_inner_quota = parse_cpu_limit(read_seldom(cgroup, INNER_CPU_MAX, &text)).value > 0;
}

Reading cgroup_read_cpu_stat(Cgroup *cgroup, SlowReading *slow) {
    Text text;
    const char *stat = read_file(cgroup, CPU_STAT, &text);
    Reading usage = parse_keyed(stat, "usage_usec");

    if (slow) {
        if (cgroup->has_inner_quota)
            stat = read_file(cgroup, INNER_CPU_STAT, &text);
        slow->totals[TOTAL_PERIODS] = parse_keyed(stat, "nr_periods");
        slow->totals[TOTAL_THROTTLED_PERIODS] = parse_keyed(stat, "nr_throttled");
        slow->totals[TOTAL_THROTTLED_USEC] = parse_keyed(stat, "throttled_usec");
    }
    return usage;
}

void cgroup_read_memory_events(Cgroup *cgroup, SlowReading *slow) {
    Text text;
    const char *events = read_file(cgroup, MEMORY_EVENTS, &text);

    slow->totals[TOTAL_HIGH_EVENTS] = parse_keyed(events, "high");
    slow->totals[TOTAL_MAX_EVENTS] = parse_keyed(events, "max");
    slow->totals[TOTAL_OOM_EVENTS] = parse_keyed(events, "oom");
    slow->totals[TOTAL_OOM_KILLS] = parse_keyed(events, "oom_kill");
}

void cgroup_read_cpu_pressure(Cgroup *cgroup, SlowReading *slow) {
    Text text;

    slow->totals[TOTAL_CPU_SOME_USEC] = parse_pressure(read_file(cgroup, CPU_PRESSURE, &text), "some");
}

void cgroup_read_memory_pressure(Cgroup *cgroup, SlowReading *slow) {
    Text text;
    const char *memory = read_file(cgroup, MEMORY_PRESSURE, &text);

    slow->totals[TOTAL_MEMORY_SOME_USEC] = parse_pressure(memory, "some");
    slow->totals[TOTAL_MEMORY_FULL_USEC] = parse_pressure(memory, "full");
}

void cgroup_read_limits(Cgroup *cgroup, SlowReading *slow) {
    Text text;

    slow->cpu_limit_millicores = parse_cpu_limit(read_file(cgroup, CPU_MAX, &text));
    slow->memory_limit_bytes = parse_limit(read_file(cgroup, MEMORY_MAX, &text));
    /* The kubelet raises the pod's limit first, so read in this order it is never seen to lag. */
    slow->pod_memory_limit_bytes = parse_limit(read_seldom(cgroup, POD_MEMORY_MAX, &text));
    slow->pod_oom_events = parse_keyed(read_seldom(cgroup, POD_MEMORY_EVENTS, &text), "oom");
}

/* Known loads for the node tests. Static, so that it runs in any container. Takes steps, in order:
 *
 *   join CGROUP    move into a cgroup
 *   fork N         go on as N + 1 processes
 *   hold MIB       touch memory and keep it
 *   spike MIB      touch memory, keep it for 300 ms, and free it
 *   burn MS        use this much CPU time
 *   duty PERCENT   use this share of a CPU, for ever
 *   wake MS        wake this often and do nothing, for ever
 *   read FILE      read a file once
 *   thrash FILE    read a file over and over, for ever
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static long number(const char *text) {
    return strtol(text, NULL, 10);
}

static int64_t usec_on(clockid_t clock) {
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void spin_until(int64_t cpu_usec) {
    while (usec_on(CLOCK_THREAD_CPUTIME_ID) < cpu_usec)
        continue;
}

static char *touch(size_t size) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    for (size_t at = 0; at < size; at += 4096)
        memory[at] = 1;
    return memory;
}

static void join(const char *cgroup) {
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/cgroup.procs", cgroup);
    int fd = open(path, O_WRONLY);
    if (fd < 0 || write(fd, "0", 1) < 0)
        err(EXIT_FAILURE, "%s", path);
    close(fd);
}

static void multiply(const char *count) {
    for (long left = number(count); left > 0 && fork() != 0; left--)
        continue;
}

static void hold(const char *mib) {
    touch(number(mib) << 20);
}

static void spike(const char *mib) {
    char *memory = touch(number(mib) << 20);

    usleep(300000);
    munmap(memory, number(mib) << 20);
}

static void burn(const char *msec) {
    spin_until(usec_on(CLOCK_THREAD_CPUTIME_ID) + number(msec) * 1000);
}

/* Makes up for time that it was denied, so the mean holds on a busy machine. */
static void duty(const char *percent) {
    int64_t start = usec_on(CLOCK_MONOTONIC), used = usec_on(CLOCK_THREAD_CPUTIME_ID);

    for (;;) {
        spin_until(used + (usec_on(CLOCK_MONOTONIC) - start) * number(percent) / 100);
        usleep(10000);
    }
}

static void wake(const char *msec) {
    for (;;)
        usleep(number(msec) * 1000);
}

static void read_once(const char *path) {
    static char buffer[1 << 16];
    int fd = open(path, O_RDONLY);

    if (fd < 0)
        err(EXIT_FAILURE, "%s", path);
    while (read(fd, buffer, sizeof buffer) > 0)
        continue;
    close(fd);
}

static void thrash(const char *path) {
    for (;;)
        read_once(path);
}

static const struct Step {
    const char *name;
    void (*take)(const char *argument);
} steps[] = {
    { "join", join }, { "fork", multiply }, { "hold", hold },      { "spike", spike },   { "burn", burn },
    { "duty", duty }, { "wake", wake },     { "read", read_once }, { "thrash", thrash }, { NULL },
};

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i += 2) {
        const struct Step *step = steps;

        while (step->name && strcmp(step->name, argv[i]) != 0)
            step++;
        if (!step->name || i + 1 == argc)
            errx(2, "%s is no step, or lacks its argument", argv[i]);
        step->take(argv[i + 1]);
    }
    return EXIT_SUCCESS;
}

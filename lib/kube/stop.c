#include "lib/kube/stop.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

Stop stop_open(void) {
    Stop stop = { eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };

    if (stop.fd < 0)
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    return stop;
}

void stop_close(Stop *stop) {
    close(stop->fd);
    stop->fd = -1;
}

void stop_raise(const Stop *stop) {
    eventfd_write(stop->fd, 1);
}

bool stop_wait(const Stop *stop, const Stop *other, Duration duration) {
    struct pollfd fds[] = { { stop->fd, POLLIN }, { other ? other->fd : -1, POLLIN } };

    return TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), (int)(duration.usec / USEC_PER_MSEC))) > 0;
}

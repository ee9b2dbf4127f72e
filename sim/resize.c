#include "sim/resize.h"

#include <inttypes.h>

#define ANSWER(state, ...) ((ResizeAnswer){ state, g_strdup_printf(__VA_ARGS__) })

/* As the scheduler counts: all that run together, or an init container with the sidecars before it. */
static Amount pod_request(const ResizeCase *resize, Resource r, bool desired) {
    Amount together = 0, sidecars = 0, starting = 0;

    for (const Sizing *c = resize->containers; c < resize->containers + resize->count; c++) {
        Amount request = (desired ? c->desired : c->allocated).of[r].request;

        if (c->role == CONTAINER_INIT)
            starting = MAX(starting, sidecars + request);
        else
            together += request;
        if (c->role == CONTAINER_SIDECAR)
            sidecars += request;
    }
    return MAX(together, starting) + resize->overhead[r];
}

Amount resize_allocated(const ResizeCase *resize, Resource r) {
    return pod_request(resize, r, false);
}

static bool moves_request(const Sizing *c, Resource r) {
    return c->desired.of[r].request != c->allocated.of[r].request;
}

/* Only a Burstable container whose memory request is under its limit is given swap. */
static bool has_swap(const Sizes *sizes) {
    Size memory = sizes->of[RESOURCE_MEMORY];

    return memory.request > 0 && memory.request != memory.limit;
}

static const char *unsupported(const ResizeCase *resize, const Sizing *c) {
    if (resize->script->static_cpu_manager && resize->qos == POD_QOS_GUARANTEED &&
        moves_request(c, RESOURCE_CPU))
        return "Resize is infeasible for Guaranteed Pods alongside CPU Manager policy \"static\"";
    if (resize->script->swap && moves_request(c, RESOURCE_MEMORY) && !c->restart_on_resize[RESOURCE_MEMORY] &&
        (has_swap(&c->desired) || has_swap(&c->allocated)))
        return "In-place resize of containers with swap is not supported.";
    return NULL;
}

static ResizeAnswer too_large(const ResizeCase *resize, Resource r) {
    return ANSWER(RESIZE_INFEASIBLE,
                  "Node didn't have enough capacity: %s, requested: %" PRId64 ", capacity: %" PRId64,
                  resource_name(r), pod_request(resize, r, true), resize->allocatable[r]);
}

static ResizeAnswer no_room(const ResizeCase *resize, Resource r) {
    return ANSWER(RESIZE_DEFERRED,
                  "Node didn't have enough resource: %s, requested: %" PRId64 ", used: %" PRId64
                  ", capacity: %" PRId64,
                  resource_name(r), pod_request(resize, r, true), resize->taken[r], resize->allocatable[r]);
}

/* What a fault is blamed on. */
static Resource changed_resource(const ResizeCase *resize) {
    for (const Sizing *c = resize->containers; c < resize->containers + resize->count; c++)
        if (size_differs(c->desired.of[RESOURCE_CPU], c->allocated.of[RESOURCE_CPU]))
            return RESOURCE_CPU;
    return RESOURCE_MEMORY;
}

ResizeAnswer resize_admit(const ResizeCase *resize) {
    static const Resource memory_first[] = { RESOURCE_MEMORY, RESOURCE_CPU };

    if (resize->script->resize == RESIZE_FAULT_INFEASIBLE)
        return too_large(resize, changed_resource(resize));
    if (resize->script->resize == RESIZE_FAULT_DEFERRED)
        return no_room(resize, changed_resource(resize));

    for (const Sizing *c = resize->containers; c < resize->containers + resize->count; c++)
        if (unsupported(resize, c))
            return ANSWER(RESIZE_INFEASIBLE, "%s", unsupported(resize, c));
    for (size_t i = 0; i < G_N_ELEMENTS(memory_first); i++)
        if (pod_request(resize, memory_first[i], true) > resize->allocatable[memory_first[i]])
            return too_large(resize, memory_first[i]);
    FOR_EACH_RESOURCE (r) {
        Amount request = pod_request(resize, r, true);

        if (request > 0 && request > resize->allocatable[r] - resize->taken[r])
            return no_room(resize, r);
    }
    return (ResizeAnswer){ RESIZE_CLEAR };
}

bool resize_restarts(const Sizing *container) {
    FOR_EACH_RESOURCE (r)
        if (container->restart_on_resize[r] &&
            size_differs(container->allocated.of[r], container->actual.of[r]))
            return container->running;
    return false;
}

/* A first limit counts as a lower one. */
static bool squeezes(Amount limit_before, Amount limit, Amount in_use) {
    return limit > 0 && (limit_before == 0 || limit < limit_before) && in_use >= limit;
}

static Amount memory_kept(const Sizing *c) {
    return c->running && !resize_restarts(c) ? c->memory_current : 0;
}

/* The pod's cgroup has a limit only if every container has. */
static Amount pod_memory_limit(const ResizeCase *resize, bool allocated) {
    Amount sum = resize->overhead[RESOURCE_MEMORY];

    for (const Sizing *c = resize->containers; c < resize->containers + resize->count; c++) {
        Amount limit = (allocated ? c->allocated : c->actual).of[RESOURCE_MEMORY].limit;

        if (limit == 0)
            return 0;
        if (c->role != CONTAINER_INIT)
            sum += limit;
    }
    return sum;
}

static char *complaint(const char *whose, Amount limit, Amount in_use) {
    return g_strdup_printf("attempting to set %s memory limit (%" PRId64 ") below current usage (%" PRId64
                           ")",
                           whose, limit, in_use);
}

static ResizeAnswer check_memory(const ResizeCase *resize) {
    g_autoptr(GPtrArray) complaints = g_ptr_array_new_null_terminated(0, g_free, true);
    Amount pod_in_use = 0, pod_limit = pod_memory_limit(resize, true);

    for (const Sizing *c = resize->containers; c < resize->containers + resize->count; c++) {
        Amount limit = c->allocated.of[RESOURCE_MEMORY].limit;
        g_autofree char *whose = g_strdup_printf("container \"%s\"", c->name);

        pod_in_use += memory_kept(c);
        if (squeezes(c->actual.of[RESOURCE_MEMORY].limit, limit, memory_kept(c)))
            g_ptr_array_add(complaints, complaint(whose, limit, memory_kept(c)));
    }
    if (squeezes(pod_memory_limit(resize, false), pod_limit, pod_in_use))
        g_ptr_array_insert(complaints, 0, complaint("pod", pod_limit, pod_in_use));
    if (complaints->len == 0)
        return (ResizeAnswer){ RESIZE_CLEAR };

    g_autofree char *list = g_strjoinv(", ", (char **)complaints->pdata);
    return ANSWER(RESIZE_ERROR,
                  complaints->len > 1 ? "cannot decrease memory limits: [%s]"
                                      : "cannot decrease memory limits: %s",
                  list);
}

ResizeAnswer resize_enact(const ResizeCase *resize, Duration waited) {
    if (resize->script->resize == RESIZE_FAULT_STUCK || waited.usec < resize->script->resize_delay.usec)
        return (ResizeAnswer){ RESIZE_UNDER_WAY };
    if (resize->script->resize == RESIZE_FAULT_ERROR)
        return ANSWER(RESIZE_ERROR, "failed to update container resources: the runtime did not answer");
    return check_memory(resize);
}

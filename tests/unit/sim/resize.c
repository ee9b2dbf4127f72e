#include "sim/resize.h"

#include "tests/unit/harness.h"

/* clang-format off */
#define SIZES(cpu, memory_mib, memory_limit_mib) { { { cpu, 0 }, { (memory_mib) * MIB, (memory_limit_mib) * MIB } } }
/* clang-format on */

typedef struct {
    const char *name;
    Sizing containers[3];
    Script script;
    PodQos qos;
    Amount taken_cpu, overhead_cpu;
    Duration waited;
    ResizeState state;
    const char *message;
} Row;

/* The node has 2 CPUs and 1Gi. */
static const Row admissions[] = {
    { "exactly the room that is left", { { "a", .desired = SIZES(1500, 0, 0) } }, .taken_cpu = 500 },
    { "one millicore more",
      { { "a", .desired = SIZES(1501, 0, 0) } },
      .taken_cpu = 500,
      .state = RESIZE_DEFERRED,
      .message = "Node didn't have enough resource: cpu, requested: 1501, used: 500, capacity: 2000" },
    { "more than the node",
      { { "a", .desired = SIZES(2001, 0, 0) } },
      .state = RESIZE_INFEASIBLE,
      .message = "Node didn't have enough capacity: cpu, requested: 2001, capacity: 2000" },
    { "memory is blamed first",
      { { "a", .desired = SIZES(3000, 2048, 0) } },
      .state = RESIZE_INFEASIBLE,
      .message = "capacity: memory, requested: 2147483648" },
    { "a resource that is not requested needs no room",
      { { "a", .desired = SIZES(0, 1, 0) } },
      .taken_cpu = 3000 },
    { "sidecars and overhead count",
      { { "a", .desired = SIZES(1000, 0, 0) }, { "b", CONTAINER_SIDECAR, .desired = SIZES(1000, 0, 0) } },
      .overhead_cpu = 1,
      .state = RESIZE_INFEASIBLE,
      .message = "requested: 2001" },
    { "an init container counts with the sidecars before it",
      { { "a", .desired = SIZES(100, 0, 0) },
        { "b", CONTAINER_SIDECAR, .desired = SIZES(600, 0, 0) },
        { "c", CONTAINER_INIT, .desired = SIZES(1500, 0, 0) } },
      .state = RESIZE_INFEASIBLE,
      .message = "requested: 2100" },
    { "and not with those after it",
      { { "a", .desired = SIZES(100, 0, 0) },
        { "c", CONTAINER_INIT, .desired = SIZES(1500, 0, 0) },
        { "b", CONTAINER_SIDECAR, .desired = SIZES(600, 0, 0) } } },
    { "swap refuses a memory request",
      { { "a", .desired = SIZES(0, 2, 0), .allocated = SIZES(0, 1, 0) } },
      { .swap = true },
      .state = RESIZE_INFEASIBLE,
      .message = "with swap is not supported" },
    { "swap allows CPU",
      { { "a", .desired = SIZES(2, 1, 0), .allocated = SIZES(1, 1, 0) } },
      { .swap = true } },
    { "swap allows a restart",
      { { "a", .restart_on_resize = { false, true }, .desired = SIZES(0, 2, 0),
          .allocated = SIZES(0, 1, 0) } },
      { .swap = true } },
    { "the static CPU manager refuses a Guaranteed pod's CPU",
      { { "a", .desired = SIZES(1000, 0, 0) } },
      { .static_cpu_manager = true },
      POD_QOS_GUARANTEED,
      .state = RESIZE_INFEASIBLE,
      .message = "CPU Manager" },
    { "but not a Burstable one's",
      { { "a", .desired = SIZES(1000, 0, 0) } },
      { .static_cpu_manager = true },
      POD_QOS_BURSTABLE },
    { "a fault blames what changed",
      { { "a", .desired = SIZES(0, 1, 0) } },
      { .resize = RESIZE_FAULT_DEFERRED },
      .state = RESIZE_DEFERRED,
      .message = "resource: memory" },
};

#define SQUEEZED(from_mib, to_mib, bytes)                                                                    \
    .allocated = SIZES(0, 0, to_mib), .actual = SIZES(0, 0, from_mib), .running = true,                      \
    .memory_current = (bytes)

static const Row enactments[] = {
    { "a limit just over usage", { { "a", SQUEEZED(8, 4, 4 * MIB - 1) } } },
    { "a limit at usage",
      { { "a", SQUEEZED(8, 4, 4 * MIB) } },
      .state = RESIZE_ERROR,
      .message =
          "cannot decrease memory limits: [attempting to set pod memory limit (4194304) below current usage "
          "(4194304), attempting to set container \"a\" memory limit (4194304) below current usage "
          "(4194304)]" },
    { "a pod without a limit",
      { { "a", SQUEEZED(8, 4, 5 * MIB) }, { "b" } },
      .state = RESIZE_ERROR,
      .message = "limits: attempting to set container \"a\"" },
    { "a first limit", { { "a", SQUEEZED(0, 4, 5 * MIB) } }, .state = RESIZE_ERROR, .message = "(5242880)" },
    { "a full container whose limit stays", { { "a", SQUEEZED(4, 4, 4 * MIB) } } },
    { "a restart frees the memory",
      { { "a", .restart_on_resize = { false, true }, SQUEEZED(8, 4, 5 * MIB) } } },
    { "a delay that has not passed",
      { { "a" } },
      { .resize_delay = { 2 } },
      .waited = { 1 },
      .state = RESIZE_UNDER_WAY },
    { "a delay that has", { { "a" } }, { .resize_delay = { 2 } }, .waited = { 2 } },
    { "stuck", { { "a" } }, { .resize = RESIZE_FAULT_STUCK }, .state = RESIZE_UNDER_WAY },
};

static ResizeCase case_of(const Row *row) {
    ResizeCase resize = {
        row->containers,
        .qos = row->qos,
        .overhead = { row->overhead_cpu },
        .allocatable = { 2000, GIB },
        .taken = { row->taken_cpu },
        .script = &row->script,
    };

    while (resize.count < G_N_ELEMENTS(row->containers) && row->containers[resize.count].name)
        resize.count++;
    return resize;
}

static void expect(const Row *row, ResizeAnswer answer) {
    g_autofree char *message = answer.message;

    assert_int_equal(answer.state, row->state);
    if (row->message)
        assert_contains(message, row->message);
    else
        assert_null(message);
}

static void check_admission(void **state) {
    ResizeCase resize = case_of(*state);

    expect(*state, resize_admit(&resize));
}

static void check_enactment(void **state) {
    const Row *row = *state;
    ResizeCase resize = case_of(row);

    expect(row, resize_enact(&resize, row->waited));
}

int main(void) {
    return RUN_ROWS(admissions, check_admission) + RUN_ROWS(enactments, check_enactment);
}

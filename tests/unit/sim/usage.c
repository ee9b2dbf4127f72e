#include "sim/usage/usage.h"

#include "tests/unit/harness.h"
#include "tests/unit/sim/usage_fixture.h"

#include <math.h>

#define CLUSTER(name, spec) "{kind: ClusterResourceUsage, metadata: {name: " name "}, spec: {" spec "}}"
#define OWN(spec) "{kind: ResourceUsage, metadata: {name: p, namespace: a}, spec: {" spec "}}"
#define EVERY(usage) "usages: [{usage: {" usage "}}]"
#define ONLY(container, usage) "usages: [{containers: [" container "], usage: {" usage "}}]"

typedef struct {
    UsageSet *set;
    json_t *pod, *node;
    GRand *random;
    WallTime now;
    int fetches;
} Bench;

static Bench bench_new(void) {
    return (Bench){ usage_set_new(), fixture_pod(), fixture_node(), g_rand_new_with_seed(3), FIXTURE_NOW };
}

static void bench_clear(Bench *bench) {
    usage_set_free(bench->set);
    json_decref(bench->pod);
    json_decref(bench->node);
    g_rand_free(bench->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static bool put(Bench *bench, const char *yaml, GError **error) {
    json_auto_t *object = fixture_object(yaml);
    bool own = g_str_equal(json_string_at(object, "kind"), "ResourceUsage");

    return usage_set_put(bench->set, own ? USAGE_OF_POD : USAGE_OF_CLUSTER, object, error);
}

static const json_t *lend_pod(void *data) {
    Bench *bench = data;

    bench->fetches++;
    return bench->pod;
}

static const json_t *lend_node(void *data) {
    Bench *bench = data;

    bench->fetches++;
    return bench->node;
}

/* `where` is "namespace/pod/container". */
static UsageReading read_at(Bench *bench, const char *where) {
    g_auto(GStrv) parts = g_strsplit(where, "/", 3);
    UsageQuery query = {
        parts[0], parts[1], parts[2], lend_pod, lend_node, bench, bench->now, bench->random
    };
    UsageReading reading;

    bool sound = usage_read(bench->set, &query, &reading);
    assert_int_equal(sound, !isnan(reading.value[RESOURCE_CPU] + reading.value[RESOURCE_MEMORY]));
    return reading;
}

static void assert_uses(Bench *bench, const char *where, double cpu, double memory) {
    g_auto(UsageReading) got = read_at(bench, where);

    if (got.value[RESOURCE_CPU] != cpu || got.value[RESOURCE_MEMORY] != memory)
        fail_msg("%s uses %.17g and %.17g", where, got.value[RESOURCE_CPU], got.value[RESOURCE_MEMORY]);
}

typedef struct {
    const char *name;
    const char *objects[3];
    struct {
        const char *where;
        double cpu, memory;
    } want[4];
} Lookup;

/* clang-format off */
static const Lookup lookups[] = {
    { "a value wins over an expression, which is never looked at",
      { OWN(EVERY("cpu: {value: 1, expression: '1 / 0'}, memory: {value: 1Ki, expression: '('}")) },
      { { "a/p/app", 1, 1024 } } },
    { "a named group wins wherever it stands, and groups are not merged",
      { OWN("usages: [{usage: {cpu: 1, memory: 2}}, {containers: [app], usage: {cpu: 3}},"
            "{containers: [app], usage: {cpu: 4}}, {containers: [], usage: {cpu: 5}}]") },
      { { "a/p/app", 3, 0 }, { "a/p/side", 1, 2 } } },
    { "a ResourceUsage is for one pod",
      { OWN(EVERY("cpu: 1")) },
      { { "a/p/app", 1 }, { "a/q/app", 0 }, { "b/p/app", 0 } } },
    { "both lists of a selector must hold",
      { CLUSTER("c", "selector: {matchNamespaces: [a], matchNames: [p]}, " EVERY("cpu: 1")) },
      { { "a/p/app", 1 }, { "a/q/app", 0 }, { "b/p/app", 0 } } },
    { "an empty list allows everything, and there are no wildcards",
      { CLUSTER("c", "selector: {matchNamespaces: [], matchNames: [p, 'q*']}, " EVERY("cpu: 1")) },
      { { "b/p/app", 1 }, { "b/q1/app", 0 } } },
    { "the first name with a group is used, loaded first",
      { CLUSTER("a", ONLY("app", "cpu: 1")), CLUSTER("b", EVERY("cpu: 2, memory: 2")) },
      { { "a/p/app", 1, 0 }, { "a/p/side", 2, 2 } } },
    { "the first name with a group is used, loaded last",
      { CLUSTER("b", EVERY("cpu: 2, memory: 2")), CLUSTER("a", ONLY("app", "cpu: 1")) },
      { { "a/p/app", 1, 0 }, { "a/p/side", 2, 2 } } },
    { "an object replaces its earlier self",
      { CLUSTER("a", EVERY("cpu: 1")), CLUSTER("a", ONLY("app", "cpu: 2")) },
      { { "a/p/app", 2 }, { "a/p/side", 0 } } },
    { "bare quantities are values",
      { OWN(EVERY("cpu: 100m, memory: 100Mi, example.com/gpu: 1")) },
      { { "a/p/app", 0.1, 104857600 } } },
    { "a bare 2u is a quantity, and a bare number is exact",
      { OWN(EVERY("cpu: 2u, memory: 0.1")) },
      { { "a/p/app", 0.000002, 0.1 } } },
    { "other scalars are expressions, for native sidecars too",
      { OWN(EVERY("cpu: container.resources.requests.cpu || 100m")) },
      { { "a/p/app", 0.2 }, { "a/p/side", 0.1 }, { "a/p/proxy", 0.03 } } },
};
/* clang-format on */

static void check_lookup(void **state) {
    const Lookup *row = *state;
    g_auto(Bench) bench = bench_new();

    for (const char *const *object = row->objects; *object; object++)
        assert_true(put(&bench, *object, NULL));
    for (size_t i = 0; row->want[i].where; i++)
        assert_uses(&bench, row->want[i].where, row->want[i].cpu, row->want[i].memory);
}

typedef struct {
    const char *name, *cpu, *says;
    bool loads;
} Fault;

static const Fault faults[] = {
    { "a malformed expression", "'1 +'", "column 4: expected a value" },
    { "an oversized expression", NULL, "column 4097: the expression is longer" },
    { "a failing expression", "{expression: 1m / 0}", "column 4: division by zero", .loads = true },
    { "a negative value", "-1m", "\"-1m\" is negative" },
    { "an expression as a value", "{value: 1m * 2}", "\"1m * 2\" has an unknown suffix" },
    { "an empty entry", "{}", "needs a value or an expression" },
    { "a misspelt entry", "{valu: 1}", "an entry has no field \"valu\"" },
    { "a list", "[1]", "\"[1]\" is not a quantity" },
};

static void check_fault(void **state) {
    const Fault *row = *state;
    g_auto(Bench) bench = bench_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *huge = g_strnfill(EXPR_MAX_BYTES + 1, '1');
    g_autofree char *says = g_strconcat("ResourceUsage a/p: container app: cpu: ", row->says, NULL);
    g_autofree char *object = g_strdup_printf(
        OWN("usages: [{containers: [app], usage: {cpu: %s%s, memory: 1}}, {usage: {cpu: 2}}]"),
        row->cpu ? row->cpu : "x", row->cpu ? "" : huge);

    assert_true(put(&bench, CLUSTER("c", EVERY("cpu: 9")), NULL));
    assert_int_equal(put(&bench, object, &error), row->loads);
    if (!row->loads)
        assert_error_says(error, says);

    g_auto(UsageReading) reading = read_at(&bench, "a/p/app");
    assert_error_says(reading.error[RESOURCE_CPU], says);
    assert_true(isnan(reading.value[RESOURCE_CPU]) && reading.value[RESOURCE_MEMORY] == 1);
    assert_uses(&bench, "a/p/side", 2, 0);
}

typedef struct {
    const char *name, *object;
} Misshapen;

static const Misshapen misshapen[] = {
    { "spec has no field \"usage\"", OWN("usage: []") },
    { "spec.usages must be a list", OWN("usages: {cpu: 1}") },
    { "spec.usages[0] has no field \"cpu\"", OWN("usages: [{cpu: 1}]") },
    { "spec.usages[0].usage must be a map", OWN("usages: [{usage: 1}]") },
    { "spec.usages[0].containers must be a list of strings", OWN("usages: [{containers: app}]") },
    { "spec.selector has no field \"matchLabels\"", CLUSTER("c", "selector: {matchLabels: {}}") },
};

static void check_misshapen(void **state) {
    const Misshapen *row = *state;
    g_auto(Bench) bench = bench_new();
    g_autoptr(GError) error = NULL;

    assert_false(put(&bench, row->object, &error));
    assert_error_says(error, row->name);

    g_auto(UsageReading) reading = read_at(&bench, "a/p/app");
    assert_error_says(reading.error[RESOURCE_MEMORY], row->name);
}

typedef struct {
    const char *name;
    unsigned inputs;
    int fetches;
} Dependence;

static const Dependence dependences[] = {
    { "100m * 2", 0, 0 },
    { "true ? 1.0 : node.SinceSecond() * Rand()", 0, 0 },
    { "size(container.name) + size(pod.spec.containers)", USAGE_READS_POD, 1 },
    { "node.SinceSecond()", USAGE_READS_NODE | USAGE_READS_CLOCK, 1 },
    { "Now().UnixSecond() * Rand()", USAGE_READS_CLOCK | USAGE_READS_RANDOM, 0 },
};

static void check_dependence(void **state) {
    const Dependence *row = *state;
    g_auto(Bench) bench = bench_new();
    g_autofree char *object = g_strdup_printf(OWN(EVERY("cpu: '%s', memory: '%s'")), row->name, row->name);

    assert_true(put(&bench, object, NULL));
    g_auto(UsageReading) reading = read_at(&bench, "a/p/app");
    assert_int_equal(reading.inputs, row->inputs);
    assert_int_equal(bench.fetches, row->fetches);
}

#define FROM_ANNOTATION(resource, fallback)                                                                  \
    resource ": {expression: '\"kwok.x-k8s.io/usage-" resource "\" in pod.metadata.annotations\n\n"          \
             "  ? Quantity(pod.metadata.annotations[\"kwok.x-k8s.io/usage-" resource "\"])\n\n"              \
             "  : Quantity(\"" fallback "\")'},"

static void usage_follows_annotations(G_GNUC_UNUSED void **state) {
    g_auto(Bench) bench = bench_new();

    assert_true(put(
        &bench, CLUSTER("c", EVERY(FROM_ANNOTATION("cpu", "1m") FROM_ANNOTATION("memory", "1Mi"))), NULL));
    json_object_del(json_at(bench.pod, "metadata"), "annotations");
    assert_uses(&bench, "a/p/app", 0.001, 1048576);

    json_put(bench.pod, "metadata.annotations",
             fixture_object("{kwok.x-k8s.io/usage-cpu: 100m, kwok.x-k8s.io/usage-memory: 100Mi}"));
    assert_uses(&bench, "a/p/app", 0.1, 104857600);
    assert_uses(&bench, "a/p/side", 0.1, 104857600);
}

static void a_pods_own_object_hides_the_clusters_until_deleted(G_GNUC_UNUSED void **state) {
    g_auto(Bench) bench = bench_new();

    assert_true(put(&bench, OWN(ONLY("app", "cpu: 1")), NULL));
    assert_true(put(&bench, CLUSTER("c", EVERY("cpu: 2")), NULL));
    assert_uses(&bench, "a/p/app", 1, 0);
    assert_false(read_at(&bench, "a/p/side").matched);

    usage_set_remove(bench.set, USAGE_OF_POD, "a", "p");
    assert_uses(&bench, "a/p/side", 2, 0);
    usage_set_remove(bench.set, USAGE_OF_CLUSTER, NULL, "c");
    assert_false(read_at(&bench, "a/p/side").matched);
}

static void a_fixed_clock_and_seed_repeat_the_samples(G_GNUC_UNUSED void **state) {
    double samples[2][50];

    for (size_t run = 0; run < 2; run++) {
        g_auto(Bench) bench = bench_new();

        assert_true(put(&bench, OWN(EVERY("cpu: pod.SinceSecond() + Rand()")), NULL));
        for (size_t i = 0; i < G_N_ELEMENTS(samples[run]); i++) {
            samples[run][i] = read_at(&bench, "a/p/app").value[RESOURCE_CPU];
            assert_true(floor(samples[run][i]) == (double)(600 + i) && samples[run][i] > (double)(600 + i));
            bench.now = wall_add(bench.now, SECONDS(1));
        }
    }
    assert_memory_equal(samples[0], samples[1], sizeof samples[0]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usage_follows_annotations),
        cmocka_unit_test(a_pods_own_object_hides_the_clusters_until_deleted),
        cmocka_unit_test(a_fixed_clock_and_seed_repeat_the_samples),
    };

    return RUN_ROWS(lookups, check_lookup) + RUN_ROWS(faults, check_fault) +
           RUN_ROWS(misshapen, check_misshapen) + RUN_ROWS(dependences, check_dependence) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

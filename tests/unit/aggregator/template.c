#include "tests/unit/kube/support.h"

#include "aggregator/policy/workload/template.h"

#define RESOURCES(cpu, memory) "{requests: {cpu: " cpu ", memory: " memory "}}"
/* clang-format off */
#define SIZES(cpu, cpu_limit, memory, memory_limit)                                                          \
    {                                                                                                        \
        {                                                                                                    \
            { cpu, cpu_limit }, {                                                                            \
                (memory) * MIB, (memory_limit) * MIB                                                         \
            }                                                                                                \
        }                                                                                                    \
    }
/* clang-format on */

/* With `ours`, the note says that we wrote these sizes. */
static Workload *workload_with(const char *resources, const char *ours) {
    json_auto_t *json = tree("metadata: {name: web, resourceVersion: '7'}");

    json_put(json, "spec.template.spec.containers",
             json_pack("[{s:s,s:o}]", "name", "app", "resources", tree(resources)));
    if (ours) {
        json_auto_t *note = json_pack("{s:{s:o}}", "containers", "app", tree(ours));
        g_autofree char *text = json_to_text(note);

        json_put(json, "metadata.annotations", json_pack("{s:s}", PERSISTED_ANNOTATION, text));
    }
    return kube_object_parse(&kube_deployments, json, NULL);
}

#define GUARANTEED_512 "{requests: {memory: 512Mi}, limits: {memory: 512Mi}}"

static const struct Restore {
    const char *name, *resources, *ours, *verdict;
    Sizes safe, wanted;
} restores[] = {
    { "our sizes go back", RESOURCES("300m", "64Mi"), RESOURCES("300m", "64Mi"), "notready",
      SIZES(500, 0, 64, 0), SIZES(500, 0, 64, 0) },
    { "sizes that we never wrote stay", RESOURCES("300m", "64Mi"), NULL, "notready", SIZES(500, 0, 64, 0),
      SIZES(300, 0, 64, 0) },
    { "somebody's later edit stays", RESOURCES("2", "64Mi"), RESOURCES("300m", "64Mi"), "notready",
      SIZES(500, 0, 64, 0), SIZES(2000, 0, 64, 0) },
    { "a limit that the pod could not lower does go back", GUARANTEED_512, GUARANTEED_512, "notready",
      SIZES(0, 0, 256, 256), SIZES(0, 0, 256, 256) },
    { "a limit that the pod never had goes", GUARANTEED_512, GUARANTEED_512, "restart", SIZES(0, 0, 256, 0),
      SIZES(0, 0, 256, 0) },
    { "a LimitRange's default is not copied", RESOURCES("200m", "64Mi"), RESOURCES("200m", "64Mi"), "restart",
      SIZES(100, 200, 64, 0), SIZES(100, 0, 64, 0) },
    { "an OOM kill takes no memory away", RESOURCES("300m", "512Mi"), RESOURCES("300m", "512Mi"), "oomkill",
      SIZES(500, 0, 256, 0), SIZES(500, 0, 512, 0) },
};

static void check_restore(void **state) {
    const struct Restore *row = *state;
    g_autoptr(Workload) workload = workload_with(row->resources, row->ours);
    RecordedContainer recorded = { .safe = row->safe, .reverted = (char *)row->verdict };
    Sizes got = template_restored(workload, &workload->containers[0], &recorded);

    assert_memory_equal(&got, &row->wanted, sizeof got);
}

static const struct Difference {
    const char *name, *resources;
    Sizes wanted;
    bool differs, much;
} differences[] = {
    { "the same", RESOURCES("300m", "64Mi"), SIZES(300, 0, 64, 0) },
    { "a request that follows from the limit", "limits: {cpu: 300m}", SIZES(300, 300, 0, 0) },
    { "a wobble", RESOURCES("300m", "64Mi"), SIZES(329, 0, 66, 0), true },
    { "ten percent", RESOURCES("300m", "64Mi"), SIZES(330, 0, 64, 0), true, true },
    { "a first request", "requests: {cpu: 300m}", SIZES(300, 0, 64, 0), true, true },
    { "a limit alone", GUARANTEED_512, SIZES(0, 0, 512, 600), true, true },
    { "a small step into the bounds", RESOURCES("1050m", "64Mi"), SIZES(1000, 0, 64, 0), true, true },
};

static void check_difference(void **state) {
    const struct Difference *row = *state;
    g_autoptr(Workload) workload = workload_with(row->resources, NULL);
    Policy policy = { .of = { { .max_allowed = 1000 }, { .max_allowed = AMOUNT_UNLIMITED } } };

    assert_int_equal(template_differs(workload, &row->wanted), row->differs);
    assert_int_equal(template_differs_much(workload, &row->wanted, &policy), row->much);
}

static void a_patch_names_only_what_changes(G_GNUC_UNUSED void **state) {
    g_autoptr(Workload) workload =
        workload_with("{requests: {cpu: 0.5, memory: 64M}, limits: {cpu: 4, nvidia.com/gpu: 1}}", "{}");
    json_auto_t *patch = template_patch(workload, &(Sizes){ { { 2000 }, { 64000000 } } }, (WallTime){ 0 });

    assert_json(json_at(patch, "spec.template.spec"),
                "{'containers':[{'name':'app','resources':{'requests':{'cpu':'2'},'limits':{'cpu':null}}}]}");
    assert_string_equal(json_string_at(patch, "metadata.resourceVersion"), "7");
    assert_json(json_at(patch, "metadata.annotations"), "{'attune.io/persisted':'{\\'containers\\':{}}'}");
}

int main(void) {
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_patch_names_only_what_changes) };

    return RUN_ROWS(restores, check_restore) + RUN_ROWS(differences, check_difference) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/unit/kube/support.h"

#include "aggregator/apply/record.h"
#include "aggregator/policy/workload/hpa.h"

static const struct Formula {
    const char *name;
    int64_t first_target;
    Amount first_request;
    Size now;
    int64_t wanted;
} formulas[] = {
    { "a limit leaves room above 100", 70, 500, { 300, 1000 }, 116 },
    { "no limit stops at 100", 70, 500, { 300 }, 100 },
    { "a near limit is the cap", 70, 500, { 300, 330 }, 110 },
    { "never zero", 10, 1, { 4000 }, 1 },
    { "the first request has the first target", 150, 500, { 500 }, 150 },
    { "huge figures", INT32_MAX, AMOUNT_HUGE, { 1, AMOUNT_HUGE }, INT32_MAX },
};

static void check_formula(void **state) {
    const struct Formula *row = *state;

    assert_int_equal(hpa_target_for(row->first_target, row->first_request, row->now), row->wanted);
}

#define AT(percent) "target: {type: Utilization, averageUtilization: " #percent "}"
#define CPU(percent) "{resource: {name: cpu, " AT(percent) "}}"
#define STORED(target, request)                                                                              \
    "annotations: {attune.io/original-target-cpu: '" target "', attune.io/original-cpu-request: " request "}"

/* Each pod's container "app" began with 200m and 100Mi, and now has 200Mi. */
static const struct Retune {
    const char *name, *metric, *metadata;
    Amount requests[5];
    const char *story, *annotations;
    Amount sidecar;
} retunes[] = {
    { "five pods count as one",
      CPU(80),
      "",
      { 400, 400, 400, 400, 400 },
      "cpu target 80% to 40%",
      "{'attune.io/original-target-cpu':'80','attune.io/original-cpu-request':'200m'}" },
    { "unlike pods count by their mean",
      CPU(40),
      STORED("80", "200m"),
      { 400, 400, 400, 800, 800 },
      "cpu target 40% to 28%" },
    { "a tuned target stays", CPU(40), STORED("80", "200m"), { 400 }, "" },
    { "a revert brings the first target back",
      CPU(40),
      STORED("80", "200m"),
      { 200 },
      "cpu target 40% to 80%" },
    { "mangled annotations start over", CPU(80), STORED("many", "200m"), { 400 }, "cpu target 80% to 40%" },
    { "an HPA younger than the resize is right",
      CPU(80),
      "creationTimestamp: '2030-01-01T00:00:00Z'",
      { 400 },
      "" },
    { "no pods, no change", CPU(40), STORED("80", "200m"), { 0 }, "" },
    { "every container counts", CPU(80), "", { 400 }, "cpu target 80% to 53%", .sidecar = 200 },
    { "one container's metric",
      "{containerResource: {name: cpu, container: app, " AT(80) "}}",
      "",
      { 400 },
      "cpu target 80% to 40%",
      "{'attune.io/original-target-cpu.app':'80','attune.io/original-cpu-request.app':'200m'}",
      200 },
    { "memory",
      "{resource: {name: memory, " AT(60) "}}",
      "",
      { 400 },
      "memory target 60% to 30%",
      "{'attune.io/original-target-memory':'60','attune.io/original-memory-request':'100Mi'}" },
    { "an absolute target", "{resource: {name: cpu, target: {averageValue: 1}}}", "", { 400 }, "" },
};

static void add_pod(GPtrArray *pods, GPtrArray *records, Amount request, Amount sidecar) {
    Sizes now = { { { request }, { 200 * MIB } } };
    json_auto_t *json = json_pack("{s:{s:s},s:{s:[{s:s,s:o}]}}", "metadata", "name", "web", "spec",
                                  "containers", "name", "app", "resources", sizes_to_json(&now));
    Record *record = record_parse("{\"applied\":\"2026-01-01T00:00:00Z\"}");

    if (sidecar)
        json_array_append_new(
            json_at(json, "spec.containers"),
            json_pack("{s:s,s:o}", "name", "proxy", "resources", sizes_to_json(&(Sizes){ { { sidecar } } })));
    record_add(record, "app", &(Sizes){ { { 200 }, { 100 * MIB } } }, &now);
    g_ptr_array_add(pods, kube_object_parse(&kube_pods, json, NULL));
    g_ptr_array_add(records, record);
}

static void check_retune(void **state) {
    static const KubeKind kind = { "autoscaling/v2", "hpas", "HPA", true, KUBE_DOCUMENT };
    const struct Retune *row = *state;
    g_autofree char *text =
        g_strdup_printf("{metadata: {name: web, %s}, spec: {metrics: [%s]}}", row->metadata, row->metric);
    g_autoptr(Document) hpa = object_from(&kind, text);
    g_autoptr(GPtrArray) pods = g_ptr_array_new_with_free_func((GDestroyNotify)kube_object_unref);
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    g_autoptr(GString) story = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(row->requests) && row->requests[i]; i++)
        add_pod(pods, records, row->requests[i], row->sidecar);

    json_auto_t *patch = hpa_patch(hpa, pods, records, false, story);
    assert_string_equal(story->str, row->story);
    assert_int_equal(patch != NULL, *row->story != '\0');
    if (row->annotations)
        assert_json(json_at(patch, "metadata.annotations"), row->annotations);
}

int main(void) {
    return RUN_ROWS(formulas, check_formula) + RUN_ROWS(retunes, check_retune);
}

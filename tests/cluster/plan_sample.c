/* plan-sample FIRST_SEED COUNT: prints generated pods and what the planner makes of them, one object a line.
 */
#include "aggregator/apply/record.h"
#include "attune/base/quantity.h"
#include "tests/unit/sizing/specimen.h"

#include <stdio.h>
#include <stdlib.h>

static void put_amount(json_t *item, const char *key, Resource r, Resource unit, Amount amount) {
    g_autofree char *path = g_strjoin(".", key, resource_name(r), NULL);

    if (amount)
        json_put(item, path, json_string(amount_format(unit, amount).s));
}

/* Adds an item of a LimitRange's spec.limits, unless it would be empty. */
static void add_range(json_t *items, const char *type, const Range ranges[RESOURCE_COUNT]) {
    json_auto_t *item = json_pack("{s:s}", "type", type);

    FOR_EACH_RESOURCE (r) {
        put_amount(item, "min", r, r, ranges[r].min);
        put_amount(item, "max", r, r, ranges[r].max);
        put_amount(item, "maxLimitRequestRatio", r, RESOURCE_CPU, ranges[r].max_ratio_milli);
    }
    if (json_object_size(item) > 1)
        json_array_append(items, item);
}

static void print_sample(uint32_t seed) {
    Specimen specimen;

    specimen_make(&specimen, seed);

    g_autofree Plan *plan = plan_pod(&specimen.input);
    json_auto_t *line =
        json_pack("{s:I,s:b,s:[],s:o,s:o}", "seed", (json_int_t)seed, "changes", plan->changes, "limits",
                  "before", specimen_pod(&specimen, NULL), "after", specimen_pod(&specimen, plan));
    add_range(json_at(line, "limits"), "Container", specimen.input.namespace.container);
    add_range(json_at(line, "limits"), "Pod", specimen.input.namespace.pod);
    if (specimen.input.purpose != PURPOSE_NEW_POD)
        json_put(line, "patch", specimen_patch(&specimen, plan));

    g_autofree char *text = json_to_text(line);
    puts(text);
}

int main(int argc, char **argv) {
    guint64 first = 0, count = 0;

    if (argc != 3 || !g_ascii_string_to_unsigned(argv[1], 10, 0, INT32_MAX, &first, NULL) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 0, INT32_MAX, &count, NULL)) {
        g_printerr("usage: plan-sample FIRST_SEED COUNT\n");
        return 2;
    }
    for (guint64 seed = first; seed < first + count; seed++)
        print_sample((uint32_t)seed);
    return EXIT_SUCCESS;
}

#include "tests/unit/harness.h"
#include "tests/unit/sim/usage_fixture.h"

#define A "pod.metadata.annotations"
#define R "container.resources.requests"
#define SIDE 1

/* An expression is its own test's name. */
typedef struct {
    const char *name;
    double want;
    size_t container;
} Figure;

typedef struct {
    const char *name, *says;
} Fault;

static const Figure in_kwok[] = {
    { "Quantity(\"100m\")", 0.1 },
    { "Quantity(\"100Mi\")", 104857600 },
    { "\"kwok.x-k8s.io/usage-cpu\" in " A " ? Quantity(" A
      "[\"kwok.x-k8s.io/usage-cpu\"]) : Quantity(\"1m\")",
      0.25 },
    { "\"absent\" in " A " ? Quantity(" A "[\"absent\"]) : Quantity(\"1Mi\")", 1048576 },
    { R "[\"cpu\"] * 0.5", 0.1 },
    { R "[\"memory\"] * 0.75", 201326592 },
    { "container.resources.limits[\"memory\"]", 0 },
    { "\"cpu\" in " R " ? " R "[\"cpu\"] : Quantity(\"50m\")", 0.2 },
    { "\"cpu\" in " R " ? " R "[\"cpu\"] : Quantity(\"50m\") // side", 0.05, SIDE },
    { "node.status.allocatable[\"cpu\"] / 10.0", 0.8 },
    { "Quantity(" A "[\"cpu_usage\"]) / size(pod.spec.containers)", 0.15 },
    { "Quantity(\"1Mi\") * (pod.SinceSecond() / 60.0)", 10485760 },
    { "SinceSecond(node)", 3600 },
    { "UnixSecond(Now())", 1767226200 },
    { "Now().UnixSecond() - pod.metadata.creationTimestamp.UnixSecond()", 600 },
    { "Quantity(\"1Gi\") - Quantity(\"256Mi\")", 805306368 },
    { "Quantity(\"7m\") / 2", 0.003 },
    { "Quantity(\"1m\") * 0.9", 0 },
    { "Quantity(\"3Gi\") * 2u", 6442450944 },
    { "Quantity(\"2\") == Quantity(\"2000m\")", 1 },
    { "(pod.spec.containers[0].resources.requests[\"cpu\"] + Quantity(\"50m\")) * 4", 1 },
    { "int(pod.SinceSecond()) % 400 < 300 ? Quantity(\"900m\") : Quantity(\"100m\")", 0.9 },
    { "pod.metadata.labels[\"app\"] == \"web\" && container.name != \"side\" ? 0.3 : 0.01", 0.3 },
    { "7 / 2", 3 },
};

static const Figure short_forms[] = {
    { R ".cpu || 100m", 0.2 },
    { R ".cpu || 100m // side", 0.1, SIDE },
    { R ".memory || 100Mi", 268435456 },
    { R ".memory || 100Mi // side", 104857600, SIDE },
    { "Quantity(pod.metadata[\"cpu_usage\"]) / len(pod.spec.containers)", 0.15 },
    { "node.status.allocatable.cpu / 10.0", 0.8 },
    { "Quantity(pod.SinceSecond()) * 1Mi", 629145600 },
    { "(pod.SinceSecond() / 60.0) * Quantity(\"1Mi\")", 10485760 },
    { "Quantity(" A "[\"absent\"]) || 5m", 0.005 },
    { "Quantity(" A ".blank || '7m')", 0.007 },
    { "pod.spec.containers[9].resources.requests.cpu || 0 || null || 0.0 || 2", 2 },
    { "1 || 1 / 0", 1 },
    { "pod.metadata['name'] == 'web-0'", 1 },
    { "1.5Gi", 1610612736 },
    { "1E == 1000P && 1Ti == 1024Gi && 2.0u == 2000n", 1 },
    { "2u + 1u", 3 },
    { "1e3 / 16.0", 62.5 },
    { "Quantity(0.3) * 500m", 0.15 },
};

static const Figure details[] = {
    { "Quantity('1100u') * 10", 0.02 },
    { "-(-7m / 2)", 0.003 },
    { "1Mi > 1M ? 1 : 2", 1 },
    { "1 + 2 * 3 - 8 / 4 % 3", 5 },
    { "false ? 1 : false ? 2 : 3", 3 },
    { "true || false && false", 1 },
    { "!(1 > 2.5) && 2u >= 2 && 'a' < 'b'", 1 },
    { "false && 1 / 0 == 1", 0 },
    { "1 / 0 == 1 && false", 0 },
    { "1 / 0 == 1 || true", 1 },
    { "-9223372036854775808 < 0x7fffffffffffffff", 1 },
    { "-7 % 3 == -1 && int(-1.9) == -1 && uint('7') == 7u", 1 },
    { "double(250m) + double('.5')", 0.75 },
    { "'k' in node.metadata.annotations || pod.spec.nodeName != ''", 0 },
    { "size(" R ") + " R ".size() // side", 0, SIDE },
    { "has(container.ports) && !has(pod.metadata.labels.tier)", 1 },
    { "container.ports[0].containerPort", 80 },
    { "container.name in ['db', 'app'] ? [1m, 2m,][1] : 0", 0.002 },
    { "(container.name + '-x').startsWith('app-') && 'ab'.endsWith('b') && 'abc'.contains('b')", 1 },
    { "'\\x41\\101\\u00e9\\'' == \"AA\u00e9'\" ? size('\u00e9') : 0", 1 },
    { "Now() - pod.metadata.creationTimestamp", 600e9 },
    { "Now() - duration('10m') == timestamp('2026-01-01T00:00:00Z')", 1 },
};

static const Fault when_compiled[] = {
    { "pod.SinceSecond() / 60", "column 19: cannot divide a double and an int" },
    { "Quantity(\"1m\") + 1", "column 16: cannot add a quantity and an int" },
    { "container.name", "column 1: the result is a string" },
    { "2 / 1m", "cannot divide an int and a quantity" },
    { "1m / 1m", "cannot divide a quantity and a quantity" },
    { "1m > 0", "cannot compare a quantity and an int" },
    { "-1u", "cannot negate a uint" },
    { "1 ? 2 : 3", "column 3: a condition must be a bool" },
    { "container.resources.request.cpu || 1m", "column 21: resources has no field \"request\"" },
    { "pod.spec.containers['app']", "cannot index a list with a string" },
    { "1 in " A, "cannot look for an int in a map" },
    { "pods", "no variable \"pods\"" },
    { "sin(1.0)", "no function sin()" },
    { "Rand(1)", "takes 0 arguments, not 1" },
    { "size(1)", "size() cannot take an int" },
    { "has(pod)", "has() takes a field" },
    { "pod.Usage('cpu')", "column 5: Usage() is not supported" },
    { "node.CumulativeUsage('cpu')", "CumulativeUsage() is not supported" },
    { "node.StartedContainersTotal()", "StartedContainersTotal() is not supported" },
    { "pod.spec.containers.all(c, true)", "no comprehensions" },
    { "{'a': 1}.a", "map literals are not supported" },
    { "size(b'a')", "bytes are not supported" },
    { " ", "column 2: expected a value, but the expression ends" },
    { "(1 +\n  2", "line 2, column 4: expected \")\"" },
    { "1 2", "column 3: expected an operator, but found 2" },
    { "1 | 2", "did you mean \"||\"?" },
    { "size('\u00e9') + \u201Cx\u201D", "column 13: unexpected character U+201C" },
    { "size('a", "column 6: this string has no closing quote" },
    { "size('\\q')", "column 7: unknown escape" },
    { "100MB", "\"100MB\" has an unknown suffix" },
    { "9223372036854775808", "overflow" },
    { "1e999", "overflow" },
};

static const Fault when_evaluated[] = {
    { "Quantity(" A "[\"absent\"])", "column 34: there is no key \"absent\"" },
    { "Quantity(\"1m\") / 0", "column 16: division by zero" },
    { "Quantity(\"lots\")", "column 1: \"lots\" is not a quantity" },
    { "Quantity('lots') || 5m", "\"lots\" is not a quantity" },
    { A ".absent == 'x' || false", "there is no key" },
    { "1m / 0.0", "division by zero" },
    { "1 % 0", "division by zero" },
    { "1m - 2m", "the result is negative" },
    { "1.0 / 0.0", "not finite" },
    { "0.0 / 0.0", "not finite" },
    { "9223372036854775807 + 1", "overflow" },
    { "18446744073709551615u * 18446744073709551615u", "overflow" },
    { "1u - 2u", "overflow" },
    { "7Ei * 7Ei", "overflow" },
    { "7Ei * 9223372036854775807", "overflow" },
    { "1Gi * 1e300", "overflow" },
    { "int(1e19)", "overflow" },
    { "[1][1]", "no item 1 in a list of 1" },
    { "pod.status.startTime.UnixSecond()", "the timestamp is not set" },
    { "container.SinceSecond()", "takes pod or node" },
    { "container.ports[0].containerPort + 0.5", "cannot add an int and a double" },
    { "false ? 1 : 'a'", "the result is a string" },
};

static double figure_of(const char *text, size_t container) {
    g_autoptr(GError) error = NULL;
    double got = -1;

    if (!fixture_evaluate(text, container, &got, &error))
        fail_msg("%s", error->message);
    return got;
}

static void check_figure(void **state) {
    const Figure *row = *state;
    double got = figure_of(row->name, row->container);

    if (got != row->want)
        fail_msg("got %.17g, not %.17g", got, row->want);
}

static void assert_refused(const char *text, const char *says) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Expr) expr = expr_compile(text, &error);

    assert_null(expr);
    assert_error_says(error, says);
}

static void check_compile_fault(void **state) {
    const Fault *row = *state;

    assert_refused(row->name, row->says);
}

static void check_evaluation_fault(void **state) {
    const Fault *row = *state;
    g_autoptr(Expr) expr = expr_compile(row->name, NULL);
    g_autoptr(GError) error = NULL;
    double got = -1;

    assert_non_null(expr);
    assert_false(fixture_evaluate(row->name, 0, &got, &error));
    assert_error_says(error, row->says);
}

static void random_factor_stays_in_range(G_GNUC_UNUSED void **state) {
    g_autoptr(Expr) expr = expr_compile("Quantity(\"100m\") * (1.0 + Rand())", NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    double least = 1, most = 0, got = 0;

    for (int i = 0; i < 2000; i++) {
        assert_true(expr_evaluate(expr, &(ExprScope){ .random = random }, &got, NULL));
        least = MIN(least, got);
        most = MAX(most, got);
    }
    assert_true(least == 0.1 && most == 0.199);
}

static char *wrapped(const char *before, const char *core, const char *after, int times) {
    GString *text = g_string_new(core);

    while (times-- > 0)
        g_string_append(g_string_prepend(text, before), after);
    return g_string_free(text, false);
}

static void nesting_is_limited(G_GNUC_UNUSED void **state) {
    static const char *const forms[][2] = {
        { "(", ")" }, { "-", "" }, { "int(", ")" }, { "[", "][0]" }, { "false?1:", "" }, { "true?", ":1" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *deepest = wrapped(forms[i][0], "1", forms[i][1], EXPR_MAX_DEPTH);
        g_autofree char *deeper = wrapped(forms[i][0], "1", forms[i][1], EXPR_MAX_DEPTH + 1);

        assert_true(figure_of(deepest, 0) == 1);
        assert_refused(deeper, "nested more than 64 levels deep");
    }
}

static void length_is_limited(G_GNUC_UNUSED void **state) {
    g_autofree char *longest = wrapped("", "1 ", "+1", EXPR_MAX_BYTES / 2 - 1);
    g_autofree char *longer = g_strconcat(longest, " ", NULL);

    assert_true(figure_of(longest, 0) * 2 == EXPR_MAX_BYTES);
    assert_refused(longer, "column 4097: the expression is longer than the limit of 4096 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_factor_stays_in_range),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(length_is_limited),
    };

    return RUN_ROWS(in_kwok, check_figure) + RUN_ROWS(short_forms, check_figure) +
           RUN_ROWS(details, check_figure) + RUN_ROWS(when_compiled, check_compile_fault) +
           RUN_ROWS(when_evaluated, check_evaluation_fault) + cmocka_run_group_tests(tests, NULL, NULL);
}

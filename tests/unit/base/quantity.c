#include "tests/unit/harness.h"

#include "attune/base/json.h"
#include "attune/base/quantity.h"

typedef struct {
    const char *name; /* the text to read */
    Resource resource;
    Amount amount;
    const char *written;
} GoodCase;

static const GoodCase good[] = {
    { "250m", RESOURCE_CPU, 250, "250m" },
    { "1.5", RESOURCE_CPU, 1500, "1500m" },
    { "1000m", RESOURCE_CPU, 1000, "1" },
    { "+.5", RESOURCE_CPU, 500, "500m" },
    { "2.", RESOURCE_CPU, 2000, "2" },
    { "1n", RESOURCE_CPU, 1, "1m" },
    { "1E3", RESOURCE_CPU, 1000000, "1k" },
    { "1e-900", RESOURCE_CPU, 1, "1m" },
    { "1000M", RESOURCE_MEMORY, 1000000000, "1G" },
    { "76M", RESOURCE_MEMORY, 76000000, "76M" },
    { "1.5Gi", RESOURCE_MEMORY, 1536 * MIB, "1536Mi" },
    { "1024Mi", RESOURCE_MEMORY, GIB, "1Gi" },
    { "1000Mi", RESOURCE_MEMORY, 1000 * MIB, "1000Mi" },
    { "0.5Ki", RESOURCE_MEMORY, 512, "512" },
    { "1.2Gi", RESOURCE_MEMORY, 1288490189, "1288490189" },
    { "1288490188800m", RESOURCE_MEMORY, 1288490189, "1288490189" },
    { "0Mi", RESOURCE_MEMORY, 0, "0" },
    { "0e900", RESOURCE_MEMORY, 0, "0" },
    { "0.000000000000000000000000000000000000000001Ei", RESOURCE_MEMORY, 1, "1" },
};

static void check_good(void **state) {
    const GoodCase *c = *state;
    Amount amount = -1;

    assert_true(amount_parse(c->resource, c->name, &amount, NULL));
    assert_int_equal(amount, c->amount);
    assert_string_equal(amount_format(c->resource, amount).s, c->written);
}

typedef struct {
    const char *name;
    const char *cause;
} BadCase;

static const BadCase bad[] = {
    { "", "not a quantity" },     { ".", "not a quantity" },    { "1.2.3", "not a quantity" },
    { "lots", "not a quantity" }, { "1K", "unknown suffix" },   { "12Qi", "unknown suffix" },
    { "1 Gi", "unknown suffix" }, { "1e", "unknown suffix" },   { "-1", "negative" },
    { "1E", "too large" },        { "9999999Ei", "too large" }, { "1e999", "too large" },
};

static void check_bad(void **state) {
    const BadCase *c = *state;
    g_autoptr(GError) error = NULL;
    Amount amount = 7;

    assert_false(amount_parse(RESOURCE_MEMORY, c->name, &amount, &error));
    assert_error_says(error, c->cause);
    assert_int_equal(amount, 7);
}

static void bare_json_numbers_are_quantities(G_GNUC_UNUSED void **state) {
    json_auto_t *numbers = json_pack("[f,i]", 0.1, 2);
    Amount amount = 0;

    assert_true(json_to_amount(json_array_get(numbers, 0), RESOURCE_CPU, &amount, NULL));
    assert_int_equal(amount, 100);
    assert_true(json_to_amount(json_array_get(numbers, 1), RESOURCE_CPU, &amount, NULL));
    assert_int_equal(amount, 2000);
    assert_false(json_to_amount(numbers, RESOURCE_CPU, &amount, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = { cmocka_unit_test(bare_json_numbers_are_quantities) };

    return RUN_ROWS(good, check_good) + RUN_ROWS(bad, check_bad) + cmocka_run_group_tests(tests, NULL, NULL);
}

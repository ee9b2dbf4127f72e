/* What every unit test includes: cmocka, and a way to run each row of a table as its own named test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

/* Runs check(&row) for every row of an array whose elements have a `name`. Gives the number that failed. */
#define RUN_ROWS(rows, check)                                                                                \
    run_rows(#rows, (rows), G_N_ELEMENTS(rows), sizeof((rows)[0]), &(rows)[0].name, check)

static inline int run_rows(const char *group, const void *rows, size_t count, size_t size,
                           const char *const *first_name, CMUnitTestFunction check) {
    g_autofree struct CMUnitTest *tests = g_new0(struct CMUnitTest, count);

    for (size_t i = 0; i < count; i++) {
        tests[i].name = *(const char *const *)((const char *)first_name + i * size);
        tests[i].test_func = check;
        tests[i].initial_state = (char *)rows + i * size;
    }
    return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}

static inline void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" does not contain \"%s\"", text ? text : "(null)", part);
}

static inline void assert_error_says(const GError *error, const char *part) {
    assert_contains(error ? error->message : NULL, part);
}

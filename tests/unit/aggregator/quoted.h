/* JSON written with ' for ", which keeps the rows of a table readable. */
#pragma once

#include "attune/base/json.h"
#include "tests/unit/harness.h"

G_GNUC_PRINTF(1, 2) static inline json_t *quoted(const char *format, ...) {
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, args), "'", '"');
    va_end(args);

    json_t *value = json_loads(text, 0, NULL);
    if (!value)
        fail_msg("not JSON: %s", text);
    return value;
}

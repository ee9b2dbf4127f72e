#include "attune/base/log.h"

#include "attune/base/clock.h"

#include <stdio.h>

static const char *const level_names[] = { "error", "warning", "info", "debug" };
static LogLevel threshold = LOG_LEVEL_INFO;

void log_set_level(LogLevel level) {
    threshold = level;
}

bool log_level_parse(const char *text, LogLevel *ret, GError **error) {
    for (LogLevel level = 0; level < G_N_ELEMENTS(level_names); level++) {
        if (g_str_equal(text, level_names[level])) {
            *ret = level;
            return true;
        }
    }
    return error_set(error, ERROR_INVALID, "\"%s\" is not one of error, warning, info, debug", text);
}

void log_at(LogLevel level, const char *format, ...) {
    va_list args;

    if (level > threshold)
        return;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    g_autoptr(GString) line = g_string_new(wall_time_format_micro(clock_wall(clock_system())).s);
    g_string_append_printf(line, " %s: ", level_names[level]);
    for (const char *c = message; *c; c++) {
        if (g_ascii_iscntrl(*c))
            g_string_append_printf(line, "\\x%02x", (unsigned)*c);
        else
            g_string_append_c(line, *c);
    }
    g_string_append_c(line, '\n');
    fputs(line->str, stderr);
}

/* One line per message on standard error, from any thread. Control characters are escaped, so text
 * from users cannot forge a line. Only the layer that handles an error logs it. */
#pragma once

#include "attune/base/error.h"

typedef enum {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
} LogLevel;

/* Call before starting threads. The default is LOG_LEVEL_INFO. */
void log_set_level(LogLevel level);
bool log_level_parse(const char *text, LogLevel *ret, GError **error);

G_GNUC_PRINTF(2, 3) void log_at(LogLevel level, const char *format, ...);

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)

#include "attune/base/error.h"

#include <errno.h>

G_DEFINE_QUARK(attune_error, attune_error)

bool error_set(GError **error, ErrorCode code, const char *format, ...) {
    va_list args;

    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(ATTUNE_ERROR, (int)code, format, args));
    va_end(args);
    return false;
}

bool error_set_errno(GError **error, int errnum, const char *format, ...) {
    va_list args;

    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);

    ErrorCode code = errnum == ENOENT || errnum == ENODEV ? ERROR_NOT_FOUND : ERROR_FAILED;
    return error_set(error, code, "%s: %s", what, g_strerror(errnum));
}

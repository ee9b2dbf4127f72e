/* The one error domain. Callers branch on the code; the message is for people, and grows a prefix per layer.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ATTUNE_ERROR attune_error_quark()
GQuark attune_error_quark(void);

typedef enum {
    ERROR_FAILED,       /* nothing more specific is known */
    ERROR_INVALID,      /* bad input: the same input will fail again */
    ERROR_NOT_FOUND,    /* no such thing, or it has vanished */
    ERROR_CONFLICT,     /* someone else wrote first */
    ERROR_EXPIRED,      /* a resource version or a continue token is too old */
    ERROR_UNAUTHORIZED, /* credentials are missing or were not accepted */
    ERROR_FORBIDDEN,    /* known caller, refused request */
    ERROR_THROTTLED,    /* asked to come back later */
    ERROR_UNAVAILABLE,  /* no answer, or the peer failed: a write may or may not have happened */
    ERROR_UNSUPPORTED,  /* this host, kernel or format version cannot do it */
} ErrorCode;

/* Both set *error and return false, so that `return error_set(...)` reads as one step. */
G_GNUC_PRINTF(3, 4) bool error_set(GError **error, ErrorCode code, const char *format, ...);
/* Appends the text of errnum. ENOENT and ENODEV become ERROR_NOT_FOUND. */
G_GNUC_PRINTF(3, 4) bool error_set_errno(GError **error, int errnum, const char *format, ...);

static inline bool error_is(const GError *error, ErrorCode code) {
    return g_error_matches(error, ATTUNE_ERROR, (int)code);
}

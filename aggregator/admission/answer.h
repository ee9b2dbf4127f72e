/* What a webhook has to say about one object. */
#pragma once

#include "attune/base/json.h"

/* Starts zeroed, which admits the object as it is. */
typedef struct {
    GError *refusal;
    json_t *patch;    /* an array of RFC 6902 operations, or NULL */
    json_t *warnings; /* an array of strings, or NULL */
} Answer;

static inline void answer_clear(Answer *answer) {
    g_clear_error(&answer->refusal);
    json_decref(answer->patch);
    json_decref(answer->warnings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

G_GNUC_PRINTF(2, 3) static inline void answer_warn(Answer *answer, const char *format, ...) {
    va_list args;

    if (!answer->warnings)
        answer->warnings = json_array();
    va_start(args, format);
    json_array_append_new(answer->warnings, json_vsprintf(format, args));
    va_end(args);
}

/* attune-agent --once: one sample of every container, from the files, with no privilege and no network. */
#pragma once

#include "agent/root.h"

typedef enum {
    OUTPUT_TABLE,
    OUTPUT_JSON,
} OutputFormat;

/* The text to print, ordered by pod and container; free it with g_free(). */
char *sample_once(const Root *root, OutputFormat format, GError **error);

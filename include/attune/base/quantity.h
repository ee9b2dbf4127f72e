/* Kubernetes quantities ("250m", "1.5Gi", "1e3"), read exactly, with no floating point. */
#pragma once

#include "attune/base/units.h"

#define NANOS_PER_UNIT INT64_C(1000000000)

/* Billionths of a core or of a byte. The magnitude is at most INT64_MAX whole units. */
typedef struct {
    __int128 nanos;
} Quantity;

/* Finer fractions are rounded away from zero, as the API server does. */
bool quantity_parse(const char *text, Quantity *ret, GError **error);

/* Rounds up to whole millicores or bytes. Refuses negative values, and those too large to add up safely. */
bool amount_parse(Resource resource, const char *text, Amount *ret, GError **error);

/* A form that the API server stores unchanged: "250m", "2", "1536Mi", "76M", "348966093". */
ShortText amount_format(Resource resource, Amount amount);

/* Which URLs a policy may name. Its author must not be able to reach the aggregator's own host, or a cloud's
 * metadata service, through it. */
#pragma once

#include "attune/base/error.h"

/* Judges the text alone; no name is resolved. Fails with ERROR_INVALID. */
bool address_check(const char *url, bool allow_loopback, GError **error);

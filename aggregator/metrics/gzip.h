/* A compressed scrape. The text of a large cluster's takes tens of megabytes, and is never held whole. */
#pragma once

#include "aggregator/metrics/metrics.h"

#include <stdbool.h>

/* From an Accept-Encoding header, or NULL. Plain text is always acceptable, so weights are not weighed. */
bool gzip_is_asked_for(const char *encodings);

/* What metrics_render() gives, gzipped. */
GString *metrics_render_gzip(Metrics *metrics);

/* What a kubelet serves at /metrics/resource. */
#pragma once

#include "sim/view.h"

#define RESOURCE_TEXT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The caller frees it. NULL if there is no such node. */
char *resource_text(const Fleet *fleet, const char *node);

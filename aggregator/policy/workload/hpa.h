/* Keeps an HPA's utilisation targets at the same usage per pod when requests change. Pure. */
#pragma once

#include "attune/kube/object.h"

/* Whether any of its metrics is a percentage of this resource's request. */
bool hpa_scales_on(const Document *hpa, Resource resource);

/* The percentage of `now` that `first_target` percent of `first_request` is. It is at least 1, and at most
 * what the limit lets a pod reach, or 100. */
int64_t hpa_target_for(int64_t first_target, Amount first_request, Size now);

/* A merge patch that fails on any newer HPA, or NULL if its targets are right. There is a Record for each
 * Pod. With `remember`, the starting point is stored even before a target has to move. The changes of target
 * are appended to `story`, which may be NULL. */
json_t *hpa_patch(const Document *hpa, const GPtrArray *pods, const GPtrArray *records, bool remember,
                  GString *story);

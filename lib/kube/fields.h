/* Readers that the parsers of several kinds share. None fails: the API server has validated the object. */
#pragma once

#include "attune/base/intern.h"
#include "attune/kube/object.h"

bool text_at_is(const json_t *root, const char *path, const char *text);

static inline const char *intern_at(const json_t *root, const char *path) {
    return intern(json_string_at(root, path));
}

/* Zero if absent. A quantity that is too large reads as AMOUNT_HUGE, and so does one that makes no sense. */
Amount amount_of(const json_t *quantity, Resource resource);
/* From a map such as {"cpu": "1", "memory": "1Gi"}. */
Amount amount_in(const json_t *list, Resource resource);
/* From {"requests": ..., "limits": ...}. */
Sizes sizes_of(const json_t *resources);
/* Whether the limit is written as "0". That is none to the kubelet, but the API server holds a request
 * against it, and lets nobody remove it from a running pod. */
bool limit_is_zero(const json_t *resources, Resource resource);

/* The first element of the array whose `key` has this value, or NULL. */
json_t *find_element(const json_t *array, const char *key, const char *value);
bool condition_is_true(const json_t *object, const char *type);
bool is_sidecar(const json_t *init_container);

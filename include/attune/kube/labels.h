/* The labels or annotations of an object. Read-only once made; a zeroed Labels is empty. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    const char *key, *value;
} Label;

typedef struct {
    size_t count;
    Label *items; /* sorted by key */
} Labels;

/* Copies the members of `object` (which may be NULL) that are strings and pass `keep` (likewise). */
Labels labels_from_json(json_t *object, bool (*keep)(const char *key));
void labels_clear(Labels *labels);

/* The value, or NULL. */
const char *labels_get(const Labels *labels, const char *key);

/* Cuts a list or a watch into its objects as the bytes arrive, so that only one at a time is ever parsed.
 * On the way metadata.managedFields, often half of the text, becomes null. It follows only strings and
 * brackets; judging the rest is left to the JSON parser. */
#pragma once

#include "attune/base/json.h"

#define SPLITTER_MAX_BYTES (32 * MIB) /* of one piece */

typedef enum {
    SPLIT_LIST,  /* the pieces are the elements of "items" */
    SPLIT_WATCH, /* the pieces are the events */
} SplitMode;

/* The piece is borrowed. Returning false fails splitter_feed(). */
typedef bool PieceFunc(json_t *piece, void *data, GError **error);

typedef struct Splitter Splitter;

Splitter *splitter_new(SplitMode mode, PieceFunc *func, void *data);
void splitter_free(Splitter *splitter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Splitter, splitter_free)

/* After a failure the splitter is good only for freeing. */
bool splitter_feed(Splitter *splitter, const char *bytes, size_t length, GError **error);

/* Both fail if the text was cut short. The second gives a new reference to the list without its items. */
bool splitter_end_watch(const Splitter *splitter, GError **error);
json_t *splitter_end_list(const Splitter *splitter, GError **error);

#include "lib/kube/splitter.h"

struct Splitter {
    SplitMode mode;
    PieceFunc *func;
    void *data;

    GString *text;      /* what has been kept: for a list its envelope so far, then the open piece */
    size_t piece_start; /* within the text */
    int depth;          /* of open brackets */
    bool in_string, escaped;
    bool in_items, in_metadata, cutting;
};

/* The depth inside a piece, and inside its object's metadata:
 *     {"items":[ {"metadata":{          {"object":{"metadata":{      */
static const struct {
    int piece, metadata;
} depths[] = {
    [SPLIT_LIST] = { 3, 4 },
    [SPLIT_WATCH] = { 1, 3 },
};

Splitter *splitter_new(SplitMode mode, PieceFunc *func, void *data) {
    Splitter *splitter = g_new(Splitter, 1);

    *splitter = (Splitter){ mode, func, data, .text = g_string_new(NULL) };
    return splitter;
}

void splitter_free(Splitter *splitter) {
    if (splitter)
        g_string_free(splitter->text, true);
    g_free(splitter);
}

static void keep(Splitter *s, char c) {
    if (!s->cutting)
        g_string_append_c(s->text, c);
}

/* Whether the value about to begin belongs to this key, given with its quotes and colon. */
static bool follows(const Splitter *s, const char *key) {
    size_t length = strlen(key);

    if (s->text->len <= length)
        return false;

    const char *tail = s->text->str + s->text->len - length;
    return (tail[-1] == '{' || tail[-1] == ',') && memcmp(tail, key, length) == 0;
}

static bool at_piece_depth(const Splitter *s) {
    return s->depth == depths[s->mode].piece && (s->mode == SPLIT_WATCH || s->in_items);
}

static void open_bracket(Splitter *s, char c) {
    int metadata = depths[s->mode].metadata;

    s->depth++;
    if (s->mode == SPLIT_LIST && s->depth == 2) {
        s->in_items = c == '[' && follows(s, "\"items\":");
    } else if (at_piece_depth(s)) {
        s->piece_start = s->text->len;
    } else if (s->depth == metadata) {
        s->in_metadata = follows(s, "\"metadata\":");
    } else if (s->depth == metadata + 1 && s->in_metadata && follows(s, "\"managedFields\":")) {
        g_string_append(s->text, "null");
        s->cutting = true;
    }
    keep(s, c);
}

static bool close_bracket(Splitter *s, char c, GError **error) {
    bool ends_piece = at_piece_depth(s);

    keep(s, c);
    if (--s->depth == depths[s->mode].metadata)
        s->cutting = false;
    if (!ends_piece)
        return true;

    json_auto_t *piece =
        json_parse_object(s->text->str + s->piece_start, s->text->len - s->piece_start, error);
    g_string_truncate(s->text, s->piece_start);
    return piece && s->func(piece, s->data, error);
}

static bool take_outside_string(Splitter *s, char c, GError **error) {
    if (c == ' ' || c == '\n' || c == '\r' || c == '\t')
        return true;
    if (s->depth == 0 && c != '{')
        return error_set(error, ERROR_INVALID, "the reply is not a JSON object");
    if (c == '}' || c == ']')
        return close_bracket(s, c, error);

    if (c == '{' || c == '[')
        open_bracket(s, c);
    else if (c != ',' || s->depth != 2 || !s->in_items) /* the commas go with the items */
        keep(s, c);
    s->in_string = c == '"';
    return true;
}

bool splitter_feed(Splitter *splitter, const char *bytes, size_t length, GError **error) {
    for (size_t i = 0; i < length; i++) {
        char c = bytes[i];

        if (splitter->in_string) {
            keep(splitter, c);
            splitter->in_string = splitter->escaped || c != '"';
            splitter->escaped = !splitter->escaped && c == '\\';
        } else if (!take_outside_string(splitter, c, error)) {
            return false;
        }
    }
    if (splitter->text->len > SPLITTER_MAX_BYTES)
        return error_set(error, ERROR_INVALID, "an object is larger than %d MiB",
                         (int)(SPLITTER_MAX_BYTES / MIB));
    return true;
}

bool splitter_end_watch(const Splitter *splitter, GError **error) {
    return splitter->depth == 0 || error_set(error, ERROR_UNAVAILABLE, "the reply was cut short");
}

json_t *splitter_end_list(const Splitter *splitter, GError **error) {
    if (!splitter_end_watch(splitter, error))
        return NULL;
    return json_parse_object(splitter->text->str, splitter->text->len, error);
}

#include "aggregator/metrics/gzip.h"

#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16) /* the 16 asks for gzip's header and trailer */

bool gzip_is_asked_for(const char *encodings) {
    g_auto(GStrv) names = g_strsplit(encodings ? encodings : "", ",", -1);

    for (char **name = names; *name; name++)
        if (g_ascii_strcasecmp(g_strstrip(*name), "gzip") == 0)
            return true;
    return false;
}

static void append_deflated(GString *out, z_stream *stream, const GString *text, int flush) {
    Bytef piece[16384];

    stream->next_in = (Bytef *)text->str;
    stream->avail_in = text->len;
    do {
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        deflate(stream, flush);
        g_string_append_len(out, (const char *)piece, stream->next_out - piece);
    } while (stream->avail_out == 0);
}

GString *metrics_render_gzip(Metrics *metrics) {
    g_autoptr(GString) text = g_string_new(NULL);
    GString *out = g_string_new(NULL);
    z_stream stream = { 0 };

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        g_error("zlib is out of memory");
    for (Metric m = 0; m < METRIC_COUNT; m++) {
        metrics_render_one(metrics, m, g_string_truncate(text, 0));
        append_deflated(out, &stream, text, m + 1 < METRIC_COUNT ? Z_NO_FLUSH : Z_FINISH);
    }
    deflateEnd(&stream);
    return out;
}

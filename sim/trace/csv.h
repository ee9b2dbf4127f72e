/* Rows of delimited text as people and spreadsheets save it. */
#pragma once

#include "attune/base/error.h"

#define CSV_MAX_MIB 512 /* once unpacked */

/* Undoes gzip, UTF-16 and a byte-order mark. Free the text with g_free(). */
char *csv_decode(const void *bytes, size_t length, GError **error);

typedef struct {
    char *cursor; /* into a text that reading overwrites */
    char delimiter;
    unsigned line, next_line; /* where the last row began, and where the next does */
} CsvReader;

/* Replaces `cells` with those of the next row, trimmed and unquoted; they point into the text. A line ends
 * with LF, CRLF or CR, and the text has ended when *reader->cursor is NUL. */
bool csv_read_row(CsvReader *reader, GPtrArray *cells, GError **error);

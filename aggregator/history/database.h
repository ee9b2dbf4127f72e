/* The SQLite file: whose it is, which format it has, and what happens when it is damaged.
 * One thread at a time may use a Database. */
#pragma once

#include "attune/base/error.h"

#include <sqlite3.h>

#define DATABASE_APPLICATION_ID 0x6174746e /* "attn" */
#define DATABASE_FORMAT 1

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

typedef struct Database Database;

/* Reads the whole database. ERROR_INVALID means that it is corrupt; after any error, nothing may be kept. */
typedef bool DatabaseLoader(sqlite3 *db, void *data, GError **error);

/* Opens or creates the file, and loads it. If it is corrupt, it is renamed and an empty one takes its place.
 * ERROR_UNSUPPORTED: it is not ours, or too new. ERROR_CONFLICT: another aggregator has it. */
Database *database_open(const char *path, DatabaseLoader *load, void *data, GError **error);
void database_free(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_free)

sqlite3 *database_connection(const Database *database);
const char *database_path(const Database *database);

/* Reports the connection's last failure, with ERROR_INVALID if it shows damage. Returns false. */
bool sql_error(sqlite3 *db, GError **error);
bool sql_run(sqlite3 *db, const char *sql, GError **error);
sqlite3_stmt *sql_prepare(sqlite3 *db, const char *sql, GError **error);

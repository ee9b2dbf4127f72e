/* Accounts for the memory of reports that wait for the loop. No node may take more than a small share,
 * so one that floods us is the only one told to wait. Usable from any thread. */
#pragma once

#include "attune/base/units.h"

#define BACKLOG_BYTES (128 * (size_t)MIB)
#define BACKLOG_NODE_BYTES (16 * (size_t)MIB)
#define BACKLOG_NODE_REPORTS 128

typedef struct Backlog Backlog;

Backlog *backlog_new(void);
void backlog_free(Backlog *backlog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Backlog, backlog_free)

/* False if there is no room for one more report of this size. Each success needs a backlog_release(). */
bool backlog_reserve(Backlog *backlog, const char *node, size_t bytes);
void backlog_release(Backlog *backlog, const char *node, size_t bytes);

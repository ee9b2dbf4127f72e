#include "aggregator/ingest/backlog.h"

typedef struct {
    size_t reports, bytes;
} Share;

struct Backlog {
    GMutex lock;
    GHashTable *shares; /* of the nodes that have something waiting */
    size_t bytes;
};

Backlog *backlog_new(void) {
    Backlog *backlog = g_new0(Backlog, 1);

    g_mutex_init(&backlog->lock);
    backlog->shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return backlog;
}

void backlog_free(Backlog *backlog) {
    if (!backlog)
        return;
    g_hash_table_unref(backlog->shares);
    g_mutex_clear(&backlog->lock);
    g_free(backlog);
}

bool backlog_reserve(Backlog *backlog, const char *node, size_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);
    Share *share = g_hash_table_lookup(backlog->shares, node);

    if (backlog->bytes + bytes > BACKLOG_BYTES)
        return false;
    if (share && (share->reports == BACKLOG_NODE_REPORTS || share->bytes + bytes > BACKLOG_NODE_BYTES))
        return false;
    if (!share) {
        share = g_new0(Share, 1);
        g_hash_table_insert(backlog->shares, g_strdup(node), share);
    }
    share->reports++;
    share->bytes += bytes;
    backlog->bytes += bytes;
    return true;
}

void backlog_release(Backlog *backlog, const char *node, size_t bytes) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&backlog->lock);
    Share *share = g_hash_table_lookup(backlog->shares, node);

    backlog->bytes -= bytes;
    share->bytes -= bytes;
    if (--share->reports == 0)
        g_hash_table_remove(backlog->shares, node);
}

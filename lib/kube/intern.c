#include "lib/kube/intern.h"

/* GLib 2.74 can hand out an interned string that another thread is freeing, so we count uses ourselves,
 * under the lock that guards the table. */
static GMutex lock;
static GHashTable *uses; /* GRefString to count */

const char *intern(const char *text) {
    if (!text)
        return NULL;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    void *shared = NULL, *count = NULL;

    if (!uses)
        uses = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_lookup_extended(uses, text, &shared, &count))
        shared = g_ref_string_new(text);
    g_hash_table_insert(uses, shared, GUINT_TO_POINTER(GPOINTER_TO_UINT(count) + 1));
    return shared;
}

const char *intern_at(const json_t *root, const char *path) {
    return intern(json_string_at(root, path));
}

void intern_release(const char *text) {
    if (!text)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, text));

    if (count > 1) {
        g_hash_table_insert(uses, (char *)text, GUINT_TO_POINTER(count - 1));
        return;
    }
    g_hash_table_remove(uses, text);
    g_ref_string_release((char *)text);
}

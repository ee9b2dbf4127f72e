/* The upkeep of a cache's indexes. An index holds no references: objects leave it before the table. */
#pragma once

#include "attune/kube/cache.h"

KubeIndex *index_new(KubeKeysFunc *func);
void index_free(KubeIndex *index);

void index_add(KubeIndex *index, const void *object);
void index_remove(KubeIndex *index, const void *object);

/* A walk over the values of a table, which may be NULL. */
KubeIter iter_over(GHashTable *table);

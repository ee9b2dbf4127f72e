/* Kinds of workload that are not built in. Each is looked up and cached while some policy names it. */
#pragma once

#include "attune/kube/async.h"
#include "attune/kube/cache.h"

typedef struct OwnerKinds OwnerKinds;
typedef struct OwnerKind OwnerKind;

/* `namespace` is that of an object which changed, or NULL if a kind has become readable or unreadable. */
typedef void OwnersChangedFunc(const char *namespace, void *data);

OwnerKinds *owner_kinds_new(sd_event *loop, KubeClient *client, KubePool *api);
/* Objects from its caches must be gone by now. */
void owner_kinds_free(OwnerKinds *kinds);

/* There is one listener, or with NULL none. */
void owner_kinds_listen(OwnerKinds *kinds, OwnersChangedFunc *changed, void *data);

OwnerKind *owner_kind_acquire(OwnerKinds *kinds, const char *api_version, const char *name);
void owner_kind_release(OwnerKind *kind);

/* A cache of Workloads. NULL with no error means that the first answer is still awaited. */
const KubeCache *owner_kind_cache(const OwnerKind *kind, GError **error);

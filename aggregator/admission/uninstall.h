/* attune-aggregator --uninstall: takes our finalizers off policies, and our bookkeeping off pods. */
#pragma once

#include "attune/kube/client.h"

/* Blocks. It first takes a Lease in `namespace` at which running aggregators stop writing. */
bool uninstall(KubeClient *kube, const char *namespace, GError **error);

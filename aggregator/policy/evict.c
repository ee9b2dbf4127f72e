#include "aggregator/policy/evict.h"

Reason evict_hold(G_GNUC_UNUSED Target *target) {
    return REASON_EVICTION_WAIT;
}

void evict_start(G_GNUC_UNUSED Target *target, G_GNUC_UNUSED const Pod *pod) {
}

void evictor_free(G_GNUC_UNUSED Evictor *evictor) {
}

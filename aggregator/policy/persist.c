#include "aggregator/policy/persist.h"

void persist_advance(G_GNUC_UNUSED Target *target) {
}

bool persist_restore(G_GNUC_UNUSED Target *target, G_GNUC_UNUSED const RecordedContainer *container) {
    return true;
}

void persister_free(G_GNUC_UNUSED Persister *persister) {
}

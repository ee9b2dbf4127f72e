/* Writes sizes into a workload's pod template, and takes them back after a revert. */
#pragma once

#include "aggregator/apply/record.h"
#include "aggregator/policy/run.h"

/* Once a pass, after the round. Does what the policy's templatePersistence asks for now, if anything. */
void persist_advance(Target *target);

/* Whether the template needs nothing more after this container's revert. If it does, this starts or retries
 * the restore and wakes the policy when there is news. A freeze does not stop it. */
bool persist_restore(Target *target, const RecordedContainer *container);

/* Whether the template has yet to be given the size for which a pod was evicted. */
bool persist_follows_eviction(const Target *target);

/* Frees target->persister, which may be NULL. */
void persister_free(Persister *persister);

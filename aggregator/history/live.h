/* The latest facts about each running container, by container id. Not saved. */
#pragma once

#include "aggregator/history/store.h"

GHashTable *live_table_new(void);
const LiveFacts *live_find(GHashTable *table, const char *container_id);

void live_note_summary(GHashTable *table, const Clock *clock, const Wire__ContainerSummary *summary,
                       WallTime end);
void live_note_limits(GHashTable *table, const Clock *clock, const Wire__Event *event, WallTime when);

/* Forgets the containers that ended or fell silent a while ago. */
void live_expire(GHashTable *table, MonoTime now);

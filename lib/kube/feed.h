/* The thread behind a cache: it lists and watches, and has the loop call the cache's feeding functions. */
#pragma once

#include "attune/kube/cache.h"

typedef struct Feed Feed;

Feed *feed_start(sd_event *loop, KubeClient *client, KubeCache *cache, const KubeCacheOptions *options);
void feed_free(Feed *feed);

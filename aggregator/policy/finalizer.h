/* The finalizer attune.io/cleanup keeps a deleted policy until our bookkeeping is off its pods. Their sizes
 * stay. It does not depend on the policy being valid, or unpaused. */
#pragma once

#include "attune/kube/async.h"

typedef struct PolicyRun PolicyRun;

typedef struct {
    PolicyRun *run;
    KubeCall *call;
    GPtrArray *pods; /* still to be stripped in this go; or NULL */
    char *written;   /* the policy's resource version at our latest patch that succeeded */
} Finalizer;

/* Once a pass: adds the finalizer, or takes the next step towards removing it. */
void finalizer_advance(Finalizer *finalizer);
void finalizer_clear(Finalizer *finalizer);

/* The merge patch after which the policy has the finalizer, or has not. NULL if that is so already. */
json_t *finalizer_patch(const Document *policy, bool wanted);

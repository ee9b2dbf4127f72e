/* How long each pod is left alone after resizes that did not succeed. */
#pragma once

#include "aggregator/apply/resizer.h"

typedef struct Rests Rests;

Rests *rests_new(void);
void rests_free(Rests *rests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rests, rests_free)

/* Of a resize that has ended. A success clears the pod's record; each failure in a row earns a longer rest.
 */
void rests_note(Rests *rests, const Resize *resize, MonoTime now);

/* Zero once it is over, and for anything more urgent than the attempt that earned it. */
Duration rests_left(const Rests *rests, const Pod *pod, Urgency urgency, MonoTime now);

/* Whether the pod's last attempt failed, however long ago. */
bool rests_has_failed(const Rests *rests, const Pod *pod);

void rests_forget(Rests *rests, const Pod *pod);
void rests_forget_all(Rests *rests);

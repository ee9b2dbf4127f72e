/* Start-up boost for running pods: more CPU for a young pod, and the way back when its time is up.
 * It knows no cooldown, schedule or budget. */
#pragma once

#include "aggregator/policy/pods/situation.h"

Decision boost_decide(const Situation *situation);

/* Whether the pod is still starting, so that its CPU must not be lowered. */
bool boost_protects(const Situation *situation);

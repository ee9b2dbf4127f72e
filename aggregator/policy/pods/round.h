/* A round gives each pod of a workload one resize, a few pods at a time. When it is over the workload's
 * cooldown is stamped on the policy. Where a round stands is read from the pods, so it survives a restart. */
#pragma once

#include "aggregator/policy/run.h"

/* Starts the resizes that may start now, and states a hold for those that may not. */
void round_advance(Target *target);

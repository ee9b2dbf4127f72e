/* The annotation on a policy that says when each workload's cooldown began. */
#pragma once

#include "aggregator/policy/run.h"

/* Brings target->stamp up to date with the policy. A missing or mangled stamp means no cooldown. */
void stamp_read(Target *target);

/* Stamps `time` if that is later than the stamp. After a failure, a later pass does it again. */
void stamp_write(Target *target, WallTime time);

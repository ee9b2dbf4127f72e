/* Settings that are valid, but cannot take effect or deserve a second look. Pure. */
#pragma once

#include "aggregator/admission/answer.h"
#include "attune/sizing/policy.h"

/* Warns only of the fields that `layer` sets. Each warning begins with the field's path. */
void warn_of_settings(const Policy *policy, Layer layer, Answer *answer);

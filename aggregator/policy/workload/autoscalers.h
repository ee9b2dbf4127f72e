/* Living beside HorizontalPodAutoscalers and VerticalPodAutoscalers. */
#pragma once

#include "aggregator/policy/run.h"

/* Once a pass, before the round. Sets target->blocked_by and target->request_held_by, and retunes the HPAs
 * that ask for it to the requests that the pods have now. */
void autoscalers_advance(Target *target);

/* Frees target->tuner, which may be NULL. */
void tuner_free(Tuner *tuner);

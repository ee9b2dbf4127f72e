/* The end of a policy's pass that faces the pod webhook. */
#pragma once

#include "aggregator/policy/run.h"

/* Puts what the policy would now give new pods on the board. */
void offering_publish(const PolicyRun *run);

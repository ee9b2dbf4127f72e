/* A simulated pod's status as a kubelet writes it, and the way back. Pure. */
#pragma once

#include "sim/kubelet.h"

/* Brings the status in `json`, a tree of the pod's object, up to date, and leaves alone what others own.
 * `with_generations` is false for a server that drops observedGeneration. False if nothing changed. */
bool status_write(const SimPod *pod, json_t *json, bool with_generations);

/* Sets a new pod's processes and sizes from its object's status, so that a restart of the simulator is
 * not one of its pods. */
void status_recover(SimPod *pod);

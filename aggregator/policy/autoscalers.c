#include "aggregator/policy/autoscalers.h"

void autoscalers_advance(G_GNUC_UNUSED Target *target) {
}

void tuner_free(G_GNUC_UNUSED Tuner *tuner) {
}

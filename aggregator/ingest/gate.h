/* Tells which node a bearer token speaks for, without ever blocking the caller. Reviews run on threads of
 * its own, one per token however many requests wait for it, and their verdicts are remembered under the
 * token's hash. Usable from any thread. */
#pragma once

#include "attune/base/clock.h"

/* How long a revoked token may go on working. One in use is reviewed again before then, in the background. */
#define GATE_PASS_LIFE MINUTES(5)
#define GATE_REFUSAL_LIFE SECONDS(5)
#define GATE_MAX_PASSES 32768
#define GATE_MAX_REFUSALS 1024
/* With this many reviews waiting, only peers that have few of their own may add to them. */
#define GATE_CROWD 1024

typedef struct Gate Gate;

/* Blocks, and answers as review_token() does. */
typedef char *GateReviewFunc(const char *token, void *data, GError **error);

/* Exactly one of `node` and `error` is set; both are borrowed. The error is a review's, or ERROR_THROTTLED.
 */
typedef void GateVerdictFunc(void *request, const char *node, const GError *error, void *data);

Gate *gate_new(GateReviewFunc *review, GateVerdictFunc *verdict, void *data, const Clock *clock);
/* Waits for running reviews, and answers the other requests with ERROR_UNAVAILABLE. */
void gate_free(Gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gate, gate_free)

/* Gives `request` one verdict: before returning if it is known, or else later from another thread.
 * `peer` is the sender's address. Peers take turns, so that one cannot hold up the rest with junk tokens. */
void gate_check(Gate *gate, const char *token, const char *peer, void *request);

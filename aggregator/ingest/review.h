/* Asks the API server whose a token is. */
#pragma once

#include "attune/kube/client.h"

/* The node whose agent holds the token, to be freed with g_free(). `user` is the agents' user name. Blocks.
 *   ERROR_UNAUTHORIZED  not a valid token for our audience
 *   ERROR_FORBIDDEN     valid, but another account's, or bound to no node
 *   ERROR_UNAVAILABLE   the API server did not say */
char *review_token(KubeClient *kube, const char *token, const char *user, GError **error);

/* The same from the TokenReview that the API server returned. */
char *review_read(const json_t *review, const char *user, GError **error);

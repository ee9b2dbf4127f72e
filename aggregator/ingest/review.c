#include "aggregator/ingest/review.h"

#include "attune/base/json.h"
#include "attune/wire/report.h"

#define NODE_NAME_EXTRA "authentication.kubernetes.io/node-name"
#define REVIEW_TIMEOUT SECONDS(5)

static bool has_string(const json_t *array, const char *wanted) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), wanted) == 0)
            return true;
    return false;
}

static bool check_holder(const json_t *review, const char *user, GError **error) {
    const char *holder = json_string_at(review, "status.user.username");
    const char *cause = json_string_at(review, "status.error");

    if (!json_is_object(json_at(review, "status")))
        return error_set(error, ERROR_UNAVAILABLE, "the TokenReview came back without a status");
    if (!json_true_at(review, "status.authenticated"))
        return error_set(error, ERROR_UNAUTHORIZED, "the token is not valid%s%s", cause ? ": " : "",
                         cause ? cause : "");
    /* An authenticator that knows nothing of audiences accepts a token meant for anyone. */
    if (!has_string(json_at(review, "status.audiences"), REPORT_TOKEN_AUDIENCE))
        return error_set(error, ERROR_UNAUTHORIZED, "the token's audience is not " REPORT_TOKEN_AUDIENCE);
    if (g_strcmp0(holder, user) != 0)
        return error_set(error, ERROR_FORBIDDEN, "the token belongs to %s, not to %s",
                         holder ? holder : "nobody", user);
    return true;
}

char *review_read(const json_t *review, const char *user, GError **error) {
    if (!check_holder(review, user, error))
        return NULL;

    const json_t *nodes = json_object_get(json_at(review, "status.user.extra"), NODE_NAME_EXTRA);
    const char *node = json_string_value(json_array_get(nodes, 0));
    if (json_array_size(nodes) != 1 || !node || !report_node_is_valid(node)) {
        error_set(error, ERROR_FORBIDDEN, "the token is bound neither to a node nor to a pod on one");
        return NULL;
    }
    return g_strdup(node);
}

char *review_token(KubeClient *kube, const char *token, const char *user, GError **error) {
    json_auto_t *question =
        json_pack("{ss ss s{ss s[s]}}", "apiVersion", "authentication.k8s.io/v1", "kind", "TokenReview",
                  "spec", "token", token, "audiences", REPORT_TOKEN_AUDIENCE);
    KubeRequest request = {
        .method = KUBE_POST,
        .path = "/apis/authentication.k8s.io/v1/tokenreviews",
        .body = question,
        .timeout = REVIEW_TIMEOUT,
    };
    g_autoptr(GError) cause = NULL;
    json_auto_t *review = kube_call(kube, &request, &cause);

    /* A 401 or 403 here is about our own credentials, and says nothing of the agent's. */
    if (!review) {
        error_set(error, ERROR_UNAVAILABLE, "cannot have the token reviewed: %s", cause->message);
        return NULL;
    }
    return review_read(review, user, error);
}

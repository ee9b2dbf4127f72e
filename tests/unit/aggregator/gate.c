/* The gate, with a stand-in for the API server that can be slow or down, and the reading of its answers. */
#include "aggregator/ingest/gate.h"

#include "aggregator/ingest/review.h"
#include "attune/base/json.h"
#include "tests/unit/harness.h"

#include <stdatomic.h>

static Clock test_clock;
static Gate *gate;
static GAsyncQueue *verdicts, *started, *releases;
static atomic_int reviews;
static atomic_bool api_down, revoked;

/* A token "node-…" is that node's, "slow-…" waits to be released, and any other is junk. */
static char *review(const char *token, G_GNUC_UNUSED void *data, GError **error) {
    reviews++;
    if (g_str_has_prefix(token, "slow-")) {
        g_async_queue_push(started, &reviews);
        g_async_queue_pop(releases);
        return g_strdup(token);
    }
    if (!api_down && !revoked && g_str_has_prefix(token, "node-"))
        return g_strdup(token);
    error_set(error, api_down ? ERROR_UNAVAILABLE : ERROR_UNAUTHORIZED, api_down ? "down" : "refused");
    return NULL;
}

static void on_verdict(G_GNUC_UNUSED void *request, const char *node, const GError *error,
                       G_GNUC_UNUSED void *data) {
    g_async_queue_push(verdicts, g_strdup(node ? node : error->message));
}

static int set_up(G_GNUC_UNUSED void **state) {
    test_clock = clock_manual((WallTime){ 1 });
    verdicts = g_async_queue_new_full(g_free);
    started = g_async_queue_new();
    releases = g_async_queue_new();
    reviews = 0;
    api_down = revoked = false;
    gate = gate_new(review, on_verdict, NULL, &test_clock);
    return 0;
}

static void release(int count) {
    for (int i = 0; i < count; i++)
        g_async_queue_push(releases, &reviews);
}

static int tear_down(G_GNUC_UNUSED void **state) {
    release(2 * GATE_CROWD);
    gate_free(gate);
    g_async_queue_unref(verdicts);
    g_async_queue_unref(started);
    g_async_queue_unref(releases);
    return 0;
}

static char *next_verdict(void) {
    char *verdict = g_async_queue_timeout_pop(verdicts, USEC_PER_MINUTE);

    assert_non_null(verdict);
    return verdict;
}

static void assert_next_verdict(const char *want) {
    g_autofree char *got = next_verdict();

    assert_string_equal(got, want);
}

static void assert_verdict(const char *token, const char *want) {
    gate_check(gate, token, "peer", NULL);
    assert_next_verdict(want);
}

static void a_pass_is_remembered_but_not_for_ever(G_GNUC_UNUSED void **state) {
    assert_verdict("node-a", "node-a");
    revoked = true;
    assert_verdict("node-a", "node-a");
    assert_int_equal(reviews, 1);
    clock_advance(&test_clock, GATE_PASS_LIFE);
    assert_verdict("node-a", "refused");
}

static void a_refusal_is_remembered_briefly(G_GNUC_UNUSED void **state) {
    revoked = true;
    assert_verdict("node-a", "refused");
    revoked = false;
    assert_verdict("node-a", "refused");
    clock_advance(&test_clock, GATE_REFUSAL_LIFE);
    assert_verdict("node-a", "node-a");
}

static void a_failed_review_is_not_remembered(G_GNUC_UNUSED void **state) {
    api_down = true;
    assert_verdict("node-a", "down");
    api_down = false;
    assert_verdict("node-a", "node-a");
}

static void an_ageing_pass_is_renewed_without_holding_up_its_node(G_GNUC_UNUSED void **state) {
    release(1);
    assert_verdict("slow-a", "slow-a");
    g_async_queue_pop(started);
    clock_advance(&test_clock, (Duration){ GATE_PASS_LIFE.usec - 1 });
    assert_verdict("slow-a", "slow-a");
    assert_non_null(g_async_queue_timeout_pop(started, USEC_PER_MINUTE));
}

static void a_slow_review_is_shared_and_holds_up_no_other_node(G_GNUC_UNUSED void **state) {
    gate_check(gate, "slow-a", "peer", NULL);
    gate_check(gate, "slow-a", "peer", NULL);
    assert_verdict("node-b", "node-b");
    release(1);
    assert_next_verdict("slow-a");
    assert_next_verdict("slow-a");
    assert_int_equal(reviews, 2);
}

static void junk_pushes_out_only_other_junk(G_GNUC_UNUSED void **state) {
    assert_verdict("node-a", "node-a");
    for (int i = 0; i <= GATE_MAX_REFUSALS; i++) {
        g_autofree char *token = g_strdup_printf("junk-%d", i);

        assert_verdict(token, "refused");
    }
    reviews = 0;
    assert_verdict("node-a", "node-a");
    assert_int_equal(reviews, 0);
    assert_verdict("junk-0", "refused");
    assert_int_equal(reviews, 1);
}

static void a_peer_with_many_tokens_is_throttled_and_overtaken(G_GNUC_UNUSED void **state) {
    for (int i = 0; i <= GATE_CROWD; i++) {
        g_autofree char *token = g_strdup_printf("slow-%d", i);

        gate_check(gate, token, "noisy", NULL);
    }
    assert_next_verdict("too many tokens are waiting for review");

    gate_check(gate, "node-a", "quiet", NULL);
    release(4);
    for (bool served = false; !served;) {
        g_autofree char *verdict = next_verdict();

        served = g_str_equal(verdict, "node-a");
    }
    assert_in_range(reviews, 1, 20);
}

typedef struct {
    const char *name;
    const char *status; /* JSON, with ' for " */
    ErrorCode code;
    const char *says; /* NULL if the token is node-1's */
} ReviewCase;

#define VALID "'authenticated':true,'audiences':['attune.io']"
#define AGENT(nodes)                                                                                         \
    "'user':{'username':'agent','extra':{'authentication.kubernetes.io/node-name':" nodes "}}"

static const ReviewCase review_cases[] = {
    { "a bound token names its node", "{" VALID "," AGENT("['node-1']") "}" },
    { "an expired token", "{'error':'expired'}", ERROR_UNAUTHORIZED, "not valid: expired" },
    { "an authenticator that ignores audiences", "{'authenticated':true," AGENT("['node-1']") "}",
      ERROR_UNAUTHORIZED, "audience" },
    { "another account", "{" VALID ",'user':{'username':'web'}}", ERROR_FORBIDDEN, "belongs to web" },
    { "an unbound token", "{" VALID ",'user':{'username':'agent'}}", ERROR_FORBIDDEN, "bound neither" },
    { "two nodes", "{" VALID "," AGENT("['node-1','node-2']") "}", ERROR_FORBIDDEN, "bound neither" },
    { "no status is no verdict", "null", ERROR_UNAVAILABLE, "without a status" },
};

static void check_review(void **state) {
    const ReviewCase *c = *state;
    g_autofree char *text = g_strdelimit(g_strdup_printf("{'status':%s}", c->status), "'", '"');
    json_auto_t *reply = json_parse_object(text, strlen(text), NULL);
    g_autoptr(GError) error = NULL;

    assert_non_null(reply);
    g_autofree char *node = review_read(reply, "agent", &error);
    if (!c->says) {
        assert_string_equal(node, "node-1");
        return;
    }
    assert_null(node);
    assert_true(error_is(error, c->code));
    assert_error_says(error, c->says);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_pass_is_remembered_but_not_for_ever),
        TEST(a_refusal_is_remembered_briefly),
        TEST(a_failed_review_is_not_remembered),
        TEST(an_ageing_pass_is_renewed_without_holding_up_its_node),
        TEST(a_slow_review_is_shared_and_holds_up_no_other_node),
        TEST(junk_pushes_out_only_other_junk),
        TEST(a_peer_with_many_tokens_is_throttled_and_overtaken),
    };
    return RUN_ROWS(review_cases, check_review) + cmocka_run_group_tests(tests, NULL, NULL);
}

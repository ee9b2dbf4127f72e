#include "aggregator/ingest/gate.h"

#define THREADS 8
#define FEW_REVIEWS 4
#define RENEWAL_RETRY SECONDS(15)

typedef struct {
    GList link;
    char *hash;
    char *node; /* or: */
    GError *refusal;
    MonoTime renew_at, expires_at;
} Verdict;

/* Passes and refusals each have their own, so that junk cannot push a node's pass out. */
typedef struct {
    GHashTable *by_hash;
    GQueue oldest_first;
    size_t capacity;
    Duration life;
} Cache;

typedef struct {
    char *hash, *token, *peer;
    GPtrArray *requests;
    uint64_t turn;
} Review;

struct Gate {
    GateReviewFunc *review;
    GateVerdictFunc *verdict;
    void *data;
    const Clock *clock;
    GThreadPool *pool;

    GMutex lock;
    Cache passes, refusals;
    GHashTable *reviews;  /* hash → Review, waiting or running */
    GHashTable *per_peer; /* peer → how many of those are its */
    uint64_t turn;        /* the latest to have been served */
    bool closing;
};

static void verdict_free(void *data) {
    Verdict *verdict = data;

    g_free(verdict->hash);
    g_free(verdict->node);
    g_clear_error(&verdict->refusal);
    g_free(verdict);
}

static Cache cache_make(size_t capacity, Duration life) {
    return (Cache){ g_hash_table_new_full(g_str_hash, g_str_equal, NULL, verdict_free), G_QUEUE_INIT,
                    capacity, life };
}

static void cache_forget(Cache *cache, const char *hash) {
    Verdict *verdict = g_hash_table_lookup(cache->by_hash, hash);

    if (!verdict)
        return;
    g_queue_unlink(&cache->oldest_first, &verdict->link);
    g_hash_table_remove(cache->by_hash, hash);
}

static Verdict *cache_find(Cache *cache, const char *hash, MonoTime now) {
    const Verdict *oldest = NULL;

    while ((oldest = g_queue_peek_head(&cache->oldest_first)) &&
           (oldest->expires_at.usec <= now.usec || cache->oldest_first.length > cache->capacity))
        cache_forget(cache, oldest->hash);
    return g_hash_table_lookup(cache->by_hash, hash);
}

static Verdict *cache_add(Cache *cache, const char *hash, MonoTime now) {
    Verdict *verdict = g_new(Verdict, 1);

    *verdict = (Verdict){
        .link.data = verdict,
        .hash = g_strdup(hash),
        /* Spread out, because after a restart every node is first reviewed at the same moment. */
        .renew_at = { now.usec + (int64_t)((double)cache->life.usec * g_random_double_range(0.6, 0.8)) },
        .expires_at = mono_add(now, cache->life),
    };
    g_hash_table_insert(cache->by_hash, verdict->hash, verdict);
    g_queue_push_tail_link(&cache->oldest_first, &verdict->link);
    return verdict;
}

static unsigned reviews_of(Gate *gate, const char *peer) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(gate->per_peer, peer));
}

static void set_reviews_of(Gate *gate, const char *peer, unsigned count) {
    if (count > 0)
        g_hash_table_insert(gate->per_peer, g_strdup(peer), GUINT_TO_POINTER(count));
    else
        g_hash_table_remove(gate->per_peer, peer);
}

static void review_free(Review *review) {
    g_free(review->hash);
    g_free(review->token);
    g_free(review->peer);
    g_ptr_array_unref(review->requests);
    g_free(review);
}

/* The review of this token, started if need be, or NULL if there is no room for it. */
static Review *join_review(Gate *gate, const char *hash, const char *token, const char *peer) {
    Review *review = g_hash_table_lookup(gate->reviews, hash);
    unsigned ahead = reviews_of(gate, peer);

    if (review || (ahead >= FEW_REVIEWS && g_hash_table_size(gate->reviews) >= GATE_CROWD))
        return review;

    review = g_new(Review, 1);
    *review =
        (Review){ g_strdup(hash), g_strdup(token), g_strdup(peer), g_ptr_array_new(), gate->turn + ahead };
    g_hash_table_insert(gate->reviews, review->hash, review);
    set_reviews_of(gate, peer, ahead + 1);
    g_thread_pool_push(gate->pool, review, NULL);
    return review;
}

static int compare_turns(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    uint64_t left = ((const Review *)a)->turn, right = ((const Review *)b)->turn;

    return (left > right) - (left < right);
}

static bool begin_review(Gate *gate, const Review *review, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);

    gate->turn = MAX(gate->turn, review->turn);
    return !gate->closing || error_set(error, ERROR_UNAVAILABLE, "the aggregator is stopping");
}

static void end_review(Gate *gate, const Review *review, const char *node, const GError *error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    MonoTime now = clock_mono(gate->clock);

    g_hash_table_remove(gate->reviews, review->hash);
    set_reviews_of(gate, review->peer, reviews_of(gate, review->peer) - 1);
    if (error_is(error, ERROR_UNAVAILABLE))
        return;

    cache_forget(&gate->passes, review->hash);
    cache_forget(&gate->refusals, review->hash);
    if (node)
        cache_add(&gate->passes, review->hash, now)->node = g_strdup(node);
    else
        cache_add(&gate->refusals, review->hash, now)->refusal = g_error_copy(error);
}

static void run_review(void *item, void *data) {
    Gate *gate = data;
    Review *review = item;
    g_autoptr(GError) error = NULL;
    g_autofree char *node =
        begin_review(gate, review, &error) ? gate->review(review->token, gate->data, &error) : NULL;

    end_review(gate, review, node, error);
    for (size_t i = 0; i < review->requests->len; i++)
        gate->verdict(review->requests->pdata[i], node, error, gate->data);
    review_free(review);
}

/* Gives the node, or sets *error, or does neither and leaves the request with a review. */
static char *look_up(Gate *gate, const char *token, const char *peer, void *request, GError **error) {
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    MonoTime now = clock_mono(gate->clock);
    Verdict *pass = cache_find(&gate->passes, hash, now);

    if (pass && pass->renew_at.usec <= now.usec) {
        pass->renew_at = mono_add(now, RENEWAL_RETRY);
        join_review(gate, hash, token, peer);
    }
    if (pass)
        return g_strdup(pass->node);

    const Verdict *refused = cache_find(&gate->refusals, hash, now);
    Review *review = refused ? NULL : join_review(gate, hash, token, peer);
    if (refused)
        g_propagate_error(error, g_error_copy(refused->refusal));
    else if (review)
        g_ptr_array_add(review->requests, request);
    else
        error_set(error, ERROR_THROTTLED, "too many tokens are waiting for review");
    return NULL;
}

void gate_check(Gate *gate, const char *token, const char *peer, void *request) {
    g_autoptr(GError) error = NULL;
    g_autofree char *node = look_up(gate, token, peer, request, &error);

    if (node || error)
        gate->verdict(request, node, error, gate->data);
}

Gate *gate_new(GateReviewFunc *review, GateVerdictFunc *verdict, void *data, const Clock *clock) {
    Gate *gate = g_new(Gate, 1);

    *gate = (Gate){
        .review = review,
        .verdict = verdict,
        .data = data,
        .clock = clock,
        .pool = g_thread_pool_new(run_review, gate, THREADS, true, NULL),
        .passes = cache_make(GATE_MAX_PASSES, GATE_PASS_LIFE),
        .refusals = cache_make(GATE_MAX_REFUSALS, GATE_REFUSAL_LIFE),
        .reviews = g_hash_table_new(g_str_hash, g_str_equal),
        .per_peer = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    g_mutex_init(&gate->lock);
    g_thread_pool_set_sort_function(gate->pool, compare_turns, NULL);
    return gate;
}

void gate_free(Gate *gate) {
    if (!gate)
        return;
    g_mutex_lock(&gate->lock);
    gate->closing = true;
    g_mutex_unlock(&gate->lock);
    g_thread_pool_free(gate->pool, false, true);

    g_hash_table_unref(gate->passes.by_hash);
    g_hash_table_unref(gate->refusals.by_hash);
    g_hash_table_unref(gate->reviews);
    g_hash_table_unref(gate->per_peer);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

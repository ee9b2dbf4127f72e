#include "aggregator/guard/pace.h"

#include "attune/sizing/budget.h"

/* How late a waiter may be before it loses its place. */
#define GRACE SECONDS(2)

typedef struct {
    int64_t rank;
    uint64_t ticket;
    MonoTime expires;
} Waiter;

struct Pace {
    Budget turns;
    GSequence *queue;   /* of Waiter, the worthiest first */
    GHashTable *places; /* key to GSequenceIter; removing one leaves the queue */
    uint64_t tickets;
    MonoTime swept;
};

Pace *pace_new(int64_t per_minute, MonoTime now) {
    Pace *pace = g_new(Pace, 1);

    *pace = (Pace){
        .turns = budget_empty(per_minute, now),
        .queue = g_sequence_new(g_free),
        .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_sequence_remove),
    };
    return pace;
}

void pace_free(Pace *pace) {
    if (!pace)
        return;
    g_hash_table_unref(pace->places);
    g_sequence_free(pace->queue);
    g_free(pace);
}

static int worthiest_first(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    const Waiter *x = a;
    const Waiter *y = b;

    if (x->rank != y->rank)
        return x->rank > y->rank ? -1 : 1;
    return (x->ticket > y->ticket) - (x->ticket < y->ticket);
}

static gboolean has_left(G_GNUC_UNUSED void *key, void *place, void *now) {
    return ((Waiter *)g_sequence_get(place))->expires.usec < ((MonoTime *)now)->usec;
}

Duration pace_ask(Pace *pace, const char *key, int64_t rank, MonoTime now) {
    if (mono_between(pace->swept, now).usec >= USEC_PER_SEC) {
        g_hash_table_foreach_remove(pace->places, has_left, &now);
        pace->swept = now;
    }

    GSequenceIter *place = g_hash_table_lookup(pace->places, key);
    if (!place) {
        place =
            g_sequence_append(pace->queue, g_memdup2(&(Waiter){ .ticket = pace->tickets++ }, sizeof(Waiter)));
        g_hash_table_insert(pace->places, g_strdup(key), place);
    }
    Waiter *waiter = g_sequence_get(place);
    waiter->rank = rank;
    g_sequence_sort_changed(place, worthiest_first, NULL);

    int64_t needed = g_sequence_iter_get_position(place) + 1;
    if (budget_available(&pace->turns, now) >= needed) {
        budget_spend(&pace->turns, 1);
        g_hash_table_remove(pace->places, key);
        return (Duration){ 0 };
    }

    /* A full bucket gives no wait, but those ahead have yet to take their turns. */
    Duration wait = budget_wait(&pace->turns, needed, now);
    if (wait.usec == 0)
        wait = SECONDS(1);
    waiter->expires = mono_add(mono_add(now, wait), GRACE);
    return wait;
}

void pace_jump_queue(Pace *pace, MonoTime now) {
    if (budget_available(&pace->turns, now) > 0)
        budget_spend(&pace->turns, 1);
}

void pace_refund(Pace *pace) {
    budget_refund(&pace->turns, 1);
}

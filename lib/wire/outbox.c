#include "lib/wire/outbox.h"

#define MAX_RETRY_AFTER MINUTES(5)

void outbox_init(Outbox *outbox, size_t capacity_bytes) {
    *outbox = (Outbox){
        .capacity = capacity_bytes,
        /* Few nodes have events at any one time, so they can afford to knock more often. */
        .events.backoff = { MILLISECONDS(100), SECONDS(2) },
        .summaries.backoff = { MILLISECONDS(500), SECONDS(15) },
    };
}

static size_t cost_of(const Parcel *parcel) {
    return g_bytes_get_size(parcel->part.body) + PARCEL_OVERHEAD;
}

static Lane *lane_of(Outbox *outbox, const Parcel *parcel) {
    return parcel->part.events > 0 ? &outbox->events : &outbox->summaries;
}

static void parcel_free(void *data) {
    Parcel *parcel = data;

    g_bytes_unref(parcel->part.body);
    g_free(parcel);
}

void outbox_clear(Outbox *outbox) {
    g_clear_pointer(&outbox->out, parcel_free);
    g_queue_clear_full(&outbox->events.parcels, parcel_free);
    g_queue_clear_full(&outbox->summaries.parcels, parcel_free);
}

static void release(Outbox *outbox, Parcel *parcel) {
    outbox->stats.queued_reports--;
    outbox->stats.queued_bytes -= cost_of(parcel);
    parcel_free(parcel);
}

static void drop(Outbox *outbox, Parcel *parcel) {
    outbox->stats.dropped_reports++;
    outbox->stats.dropped_events += parcel->part.events;
    release(outbox, parcel);
}

static void make_room(Outbox *outbox, Lane *lane) {
    while (outbox->stats.queued_bytes > outbox->capacity && lane->parcels.length > 0)
        drop(outbox, g_queue_pop_head(&lane->parcels));
}

void outbox_push(Outbox *outbox, const DraftPart *part, MonoTime now) {
    Parcel *parcel = g_new(Parcel, 1);

    *parcel = (Parcel){ { g_bytes_ref(part->body), part->events }, ++outbox->last_sequence, now };
    g_queue_push_tail(&lane_of(outbox, parcel)->parcels, parcel);
    outbox->stats.queued_reports++;
    outbox->stats.queued_bytes += cost_of(parcel);
    make_room(outbox, &outbox->summaries);
    make_room(outbox, &outbox->events);
}

bool outbox_due(const Outbox *outbox, MonoTime *ret) {
    if (outbox->out || outbox->stats.queued_reports == 0)
        return false;
    *ret = outbox->events.parcels.length > 0 ? outbox->events.not_before : outbox->summaries.not_before;
    return true;
}

static Parcel *pop_fresh(Outbox *outbox, Lane *lane, MonoTime now) {
    Parcel *parcel = NULL;

    while ((parcel = g_queue_pop_head(&lane->parcels)) &&
           mono_between(parcel->made_at, now).usec > REPORT_MAX_AGE.usec)
        drop(outbox, parcel);
    return parcel;
}

const Parcel *outbox_take(Outbox *outbox, MonoTime now) {
    g_assert(!outbox->out);
    outbox->out = pop_fresh(outbox, &outbox->events, now);
    if (!outbox->out)
        outbox->out = pop_fresh(outbox, &outbox->summaries, now);
    return outbox->out;
}

static void reopen(Lane *lane) {
    backoff_reset(&lane->backoff);
    lane->not_before = (MonoTime){ 0 };
}

void outbox_delivered(Outbox *outbox) {
    outbox->stats.delivered_reports++;
    release(outbox, g_steal_pointer(&outbox->out));
    reopen(&outbox->events);
    reopen(&outbox->summaries);
}

void outbox_rejected(Outbox *outbox) {
    drop(outbox, g_steal_pointer(&outbox->out));
}

void outbox_put_back(Outbox *outbox) {
    Parcel *parcel = g_steal_pointer(&outbox->out);

    g_queue_push_head(&lane_of(outbox, parcel)->parcels, parcel);
}

void outbox_failed(Outbox *outbox, Duration retry_after, MonoTime now) {
    Lane *lane = lane_of(outbox, outbox->out);
    MonoTime welcome = mono_add(now, (Duration){ CLAMP(retry_after.usec, 0, MAX_RETRY_AFTER.usec) });

    outbox->stats.failed_attempts++;
    outbox_put_back(outbox);
    outbox->events.not_before = outbox->summaries.not_before = welcome;
    /* On top of Retry-After, or every node that was told the same would return at once. */
    lane->not_before = mono_add(welcome, backoff_next(&lane->backoff));
}

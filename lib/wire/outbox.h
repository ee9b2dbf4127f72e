/* What an uplink sends next, and when. Pure: time is an argument. One report is out at a time. */
#pragma once

#include "attune/base/backoff.h"
#include "attune/wire/uplink.h"

typedef struct {
    DraftPart part;
    uint64_t sequence;
    MonoTime made_at;
} Parcel;

typedef struct {
    GQueue parcels;
    Backoff backoff;
    MonoTime not_before;
} Lane;

typedef struct {
    size_t capacity;
    Lane events, summaries;
    Parcel *out;
    uint64_t last_sequence;
    UplinkStats stats; /* what is queued includes the parcel that is out */
} Outbox;

/* What a parcel costs beyond its body, so that many small ones are bounded too. */
#define PARCEL_OVERHEAD 160

void outbox_init(Outbox *outbox, size_t capacity_bytes);
void outbox_clear(Outbox *outbox);

/* Shares the part's body. Makes room by dropping the oldest summaries, and only then the oldest events. */
void outbox_push(Outbox *outbox, const DraftPart *part, MonoTime now);

/* When the next attempt is due, which may be in the past. False if a parcel is out or none waits. */
bool outbox_due(const Outbox *outbox, MonoTime *ret);

/* The parcel to send, due or not, or NULL if none waits. It is borrowed until one of the four below. */
const Parcel *outbox_take(Outbox *outbox, MonoTime now);

void outbox_delivered(Outbox *outbox);
/* The aggregator will never accept it. */
void outbox_rejected(Outbox *outbox);
/* It will be tried again. `retry_after` is the aggregator's wish, or 0. */
void outbox_failed(Outbox *outbox, Duration retry_after, MonoTime now);
/* The attempt was called off, which is nobody's failure. */
void outbox_put_back(Outbox *outbox);

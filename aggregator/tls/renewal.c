#include "aggregator/tls/renewal.h"

/* How near its end an authority hands over, even to a successor that has not waited its time. */
#define LAST_MOMENT HOURS(1)

static bool has_ended(Validity valid, WallTime now) {
    return now.usec >= valid.until.usec;
}

static bool in_last_third(Validity valid, WallTime now) {
    return wall_between(now, valid.until).usec <= wall_between(valid.from, valid.until).usec / 3;
}

static bool has_waited(Validity next, WallTime now) {
    return wall_between(wall_add(next.from, CERTIFICATE_BACKDATING), now).usec >= AUTHORITY_OVERLAP.usec;
}

Renewal authority_renewal(const AuthorityFacts *facts, WallTime now) {
    const Validity current = facts->of[AUTHORITY_CURRENT], next = facts->of[AUTHORITY_NEXT];
    const Validity previous = facts->of[AUTHORITY_PREVIOUS];

    if (!has_ended(next, now)) {
        if (has_ended(current, wall_add(now, LAST_MOMENT)))
            return RENEWAL_PROMOTE;
        if (has_waited(next, now)) /* where nobody could see it, the wait did not count */
            return facts->next_is_published ? RENEWAL_PROMOTE : RENEWAL_PREPARE;
    } else if (has_ended(current, now)) {
        return RENEWAL_CREATE;
    } else if (in_last_third(current, now)) {
        return RENEWAL_PREPARE;
    }
    return previous.until.usec && has_ended(previous, now) ? RENEWAL_RETIRE : RENEWAL_NONE;
}

bool serving_renewal_is_due(Validity valid, WallTime now) {
    return in_last_third(valid, now) || now.usec < valid.from.usec; /* the clock was set back */
}

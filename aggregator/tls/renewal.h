/* What is due, as pure functions of validities and the time.
 *
 * An authority is replaced in steps, so that no client meets a certificate it does not trust yet: its
 * successor joins the bundle, waits there, and only then signs. The old one stays until it expires. */
#pragma once

#include "attune/http/certificate.h"

#define AUTHORITY_LIFETIME HOURS(24 * 365 * 3)
#define AUTHORITY_OVERLAP HOURS(24 * 7)
#define SERVING_LIFETIME HOURS(24 * 90)

typedef enum {
    AUTHORITY_CURRENT,  /* signs */
    AUTHORITY_NEXT,     /* trusted already, and will sign */
    AUTHORITY_PREVIOUS, /* trusted still */
    AUTHORITY_COUNT,
} AuthorityRole;

typedef struct {
    Validity of[AUTHORITY_COUNT]; /* zero where there is none */
    bool next_is_published;
} AuthorityFacts;

typedef enum {
    RENEWAL_NONE,
    RENEWAL_CREATE,  /* make a current authority */
    RENEWAL_PREPARE, /* make a next one */
    RENEWAL_PROMOTE, /* next becomes current, and current previous */
    RENEWAL_RETIRE,  /* drop the previous one */
} Renewal;

Renewal authority_renewal(const AuthorityFacts *facts, WallTime now);

/* `valid` is zero if the current authority has issued no serving certificate. */
bool serving_renewal_is_due(Validity valid, WallTime now);

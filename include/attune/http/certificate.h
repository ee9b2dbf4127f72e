/* X.509 certificates with ECDSA P-256 keys. No I/O and no clock. */
#pragma once

#include "attune/base/units.h"

/* Certificates are valid from this long before they are made, for clients whose clocks lag. */
#define CERTIFICATE_BACKDATING HOURS(1)

typedef struct {
    WallTime from, until;
} Validity;

typedef struct {
    char *pem;
    char *key; /* PEM, or NULL if only the certificate is known */
    Validity valid;
} Certificate;

Certificate *certificate_new_authority(WallTime now, Duration lifetime, GError **error);

/* A server's certificate, with a new key, for a NULL-terminated list of DNS names and IP addresses. */
Certificate *certificate_new_serving(const Certificate *authority, const char *const *names, WallTime now,
                                     Duration lifetime, GError **error);

/* Refuses a certificate that is no authority's, and a key that is not its own. `key` may be NULL. */
Certificate *certificate_parse_authority(const char *pem, const char *key, GError **error);

void certificate_free(Certificate *certificate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificate, certificate_free)

/* Whether the text is an IP address or a DNS name, whose first label may be "*". */
bool certificate_name_is_valid(const char *name);

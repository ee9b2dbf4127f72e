/* The set of authorities, and its form as the data of a Secret. No I/O and no clock. */
#pragma once

#include "aggregator/tls/renewal.h"
#include "attune/base/json.h"

typedef struct {
    Certificate *of[AUTHORITY_COUNT]; /* NULL where there is none */
} Authorities;

void authorities_clear(Authorities *authorities);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Authorities, authorities_clear)

/* Fills an empty set; the error names the entry at fault. An empty Secret is an empty set. */
bool authorities_read(Authorities *authorities, const json_t *secret, GError **error);
/* Other entries of the Secret stay. */
void authorities_write(const Authorities *authorities, json_t *secret);

/* `published` is the bundle that clients can see now, or NULL. */
Renewal authorities_due(const Authorities *authorities, const char *published, WallTime now);
bool authorities_renew(Authorities *authorities, Renewal renewal, WallTime now, GError **error);

/* All the certificates, as PEM. The caller frees it. */
char *authorities_bundle(const Authorities *authorities);

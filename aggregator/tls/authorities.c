#include "aggregator/tls/authorities.h"

#include <string.h>

static const struct {
    const char *certificate, *key;
} entries[AUTHORITY_COUNT] = {
    [AUTHORITY_CURRENT] = { "ca.crt", "ca.key" },
    [AUTHORITY_NEXT] = { "next-ca.crt", "next-ca.key" },
    [AUTHORITY_PREVIOUS] = { "previous-ca.crt", NULL },
};

void authorities_clear(Authorities *authorities) {
    for (AuthorityRole role = 0; role < AUTHORITY_COUNT; role++)
        g_clear_pointer(&authorities->of[role], certificate_free);
}

/* NULL if the entry is absent or empty. */
static char *read_entry(const json_t *data, const char *name) {
    const char *encoded = name ? json_string_value(json_object_get(data, name)) : NULL;
    gsize length = 0;
    g_autofree guchar *bytes = encoded ? g_base64_decode(encoded, &length) : NULL;

    return length ? g_strndup((char *)bytes, length) : NULL;
}

static bool read_authority(const json_t *data, AuthorityRole role, Certificate **ret, GError **error) {
    const char *pem_name = entries[role].certificate, *key_name = entries[role].key;
    g_autofree char *pem = read_entry(data, pem_name);
    g_autofree char *key = read_entry(data, key_name);

    if (!pem && !key)
        return true;
    if (!pem || (key_name && !key))
        return error_set(error, ERROR_INVALID, "%s is missing", pem ? key_name : pem_name);
    *ret = certificate_parse_authority(pem, key, error);
    if (!*ret)
        g_prefix_error(error, "%s%s%s: ", pem_name, key ? " and " : "", key ? key_name : "");
    return *ret != NULL;
}

bool authorities_read(Authorities *authorities, const json_t *secret, GError **error) {
    for (AuthorityRole role = 0; role < AUTHORITY_COUNT; role++)
        if (!read_authority(json_object_get(secret, "data"), role, &authorities->of[role], error))
            return false;
    return true;
}

static void write_entry(json_t *data, const char *name, const char *text) {
    g_autofree char *encoded = text ? g_base64_encode((const guchar *)text, strlen(text)) : NULL;

    if (encoded)
        json_object_set_new(data, name, json_string(encoded));
    else
        json_object_del(data, name);
}

void authorities_write(const Authorities *authorities, json_t *secret) {
    if (!json_is_object(json_object_get(secret, "data")))
        json_object_set_new(secret, "data", json_object());

    for (AuthorityRole role = 0; role < AUTHORITY_COUNT; role++) {
        const Certificate *authority = authorities->of[role];
        json_t *data = json_object_get(secret, "data");

        write_entry(data, entries[role].certificate, authority ? authority->pem : NULL);
        if (entries[role].key)
            write_entry(data, entries[role].key, authority ? authority->key : NULL);
    }
}

Renewal authorities_due(const Authorities *authorities, const char *published, WallTime now) {
    const Certificate *next = authorities->of[AUTHORITY_NEXT];
    AuthorityFacts facts = { .next_is_published = next && published && strstr(published, next->pem) };

    for (AuthorityRole role = 0; role < AUTHORITY_COUNT; role++)
        if (authorities->of[role])
            facts.of[role] = authorities->of[role]->valid;
    return authority_renewal(&facts, now);
}

static void replace(Authorities *authorities, AuthorityRole role, Certificate *with) {
    certificate_free(authorities->of[role]);
    authorities->of[role] = with;
}

static bool make(Authorities *authorities, AuthorityRole role, WallTime now, GError **error) {
    Certificate *fresh = certificate_new_authority(now, AUTHORITY_LIFETIME, error);

    if (fresh)
        replace(authorities, role, fresh);
    return fresh != NULL;
}

bool authorities_renew(Authorities *authorities, Renewal renewal, WallTime now, GError **error) {
    switch (renewal) {
    case RENEWAL_NONE:
        break;
    case RENEWAL_CREATE:
        authorities_clear(authorities);
        return make(authorities, AUTHORITY_CURRENT, now, error);
    case RENEWAL_PREPARE:
        return make(authorities, AUTHORITY_NEXT, now, error);
    case RENEWAL_PROMOTE:
        replace(authorities, AUTHORITY_PREVIOUS, g_steal_pointer(&authorities->of[AUTHORITY_CURRENT]));
        replace(authorities, AUTHORITY_CURRENT, g_steal_pointer(&authorities->of[AUTHORITY_NEXT]));
        break;
    case RENEWAL_RETIRE:
        replace(authorities, AUTHORITY_PREVIOUS, NULL);
        break;
    }
    return true;
}

char *authorities_bundle(const Authorities *authorities) {
    GString *bundle = g_string_new(NULL);

    for (AuthorityRole role = 0; role < AUTHORITY_COUNT; role++)
        if (authorities->of[role])
            g_string_append(bundle, authorities->of[role]->pem);
    return g_string_free(bundle, FALSE);
}

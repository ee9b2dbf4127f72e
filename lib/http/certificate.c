#include "attune/http/certificate.h"

#include <arpa/inet.h>
#include <gnutls/abstract.h>
#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <string.h>

#define PEM GNUTLS_X509_FMT_PEM
#define KEY_ID_SIZE 64

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_crt_t, gnutls_x509_crt_deinit, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_privkey_t, gnutls_x509_privkey_deinit, NULL)

/* Lets GnuTLS calls be chained with &&. */
static bool ok(int result, GError **error) {
    return result >= 0 || error_set(error, ERROR_INVALID, "%s", gnutls_strerror(result));
}

static gnutls_datum_t datum(const char *text) {
    return (gnutls_datum_t){ (unsigned char *)text, strlen(text) };
}

static char *take_text(gnutls_datum_t *from) {
    char *text = g_strndup((char *)from->data, from->size);

    explicit_bzero(from->data, from->size);
    gnutls_free(from->data);
    return text;
}

static bool import_certificate(const char *pem, gnutls_x509_crt_t *ret, GError **error) {
    const gnutls_datum_t text = datum(pem);

    if (ok(gnutls_x509_crt_init(ret), error) && ok(gnutls_x509_crt_import(*ret, &text, PEM), error))
        return true;
    g_prefix_error(error, "not a PEM certificate: ");
    return false;
}

static bool import_key(const char *pem, gnutls_x509_privkey_t *ret, GError **error) {
    const gnutls_datum_t text = datum(pem);

    if (ok(gnutls_x509_privkey_init(ret), error) &&
        ok(gnutls_x509_privkey_import2(*ret, &text, PEM, NULL, GNUTLS_PKCS_PLAIN), error))
        return true;
    g_prefix_error(error, "not an unencrypted PEM key: ");
    return false;
}

static Certificate *export(gnutls_x509_crt_t crt, gnutls_x509_privkey_t key, GError **error) {
    g_autoptr(Certificate) certificate = g_new0(Certificate, 1);
    gnutls_datum_t text;

    certificate->valid.from.usec = gnutls_x509_crt_get_activation_time(crt) * USEC_PER_SEC;
    certificate->valid.until.usec = gnutls_x509_crt_get_expiration_time(crt) * USEC_PER_SEC;
    if (!ok(gnutls_x509_crt_export2(crt, PEM, &text), error))
        return NULL;
    certificate->pem = take_text(&text);
    if (key) {
        if (!ok(gnutls_x509_privkey_export2_pkcs8(key, PEM, NULL, GNUTLS_PKCS_PLAIN, &text), error))
            return NULL;
        certificate->key = take_text(&text);
    }
    return g_steal_pointer(&certificate);
}

static bool generate_key(gnutls_x509_privkey_t *ret, GError **error) {
    const unsigned bits = GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1);

    return ok(gnutls_x509_privkey_init(ret), error) &&
           ok(gnutls_x509_privkey_generate(*ret, GNUTLS_PK_ECDSA, bits, 0), error);
}

/* What both kinds of certificate have. The subject ends in part of the serial number, so that the
 * authorities in a bundle can be told apart by name. */
static bool begin(gnutls_x509_crt_t crt, gnutls_x509_privkey_t key, const char *role, WallTime now,
                  Duration lifetime, GError **error) {
    unsigned char serial[16], id[KEY_ID_SIZE];
    size_t id_size = sizeof id;
    g_autofree char *name = NULL;
    time_t from = (now.usec - CERTIFICATE_BACKDATING.usec) / USEC_PER_SEC;
    time_t until = wall_add(now, lifetime).usec / USEC_PER_SEC;

    if (!ok(gnutls_rnd(GNUTLS_RND_RANDOM, serial, sizeof serial), error))
        return false;
    serial[0] = (serial[0] & 0x3f) | 0x40; /* positive, with no leading zero */
    name = g_strdup_printf("attuned %s %02x%02x%02x%02x", role, serial[0], serial[1], serial[2], serial[3]);

    return ok(gnutls_x509_crt_set_version(crt, 3), error) &&
           ok(gnutls_x509_crt_set_serial(crt, serial, sizeof serial), error) &&
           ok(gnutls_x509_crt_set_dn_by_oid(crt, GNUTLS_OID_X520_COMMON_NAME, 0, name, strlen(name)),
              error) &&
           ok(gnutls_x509_crt_set_activation_time(crt, from), error) &&
           ok(gnutls_x509_crt_set_expiration_time(crt, until), error) &&
           ok(gnutls_x509_crt_set_key(crt, key), error) &&
           ok(gnutls_x509_crt_get_key_id(crt, 0, id, &id_size), error) &&
           ok(gnutls_x509_crt_set_subject_key_id(crt, id, id_size), error);
}

Certificate *certificate_new_authority(WallTime now, Duration lifetime, GError **error) {
    g_auto(gnutls_x509_privkey_t) key = NULL;
    g_auto(gnutls_x509_crt_t) crt = NULL;
    bool made = generate_key(&key, error) && ok(gnutls_x509_crt_init(&crt), error) &&
                begin(crt, key, "authority", now, lifetime, error) &&
                ok(gnutls_x509_crt_set_basic_constraints(crt, true, 0), error) &&
                ok(gnutls_x509_crt_set_key_usage(crt, GNUTLS_KEY_KEY_CERT_SIGN), error) &&
                ok(gnutls_x509_crt_sign2(crt, crt, key, GNUTLS_DIG_SHA256, 0), error);

    return made ? export(crt, key, error) : NULL;
}

/* The number of bytes stored, or 0 if the text is no IP address. */
static unsigned parse_address(const char *text, struct in6_addr *ret) {
    if (inet_pton(AF_INET, text, ret) == 1)
        return sizeof(struct in_addr);
    return inet_pton(AF_INET6, text, ret) == 1 ? sizeof(struct in6_addr) : 0;
}

static bool add_names(gnutls_x509_crt_t crt, const char *const *names, GError **error) {
    for (; *names; names++) {
        struct in6_addr address;
        unsigned size = parse_address(*names, &address);
        int result = size ? gnutls_x509_crt_set_subject_alt_name(crt, GNUTLS_SAN_IPADDRESS, &address, size,
                                                                 GNUTLS_FSAN_APPEND)
                          : gnutls_x509_crt_set_subject_alt_name(crt, GNUTLS_SAN_DNSNAME, *names,
                                                                 strlen(*names), GNUTLS_FSAN_APPEND);

        if (!ok(result, error))
            return false;
    }
    return true;
}

static bool name_issuer_key(gnutls_x509_crt_t crt, gnutls_x509_crt_t issuer, GError **error) {
    unsigned char id[KEY_ID_SIZE];
    size_t size = sizeof id;

    if (gnutls_x509_crt_get_subject_key_id(issuer, id, &size, NULL) < 0)
        return true; /* an authority made elsewhere need not have one */
    return ok(gnutls_x509_crt_set_authority_key_id(crt, id, size), error);
}

Certificate *certificate_new_serving(const Certificate *authority, const char *const *names, WallTime now,
                                     Duration lifetime, GError **error) {
    g_auto(gnutls_x509_privkey_t) issuer_key = NULL;
    g_auto(gnutls_x509_crt_t) issuer = NULL;
    g_auto(gnutls_x509_privkey_t) key = NULL;
    g_auto(gnutls_x509_crt_t) crt = NULL;
    bool made = import_certificate(authority->pem, &issuer, error) &&
                import_key(authority->key, &issuer_key, error) && generate_key(&key, error) &&
                ok(gnutls_x509_crt_init(&crt), error) && begin(crt, key, "server", now, lifetime, error) &&
                add_names(crt, names, error) && name_issuer_key(crt, issuer, error) &&
                ok(gnutls_x509_crt_set_basic_constraints(crt, false, -1), error) &&
                ok(gnutls_x509_crt_set_key_usage(crt, GNUTLS_KEY_DIGITAL_SIGNATURE), error) &&
                ok(gnutls_x509_crt_set_key_purpose_oid(crt, GNUTLS_KP_TLS_WWW_SERVER, false), error) &&
                ok(gnutls_x509_crt_sign2(crt, issuer, issuer_key, GNUTLS_DIG_UNKNOWN, 0), error);

    return made ? export(crt, key, error) : NULL;
}

static bool check_pair(gnutls_x509_crt_t crt, gnutls_x509_privkey_t key, GError **error) {
    unsigned char crt_id[KEY_ID_SIZE], key_id[KEY_ID_SIZE];
    size_t crt_size = sizeof crt_id, key_size = sizeof key_id;

    if (!ok(gnutls_x509_crt_get_key_id(crt, 0, crt_id, &crt_size), error) ||
        !ok(gnutls_x509_privkey_get_key_id(key, 0, key_id, &key_size), error))
        return false;
    if (crt_size != key_size || memcmp(crt_id, key_id, crt_size) != 0)
        return error_set(error, ERROR_INVALID, "the key belongs to another certificate");
    return true;
}

Certificate *certificate_parse_authority(const char *pem, const char *key, GError **error) {
    g_auto(gnutls_x509_privkey_t) private_key = NULL;
    g_auto(gnutls_x509_crt_t) crt = NULL;

    if (!import_certificate(pem, &crt, error))
        return NULL;
    if (gnutls_x509_crt_get_ca_status(crt, NULL) <= 0) {
        error_set(error, ERROR_INVALID, "the certificate is not an authority's");
        return NULL;
    }
    if (key && !(import_key(key, &private_key, error) && check_pair(crt, private_key, error)))
        return NULL;
    return export(crt, private_key, error);
}

void certificate_free(Certificate *certificate) {
    if (!certificate)
        return;
    if (certificate->key)
        explicit_bzero(certificate->key, strlen(certificate->key));
    g_free(certificate->key);
    g_free(certificate->pem);
    g_free(certificate);
}

bool certificate_name_is_valid(const char *name) {
    const size_t longest = 253;
    struct in6_addr address;

    if (parse_address(name, &address))
        return true;
    return strlen(name) <= longest &&
           g_regex_match_simple("^(\\*\\.)?(?<label>[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)(\\.(?&label))*\\z",
                                name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

#include "aggregator/tls/authorities.h"
#include "attune/base/clock.h"
#include "attune/http/server.h"
#include "tests/unit/harness.h"

#include <curl/curl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

/* clang-format off */
#define DAY(n) { (20000 + (n)) * USEC_PER_DAY }
#define DAYS(from, until) { DAY(from), DAY(until) }
#define NONE { { 0 }, { 0 } }
/* clang-format on */

typedef struct {
    const char *name;
    AuthorityFacts facts;
    WallTime now;
    Renewal want;
} Due;

static Due dues[] = {
    { "with nothing, an authority is made", { { NONE } }, DAY(0), RENEWAL_CREATE },
    { "a young authority is left alone", { { DAYS(0, 900) } }, DAY(599), RENEWAL_NONE },
    { "the last third brings a successor", { { DAYS(0, 900) } }, DAY(600), RENEWAL_PREPARE },
    { "a successor waits", { { DAYS(0, 900), DAYS(600, 1500) }, true }, DAY(606), RENEWAL_NONE },
    { "a successor that has waited signs",
      { { DAYS(0, 900), DAYS(600, 1500) }, true },
      DAY(608),
      RENEWAL_PROMOTE },
    { "an unpublished successor starts over",
      { { DAYS(0, 900), DAYS(600, 1500) } },
      DAY(608),
      RENEWAL_PREPARE },
    { "expiry cuts the wait short", { { DAYS(0, 900), DAYS(899, 1800) } }, DAY(900), RENEWAL_PROMOTE },
    { "a lone successor takes over", { { NONE, DAYS(0, 900) } }, DAY(0), RENEWAL_PROMOTE },
    { "an expired successor is replaced",
      { { DAYS(0, 900), DAYS(0, 10) }, true },
      DAY(700),
      RENEWAL_PREPARE },
    { "when all have expired, start again",
      { { DAYS(0, 900), DAYS(600, 1500) } },
      DAY(1500),
      RENEWAL_CREATE },
    { "a predecessor stays while valid",
      { { DAYS(600, 1500), NONE, DAYS(0, 900) } },
      DAY(899),
      RENEWAL_NONE },
    { "an expired predecessor goes", { { DAYS(600, 1500), NONE, DAYS(0, 900) } }, DAY(900), RENEWAL_RETIRE },
};

static void check_due(void **state) {
    const Due *row = *state;

    assert_int_equal(authority_renewal(&row->facts, row->now), row->want);
}

typedef struct {
    const char *name;
    Validity valid;
    WallTime now;
    bool due;
} ServingDue;

static ServingDue serving_dues[] = {
    { "a missing certificate is due", NONE, DAY(0), true },
    { "a young certificate is not", DAYS(0, 90), DAY(59), false },
    { "a certificate in its last third is due", DAYS(0, 90), DAY(60), true },
    { "a certificate from the future is due", DAYS(1, 90), DAY(0), true },
};

static void check_serving_due(void **state) {
    const ServingDue *row = *state;

    assert_int_equal(serving_renewal_is_due(row->valid, row->now), row->due);
}

typedef struct {
    const char *name, *text;
    bool valid;
} Name;

static Name names[] = {
    { "a DNS name", "attune.Example.org", true }, { "a wildcard", "*.example.org", true },
    { "an IPv6 address", "fd00::1", true },       { "nothing", "", false },
    { "a URL", "https://example.org", false },    { "an empty label", "a..b", false },
    { "a trailing newline", "a\n", false },
};

static void check_name(void **state) {
    const Name *row = *state;

    assert_int_equal(certificate_name_is_valid(row->text), row->valid);
}

static json_t *full_secret(void) {
    g_auto(Authorities) authorities = { 0 };
    json_t *secret = json_object();

    assert_true(authorities_renew(&authorities, RENEWAL_CREATE, (WallTime)DAY(0), NULL));
    assert_true(authorities_renew(&authorities, RENEWAL_PREPARE, (WallTime)DAY(0), NULL));
    authorities_write(&authorities, secret);
    return secret;
}

typedef struct {
    const char *name;
    const char *entry, *copy_of; /* the entry is removed, or overwritten with another */
    const char *complaint;
} Damage;

static Damage damages[] = {
    { "a certificate with no key", "ca.key", NULL, "ca.key is missing" },
    { "a key with no certificate", "next-ca.crt", NULL, "next-ca.crt is missing" },
    { "another authority's key", "ca.key", "next-ca.key", "ca.crt and ca.key: the key belongs to another" },
    { "a key for a certificate", "ca.crt", "ca.key", "not a PEM certificate" },
    { "a certificate for a key", "ca.key", "ca.crt", "not an unencrypted PEM key" },
};

static void check_damage(void **state) {
    const Damage *row = *state;
    json_auto_t *secret = full_secret();
    json_t *data = json_at(secret, "data");
    g_auto(Authorities) authorities = { 0 };
    g_autoptr(GError) error = NULL;

    if (row->copy_of)
        json_object_set(data, row->entry, json_object_get(data, row->copy_of));
    else
        json_object_del(data, row->entry);
    assert_false(authorities_read(&authorities, secret, &error));
    assert_error_says(error, row->complaint);
}

static void clients_days_behind_trust_every_signer_for_ten_years(G_GNUC_UNUSED void **state) {
    json_auto_t *secret = json_object();
    g_autoptr(GPtrArray) bundles = g_ptr_array_new_with_free_func(g_free); /* one for each check */
    const int days_between_checks = 3, checks_behind = 2;
    int promotions = 0;

    for (int i = 0; i * days_between_checks < 3650; i++) {
        const WallTime now = DAY(i * days_between_checks);
        g_auto(Authorities) authorities = { 0 };

        assert_true(authorities_read(&authorities, secret, NULL));
        Renewal renewal = authorities_due(&authorities, i ? bundles->pdata[i - 1] : NULL, now);
        assert_true(authorities_renew(&authorities, renewal, now, NULL));
        authorities_write(&authorities, secret);
        g_ptr_array_add(bundles, authorities_bundle(&authorities));
        promotions += renewal == RENEWAL_PROMOTE;

        const Certificate *signer = authorities.of[AUTHORITY_CURRENT];
        assert_contains(bundles->pdata[MAX(i - checks_behind, 0)], signer->pem);
        assert_true(signer->valid.until.usec > wall_add(now, SERVING_LIFETIME).usec);
    }
    assert_int_equal(promotions, 4);
}

static void no_content(HttpRequest *request, G_GNUC_UNUSED void *data) {
    http_reply(request, HTTP_NO_CONTENT, NULL, NULL, 0);
}

static HttpServer *start_server(void) {
    const HttpRoute route = { "GET", "/", no_content };

    return http_server_new(&(HttpServerOptions){ "127.0.0.1:0", &route, 1, .tls = true }, NULL);
}

static Certificate *serve_under_new_authority(HttpServer *server, const char *name) {
    WallTime now = clock_wall(clock_system());
    Certificate *authority = certificate_new_authority(now, AUTHORITY_LIFETIME, NULL);
    g_autoptr(Certificate) serving =
        certificate_new_serving(authority, (const char *[]){ name, NULL }, now, SERVING_LIFETIME, NULL);

    assert_null(certificate_parse_authority(serving->pem, serving->key, NULL));
    assert_true(http_server_set_certificate(server, serving->pem, serving->key, NULL));
    return authority;
}

/* libcurl verifies with OpenSSL, which shares no code with what made the certificates. */
static CURL *new_client(const HttpServer *server, const char *host, const Certificate *trusted) {
    g_autofree char *url = g_strdup_printf("https://%s:%u/", host, http_server_port(server));
    struct curl_blob bundle = { trusted->pem, strlen(trusted->pem), CURL_BLOB_COPY };
    CURL *curl = curl_easy_init();

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &bundle);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 60L);
    return curl;
}

static CURLcode visit(const HttpServer *server, const char *host, const Certificate *trusted) {
    g_autoptr(CURL) curl = new_client(server, host, trusted);

    return curl_easy_perform(curl);
}

static void a_certificate_is_good_for_its_names_alone(G_GNUC_UNUSED void **state) {
    g_autoptr(HttpServer) server = start_server();
    g_autoptr(Certificate) authority = serve_under_new_authority(server, "localhost");

    assert_int_equal(visit(server, "localhost", authority), CURLE_OK);
    assert_int_equal(visit(server, "127.0.0.1", authority), CURLE_PEER_FAILED_VERIFICATION);
}

static void a_new_certificate_leaves_open_connections_alone(G_GNUC_UNUSED void **state) {
    g_autoptr(HttpServer) server = start_server();
    g_autoptr(Certificate) first = serve_under_new_authority(server, "127.0.0.1");
    g_autoptr(CURL) connected = new_client(server, "127.0.0.1", first);

    assert_int_equal(curl_easy_perform(connected), CURLE_OK);
    g_autoptr(Certificate) second = serve_under_new_authority(server, "127.0.0.1");
    assert_int_equal(curl_easy_perform(connected), CURLE_OK);
    assert_int_equal(visit(server, "127.0.0.1", first), CURLE_PEER_FAILED_VERIFICATION);
    assert_int_equal(visit(server, "127.0.0.1", second), CURLE_OK);

    assert_false(http_server_set_certificate(server, first->pem, second->key, NULL));
    assert_int_equal(visit(server, "127.0.0.1", second), CURLE_OK);
}

static void nothing_is_served_before_the_first_certificate(G_GNUC_UNUSED void **state) {
    g_autoptr(HttpServer) server = start_server();
    g_autoptr(Certificate) any = certificate_new_authority((WallTime)DAY(0), AUTHORITY_LIFETIME, NULL);

    assert_int_equal(visit(server, "127.0.0.1", any), CURLE_SSL_CONNECT_ERROR);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clients_days_behind_trust_every_signer_for_ten_years),
        cmocka_unit_test(a_certificate_is_good_for_its_names_alone),
        cmocka_unit_test(a_new_certificate_leaves_open_connections_alone),
        cmocka_unit_test(nothing_is_served_before_the_first_certificate),
    };

    return RUN_ROWS(dues, check_due) + RUN_ROWS(serving_dues, check_serving_due) +
           RUN_ROWS(names, check_name) + RUN_ROWS(damages, check_damage) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

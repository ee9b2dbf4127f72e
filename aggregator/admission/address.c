#include "aggregator/admission/address.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

typedef enum {
    HOST_ORDINARY,
    HOST_LOOPBACK,
    HOST_LINK_LOCAL,
    HOST_UNSPECIFIED,
    HOST_METADATA,
} HostClass;

static const char *const class_names[] = {
    [HOST_LOOPBACK] = "a loopback address, which needs the aggregator's --allow-loopback-urls",
    [HOST_LINK_LOCAL] = "a link-local address",
    [HOST_UNSPECIFIED] = "an unspecified address",
    [HOST_METADATA] = "a cloud's metadata service",
};

/* Those that are not link-local. */
static const char *const metadata_hosts[] = {
    "metadata",
    "metadata.google.internal",
    "metadata.goog",
    "metadata.internal",
    "instance-data",
    "instance-data.ec2.internal",
    "100.100.100.200",
    "fd00:ec2::254",
    NULL,
};

static HostClass classify_text(const char *host) {
    if (g_str_equal(host, "localhost") || g_str_has_suffix(host, ".localhost"))
        return HOST_LOOPBACK;
    return g_strv_contains(metadata_hosts, host) ? HOST_METADATA : HOST_ORDINARY;
}

static HostClass classify_v4(const uint8_t *bytes) {
    char text[INET_ADDRSTRLEN];

    if (bytes[0] == IN_LOOPBACKNET)
        return HOST_LOOPBACK;
    if (bytes[0] == 0)
        return HOST_UNSPECIFIED;
    if (bytes[0] == 169 && bytes[1] == 254)
        return HOST_LINK_LOCAL;
    return classify_text(inet_ntop(AF_INET, bytes, text, sizeof text));
}

static HostClass classify_v6(const struct in6_addr *address) {
    char text[INET6_ADDRSTRLEN];

    if (IN6_IS_ADDR_LOOPBACK(address))
        return HOST_LOOPBACK;
    if (IN6_IS_ADDR_UNSPECIFIED(address))
        return HOST_UNSPECIFIED;
    if (IN6_IS_ADDR_LINKLOCAL(address))
        return HOST_LINK_LOCAL;
    if (IN6_IS_ADDR_V4MAPPED(address) || IN6_IS_ADDR_V4COMPAT(address))
        return classify_v4(&address->s6_addr[12]);
    return classify_text(inet_ntop(AF_INET6, address, text, sizeof text));
}

static HostClass classify(const char *host) {
    g_autofree char *bare = g_ascii_strdown(host + (*host == '['), -1);
    struct in6_addr v6;
    struct in_addr v4;

    for (size_t end = strlen(bare); end > 0 && strchr("].", bare[end - 1]); end--)
        bare[end - 1] = '\0';
    if (inet_pton(AF_INET6, bare, &v6) == 1)
        return classify_v6(&v6);
    /* Like the resolver, this reads "127.1" and "0x7f000001". */
    return inet_aton(bare, &v4) ? classify_v4((const uint8_t *)&v4) : classify_text(bare);
}

/* NULL if the URL has no such part. */
static char *part_of(CURLU *url, CURLUPart which) {
    char *part = NULL;
    char *copy = curl_url_get(url, which, &part, 0) == CURLUE_OK ? g_strdup(part) : NULL;

    curl_free(part);
    return copy;
}

/* The parser is the HTTP client's, so that the two cannot disagree on which host is meant. */
bool address_check(const char *url, bool allow_loopback, GError **error) {
    g_autoptr(CURLU) parsed = curl_url();
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, CURLU_DISALLOW_USER);

    if (code != CURLUE_OK)
        return error_set(error, ERROR_INVALID, "is not a usable URL: %s", curl_url_strerror(code));

    g_autofree char *scheme = part_of(parsed, CURLUPART_SCHEME);
    g_autofree char *host = part_of(parsed, CURLUPART_HOST);
    if (!host || (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0))
        return error_set(error, ERROR_INVALID, "must be an http or https URL with a host");
    if (!g_str_is_ascii(host))
        return error_set(error, ERROR_INVALID, "the host must be written in ASCII");

    HostClass class = classify(host);
    return class == HOST_ORDINARY || (class == HOST_LOOPBACK && allow_loopback) ||
           error_set(error, ERROR_INVALID, "%s is %s", host, class_names[class]);
}

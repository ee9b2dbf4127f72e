#include "attune/wire/uplink.h"

#include "attune/base/clock.h"
#include "attune/base/log.h"
#include "lib/wire/outbox.h"
#include "lib/wire/transport.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_QUEUE_BYTES (4 * (size_t)MIB)
#define CONNECT_TIMEOUT SECONDS(10)
#define ATTEMPT_TIMEOUT SECONDS(20)

/* The cause of the last attempt's failure, kept so that only a change is logged. HTTP statuses and negated
 * CURLcodes are causes too. */
enum {
    TROUBLE_NONE,
    TROUBLE_NOT_TRIED,
    TROUBLE_CREDENTIALS,
};

/* One POST. It exists only while it runs, which keeps an idle uplink small. */
typedef struct {
    Transfer transfer;
    struct curl_slist *headers;
    GByteArray *body;
    char reply[256]; /* the start of it */
    char curl_error[CURL_ERROR_SIZE];
} Attempt;

struct Uplink {
    Transport *transport;
    char *url, *node, *ca_file, *token_file;
    UplinkTokenFunc *token_func;
    void *token_data;

    uint32_t boot_id[REPORT_BOOT_ID_SIZE / sizeof(uint32_t)];
    char *sampler;
    Duration sample_period;
    uint64_t lost_events;

    Outbox outbox;
    Timer *timer;
    Attempt *attempt;
    long trouble;
    bool overflowing;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static MonoTime now(void) {
    return clock_mono(clock_system());
}

static void attempt_free(Attempt *attempt) {
    curl_easy_cleanup(attempt->transfer.easy);
    curl_slist_free_all(attempt->headers);
    g_byte_array_unref(attempt->body);
    g_free(attempt);
}

/* By path and for every attempt, because the kubelet replaces these files by swapping a link. */
static char *read_credential(const char *path, GError **error) {
    g_autofree char *text = NULL;

    if (!g_file_get_contents(path, &text, NULL, error))
        return NULL;
    if (*g_strstrip(text) == '\0') {
        error_set(error, ERROR_NOT_FOUND, "%s is empty", path);
        return NULL;
    }
    return g_steal_pointer(&text);
}

static char *authorization_header(const Uplink *uplink, GError **error) {
    g_autofree char *token = uplink->token_file ? read_credential(uplink->token_file, error)
                                                : uplink->token_func(uplink->token_data, error);

    if (!token)
        return NULL;
    for (const char *c = token; *c; c++)
        if (!g_ascii_isgraph(*c)) {
            error_set(error, ERROR_INVALID, "the token is not one word of printable ASCII");
            return NULL;
        }
    return g_strconcat("Authorization: Bearer ", token, NULL);
}

/* The parcel, and after it the fields that name its sender or change from one attempt to the next. */
static GByteArray *encode(Uplink *uplink, const Parcel *parcel, MonoTime at) {
    Wire__AgentState agent = WIRE__AGENT_STATE__INIT;
    Wire__Report fields = WIRE__REPORT__INIT;

    agent.version = ATTUNE_VERSION;
    agent.sampler = uplink->sampler;
    agent.sample_period_usec = uplink->sample_period.usec;
    agent.dropped_reports = uplink->outbox.stats.dropped_reports;
    agent.dropped_events = uplink->outbox.stats.dropped_events + uplink->lost_events;
    fields.agent = &agent;
    fields.node = uplink->node;
    fields.boot_id = (ProtobufCBinaryData){ sizeof uplink->boot_id, (uint8_t *)uplink->boot_id };
    fields.sequence = parcel->sequence;
    fields.age_usec = mono_between(parcel->made_at, at).usec;

    size_t length = 0;
    const uint8_t *contents = g_bytes_get_data(parcel->part.body, &length);
    GByteArray *body = g_byte_array_append(g_byte_array_new(), contents, length);

    g_byte_array_set_size(body, length + wire__report__get_packed_size(&fields));
    wire__report__pack(&fields, body->data + length);
    return body;
}

static size_t keep_reply(const char *bytes, G_GNUC_UNUSED size_t one, size_t length, void *data) {
    Attempt *attempt = data;
    size_t have = strlen(attempt->reply);

    memcpy(attempt->reply + have, bytes, MIN(length, sizeof attempt->reply - 1 - have));
    return length;
}

static void configure(Attempt *attempt, const char *url, char *authority, Duration timeout) {
    CURL *easy = attempt->transfer.easy;

    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "attune-agent/" ATTUNE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, attempt->headers);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, attempt->body->data);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)attempt->body->len);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_reply);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, attempt);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, attempt->curl_error);

    /* As a blob, because libcurl then reuses a connection only while the contents stay the same. */
    struct curl_blob blob = { authority, strlen(authority), CURL_BLOB_COPY };
    curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &blob);
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);

    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT.usec / USEC_PER_MSEC));
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)MAX(timeout.usec / USEC_PER_MSEC, 1));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Or a time-out would wait for the resolver's thread, and stall sampling while DNS is down. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
}

static bool trouble_is_news(Uplink *uplink, long trouble) {
    bool news = trouble != uplink->trouble;

    uplink->trouble = trouble;
    return news;
}

static void fail(Uplink *uplink, long trouble, const char *cause, Duration retry_after) {
    log_at(trouble_is_news(uplink, trouble) ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
           "cannot report to %s, and will keep trying: %s", uplink->url, cause);
    outbox_failed(&uplink->outbox, retry_after, now());
}

static void reject(Uplink *uplink, long status, const char *cause) {
    log_at(trouble_is_news(uplink, status) ? LOG_LEVEL_WARNING : LOG_LEVEL_DEBUG,
           "dropping a report that %s refused: %s", uplink->url, cause);
    outbox_rejected(&uplink->outbox);
}

static void succeed(Uplink *uplink) {
    outbox_delivered(&uplink->outbox);
    if (trouble_is_news(uplink, TROUBLE_NONE))
        log_info("reporting to %s; reports waiting: %zu, dropped so far: %" PRIu64, uplink->url,
                 uplink->outbox.stats.queued_reports, uplink->outbox.stats.dropped_reports);
    if (uplink->outbox.stats.queued_reports == 0)
        uplink->overflowing = false;
}

/* Sets uplink->attempt, unless nothing waits or the attempt has failed already. */
static bool begin_attempt(Uplink *uplink, Duration timeout) {
    MonoTime at = now();
    const Parcel *parcel = outbox_take(&uplink->outbox, at);
    if (!parcel)
        return false;

    g_autoptr(GError) error = NULL;
    g_autofree char *authority = read_credential(uplink->ca_file, &error);
    g_autofree char *authorization = authority ? authorization_header(uplink, &error) : NULL;
    if (!authorization) {
        fail(uplink, TROUBLE_CREDENTIALS, error->message, (Duration){ 0 });
        return false;
    }

    Attempt *attempt = uplink->attempt = g_new0(Attempt, 1);
    attempt->transfer.easy = curl_easy_init();
    attempt->body = encode(uplink, parcel, at);
    attempt->headers = curl_slist_append(NULL, "Content-Type: " REPORT_CONTENT_TYPE);
    attempt->headers = curl_slist_append(attempt->headers, authorization);
    configure(attempt, uplink->url, authority, timeout);
    return true;
}

static void judge_reply(Uplink *uplink, Attempt *attempt) {
    long status = 0;
    curl_off_t retry_seconds = 0;

    curl_easy_getinfo(attempt->transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(attempt->transfer.easy, CURLINFO_RETRY_AFTER, &retry_seconds);
    g_autofree char *cause = g_strdup_printf("HTTP %ld: %s", status, g_strchomp(attempt->reply));

    if (status >= 200 && status < 300)
        succeed(uplink);
    else if (status == 400 || status == 413)
        reject(uplink, status, cause);
    else
        fail(uplink, status, cause, SECONDS(CLAMP(retry_seconds, 0, INT32_MAX)));
}

static void end_attempt(Uplink *uplink, CURLcode result) {
    Attempt *attempt = g_steal_pointer(&uplink->attempt);

    if (result == CURLE_OK)
        judge_reply(uplink, attempt);
    else
        fail(uplink, -(long)result, *attempt->curl_error ? attempt->curl_error : curl_easy_strerror(result),
             (Duration){ 0 });
    attempt_free(attempt);
}

static void cancel_attempt(Uplink *uplink) {
    if (!uplink->attempt)
        return;
    transport_cancel(uplink->transport, &uplink->attempt->transfer);
    g_clear_pointer(&uplink->attempt, attempt_free);
    outbox_put_back(&uplink->outbox);
}

static void schedule(Uplink *uplink) {
    MonoTime due;

    if (outbox_due(&uplink->outbox, &due))
        timer_set(uplink->timer, mono_between(now(), due));
}

static void on_done(CURLcode result, void *data) {
    end_attempt(data, result);
    schedule(data);
}

static void on_due(void *data) {
    Uplink *uplink = data;

    if (!begin_attempt(uplink, ATTEMPT_TIMEOUT)) {
        schedule(uplink);
        return;
    }
    uplink->attempt->transfer.done = on_done;
    uplink->attempt->transfer.data = uplink;
    transport_start(uplink->transport, &uplink->attempt->transfer);
}

static bool check_options(const UplinkOptions *options, GError **error) {
    g_autoptr(CURLU) parsed = curl_url();

    if (!g_str_has_prefix(options->url, "https://") || strpbrk(options->url, "?#@") ||
        curl_url_set(parsed, CURLUPART_URL, options->url, 0) != CURLUE_OK)
        return error_set(error, ERROR_INVALID, "\"%s\" is not a URL like https://host:port", options->url);
    if (!report_node_is_valid(options->node))
        return error_set(error, ERROR_INVALID, "\"%s\" is not the name of a node", options->node);
    if (!options->ca_file || (!options->token_file && !options->token_func))
        return error_set(error, ERROR_INVALID, "reporting needs a certificate authority and a token");
    return true;
}

Uplink *uplink_new(Transport *transport, const UplinkOptions *options, GError **error) {
    if (!check_options(options, error))
        return NULL;

    Uplink *uplink = g_new(Uplink, 1);
    *uplink = (Uplink){
        .transport = transport,
        .url = g_build_path("/", options->url, REPORT_PATH, NULL),
        .node = g_strdup(options->node),
        .ca_file = g_strdup(options->ca_file),
        .token_file = g_strdup(options->token_file),
        .token_func = options->token_func,
        .token_data = options->token_data,
        .timer = timer_new(transport_loop(transport), "uplink", on_due, uplink),
        .trouble = TROUBLE_NOT_TRIED,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(uplink->boot_id); i++)
        uplink->boot_id[i] = g_random_int();
    outbox_init(&uplink->outbox, options->queue_bytes ? options->queue_bytes : DEFAULT_QUEUE_BYTES);
    return uplink;
}

void uplink_free(Uplink *uplink) {
    if (!uplink)
        return;
    cancel_attempt(uplink);
    outbox_clear(&uplink->outbox);
    timer_free(uplink->timer);
    g_free(uplink->url);
    g_free(uplink->node);
    g_free(uplink->ca_file);
    g_free(uplink->token_file);
    g_free(uplink->sampler);
    g_free(uplink);
}

void uplink_set_agent(Uplink *uplink, const char *sampler, Duration sample_period, uint64_t lost_events) {
    g_free(uplink->sampler);
    uplink->sampler = g_strdup(sampler);
    uplink->sample_period = sample_period;
    uplink->lost_events = lost_events;
}

void uplink_send(Uplink *uplink, Draft *draft) {
    uint64_t dropped_before = uplink->outbox.stats.dropped_reports;
    size_t count = 0;
    const DraftPart *parts = draft_parts(draft, &count);

    for (size_t i = 0; i < count; i++)
        outbox_push(&uplink->outbox, &parts[i], now());
    if (uplink->outbox.stats.dropped_reports > dropped_before && !uplink->overflowing) {
        uplink->overflowing = true;
        log_warning("the queue for %s is full: dropping the oldest reports", uplink->url);
    }
    schedule(uplink);
}

bool uplink_flush(Uplink *uplink, Duration patience) {
    const UplinkStats *stats = &uplink->outbox.stats;
    uint64_t failed_before = stats->failed_attempts;
    MonoTime deadline = mono_add(now(), patience);

    cancel_attempt(uplink);
    while (stats->failed_attempts == failed_before && now().usec < deadline.usec &&
           begin_attempt(uplink, mono_between(now(), deadline)))
        end_attempt(uplink, transport_run(uplink->transport, &uplink->attempt->transfer));
    schedule(uplink);
    return stats->queued_reports == 0;
}

UplinkStats uplink_stats(const Uplink *uplink) {
    return uplink->outbox.stats;
}

#include "aggregator/metrics/metrics.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* One allocation, so that a scrape copies it in one step and formats it with no lock held. */
typedef struct {
    size_t size;       /* of the allocation */
    size_t labels_at;  /* offset of the labels as they are exposed: a="x",b="y" */
    double value;      /* or a histogram's sum */
    uint64_t counts[]; /* per bucket, not cumulative */
} Series;

typedef struct {
    GMutex lock;
    GHashTable *series; /* label text, which lies within the Series, to the Series */
} Family;

struct Metrics {
    Family families[METRIC_COUNT];
};

static size_t label_count(const MetricSpec *spec) {
    return g_strv_length((char **)spec->labels);
}

static size_t bucket_count(const MetricSpec *spec) {
    size_t count = 0;

    while (spec->buckets && !isinf(spec->buckets[count++]))
        continue;
    return count;
}

static char *series_labels(const Series *series) {
    return (char *)series + series->labels_at;
}

Metrics *metrics_new(void) {
    Metrics *metrics = g_new0(Metrics, 1);

    for (Metric m = 0; m < METRIC_COUNT; m++) {
        g_mutex_init(&metrics->families[m].lock);
        metrics->families[m].series = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    }
    return metrics;
}

void metrics_free(Metrics *metrics) {
    if (!metrics)
        return;
    for (Metric m = 0; m < METRIC_COUNT; m++) {
        g_mutex_clear(&metrics->families[m].lock);
        g_hash_table_unref(metrics->families[m].series);
    }
    g_free(metrics);
}

static void append_label(GString *out, const char *name, const char *value) {
    /* One byte that is not UTF-8 would make Prometheus drop the whole scrape. */
    g_autofree char *valid = g_utf8_make_valid(value ? value : "", -1);

    g_string_append(out, name);
    g_string_append(out, "=\"");
    for (const char *c = valid; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c == '\n' ? 'n' : *c);
    }
    g_string_append_c(out, '"');
}

static char *format_labels(Metric metric, MetricLabels values) {
    const MetricSpec *spec = &metric_table[metric];
    GString *out = g_string_sized_new(120);

    if (values.count != label_count(spec))
        g_error("%s takes %zu label values, not %zu", spec->name, label_count(spec), values.count);
    for (size_t i = 0; i < values.count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        append_label(out, spec->labels[i], values.text[i]);
    }
    return g_string_free(out, FALSE);
}

static Series *series_new(const MetricSpec *spec, const char *labels) {
    size_t labels_at = sizeof(Series) + bucket_count(spec) * sizeof(uint64_t);
    size_t size = labels_at + strlen(labels) + 1;
    Series *series = g_malloc0(size);

    series->size = size;
    series->labels_at = labels_at;
    memcpy(series_labels(series), labels, size - labels_at);
    return series;
}

typedef enum {
    UPDATE_ADD,
    UPDATE_SET,
    UPDATE_OBSERVE,
} Update;

static void update(Metrics *metrics, Metric metric, MetricLabels values, Update how, double number) {
    const MetricSpec *spec = &metric_table[metric];

    g_assert((how == UPDATE_OBSERVE) == (spec->type == METRIC_TYPE_HISTOGRAM));
    if (!metrics || (how != UPDATE_SET && isnan(number))) /* a NaN would spoil the sum for good */
        return;

    Family *family = &metrics->families[metric];
    g_autofree char *labels = format_labels(metric, values);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&family->lock);
    Series *series = g_hash_table_lookup(family->series, labels);

    if (!series) {
        series = series_new(spec, labels);
        g_hash_table_insert(family->series, series_labels(series), series);
    }
    series->value = how == UPDATE_SET ? number : series->value + number;
    if (how == UPDATE_OBSERVE) {
        size_t bucket = 0;

        while (number > spec->buckets[bucket])
            bucket++;
        series->counts[bucket]++;
    }
}

void metrics_add(Metrics *metrics, Metric metric, MetricLabels values, double amount) {
    update(metrics, metric, values, UPDATE_ADD, amount);
}

void metrics_set(Metrics *metrics, Metric metric, MetricLabels values, double value) {
    update(metrics, metric, values, UPDATE_SET, value);
}

void metrics_observe(Metrics *metrics, Metric metric, MetricLabels values, double value) {
    update(metrics, metric, values, UPDATE_OBSERVE, value);
}

double metrics_get(Metrics *metrics, Metric metric, MetricLabels values) {
    if (!metrics)
        return NAN;

    Family *family = &metrics->families[metric];
    g_autofree char *labels = format_labels(metric, values);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&family->lock);
    const Series *series = g_hash_table_lookup(family->series, labels);
    size_t buckets = bucket_count(&metric_table[metric]);
    uint64_t count = 0;

    if (!series)
        return NAN;
    for (size_t i = 0; i < buckets; i++)
        count += series->counts[i];
    return buckets ? (double)count : series->value;
}

void metrics_remove(Metrics *metrics, Metric metric, MetricLabels values) {
    if (!metrics)
        return;

    Family *family = &metrics->families[metric];
    g_autofree char *labels = format_labels(metric, values);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&family->lock);

    g_hash_table_remove(family->series, labels);
}

static bool has_label(const char *labels, const char *label) {
    for (const char *at = labels; *at;) {
        if (g_str_has_prefix(at, label))
            return true;
        for (at = strchr(at, '"') + 1; *at != '"'; at++)
            at += *at == '\\';
        at += at[1] == ',' ? 2 : 1;
    }
    return false;
}

static gboolean has_all_labels(void *labels, G_GNUC_UNUSED void *series, void *data) {
    const GPtrArray *wanted = data;

    for (unsigned i = 0; i < wanted->len; i++)
        if (!has_label(labels, wanted->pdata[i]))
            return FALSE;
    return TRUE;
}

static bool declares_all(const MetricSpec *spec, MetricLabels pairs) {
    for (size_t i = 0; i < pairs.count; i += 2)
        if (!g_strv_contains(spec->labels, pairs.text[i]))
            return false;
    return true;
}

void metrics_forget(Metrics *metrics, MetricLabels pairs) {
    g_autoptr(GPtrArray) wanted = g_ptr_array_new_with_free_func(g_free);

    g_assert(pairs.count > 0 && pairs.count % 2 == 0);
    for (size_t i = 0; i < pairs.count; i += 2) {
        GString *label = g_string_new(NULL);

        append_label(label, pairs.text[i], pairs.text[i + 1]);
        g_ptr_array_add(wanted, g_string_free(label, FALSE));
    }
    for (Metric m = 0; metrics && m < METRIC_COUNT; m++) {
        if (!declares_all(&metric_table[m], pairs))
            continue;
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&metrics->families[m].lock);
        g_hash_table_foreach_remove(metrics->families[m].series, has_all_labels, wanted);
    }
}

static GPtrArray *copy_series(Family *family) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&family->lock);
    GPtrArray *copies = g_ptr_array_new_full(g_hash_table_size(family->series), g_free);
    GHashTableIter iter;
    void *series;

    for (g_hash_table_iter_init(&iter, family->series); g_hash_table_iter_next(&iter, NULL, &series);)
        g_ptr_array_add(copies, g_memdup2(series, ((Series *)series)->size));
    return copies;
}

static int compare_series(const void *a, const void *b) {
    return strcmp(series_labels(*(Series *const *)a), series_labels(*(Series *const *)b));
}

static void append_number(GString *out, double number) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    if (isnan(number))
        g_string_append(out, "NaN");
    else if (isinf(number))
        g_string_append(out, number > 0 ? "+Inf" : "-Inf");
    else if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", number), NULL) == number)
        g_string_append(out, text); /* 0.1 rather than 0.10000000000000001 */
    else
        g_string_append(out, g_ascii_dtostr(text, sizeof text, number));
}

static void append_sample(GString *out, const char *name, const char *suffix, const char *labels,
                          double value) {
    g_string_append_printf(out, *labels ? "%s%s{%s} " : "%s%s%s ", name, suffix, labels);
    append_number(out, value);
    g_string_append_c(out, '\n');
}

static void append_histogram(GString *out, const MetricSpec *spec, const Series *series) {
    const char *labels = series_labels(series);
    g_autoptr(GString) with_bound = g_string_new(NULL);
    uint64_t count = 0;

    for (size_t i = 0, buckets = bucket_count(spec); i < buckets; i++) {
        count += series->counts[i];
        g_string_printf(with_bound, "%s%sle=\"", labels, *labels ? "," : "");
        append_number(with_bound, spec->buckets[i]);
        g_string_append_c(with_bound, '"');
        append_sample(out, spec->name, "_bucket", with_bound->str, (double)count);
    }
    append_sample(out, spec->name, "_sum", labels, series->value);
    append_sample(out, spec->name, "_count", labels, (double)count);
}

static const char *type_name(const MetricSpec *spec) {
    switch (spec->type) {
    case METRIC_TYPE_COUNTER:
        return "counter";
    case METRIC_TYPE_GAUGE:
        /* The API fixes some gauges' names, and Prometheus keeps this ending for counters. */
        return g_str_has_suffix(spec->name, "_total") ? "untyped" : "gauge";
    case METRIC_TYPE_HISTOGRAM:
        return "histogram";
    }
    g_assert_not_reached();
}

void metrics_render_one(Metrics *metrics, Metric metric, GString *out) {
    const MetricSpec *spec = &metric_table[metric];
    g_autoptr(GPtrArray) all = metrics ? copy_series(&metrics->families[metric]) : NULL;

    if (!all || all->len == 0)
        return;
    g_ptr_array_sort(all, compare_series);
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", spec->name, spec->help, spec->name,
                           type_name(spec));
    for (unsigned i = 0; i < all->len; i++) {
        const Series *series = all->pdata[i];

        if (spec->type == METRIC_TYPE_HISTOGRAM)
            append_histogram(out, spec, series);
        else
            append_sample(out, spec->name, "", series_labels(series), series->value);
    }
}

GString *metrics_render(Metrics *metrics) {
    GString *out = g_string_new(NULL);

    for (Metric m = 0; m < METRIC_COUNT; m++)
        metrics_render_one(metrics, m, out);
    return out;
}

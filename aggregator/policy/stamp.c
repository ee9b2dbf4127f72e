#include "aggregator/policy/stamp.h"

#include "attune/base/log.h"

#include <string.h>

#define KEY "attune.io/last-resize-time"
/* The part of a key after the slash has at most 63 characters. */
#define LONGEST_NAME (63 - (int)strlen("last-resize-time."))
#define HASH_LENGTH 8

static char *key_for(const char *workload) {
    if (strlen(workload) <= LONGEST_NAME)
        return g_strconcat(KEY ".", workload, NULL);

    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, workload, -1);
    return g_strdup_printf(KEY ".%.*s-%.*s", LONGEST_NAME - HASH_LENGTH - 1, workload, HASH_LENGTH, hash);
}

void stamp_read(Target *target) {
    const Labels *annotations = &target->run->object->meta.annotations;
    g_autofree char *key = key_for(target_name(target));
    const char *text = labels_get(annotations, key);
    WallTime stored = { 0 };

    if (!text)
        text = labels_get(annotations, KEY);
    if (text)
        wall_time_parse(text, &stored, NULL);
    /* The cache may not show our own write yet. */
    target->stamp.usec = MAX(target->stamp.usec, stored.usec);
}

static void on_written(G_GNUC_UNUSED json_t *reply, const GError *error, void *data) {
    Target *target = data;

    if (error) {
        log_warning("policy %s/%s: cannot stamp the cooldown of %s: %s", run_namespace(target->run),
                    run_name(target->run), target_name(target), error->message);
        target->stamp = (WallTime){ 0 };
    }
    g_clear_pointer(&target->stamp_call, kube_call_free);
}

void stamp_write(Target *target, WallTime time) {
    const Meta *policy = &target->run->object->meta;

    time.usec -= time.usec % USEC_PER_SEC;
    if (time.usec <= target->stamp.usec || target->stamp_call)
        return;

    g_autofree char *key = key_for(target_name(target));
    g_autofree char *path = kube_path(policy->kind, policy->namespace, policy->name, NULL);
    json_auto_t *patch = json_pack("{s:{s:s,s:{s:s}}}", "metadata", "uid", policy->uid, "annotations", key,
                                   wall_time_format(time).s);

    target->stamp = time;
    target->stamp_call =
        kube_call_async(target->run->app->api, &(KubeRequest){ KUBE_PATCH, path, patch }, on_written, target);
}

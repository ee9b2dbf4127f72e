#include "aggregator/policy/workload/template.h"

#include "aggregator/apply/progress.h"
#include "aggregator/policy/pods/verdict.h"
#include "attune/sizing/filter.h"

#include <string.h>

/* A missing or mangled note is an empty one. */
static json_t *note_of(const Workload *workload) {
    const char *text = labels_get(&workload->meta.annotations, PERSISTED_ANNOTATION);
    json_t *note = text ? json_parse_object(text, strlen(text), NULL) : NULL;

    if (!note)
        note = json_object();
    if (!json_is_object(json_at(note, "containers")))
        json_object_set_new(note, "containers", json_object());
    return note;
}

WallTime template_persisted_at(const Workload *workload) {
    json_auto_t *note = note_of(workload);

    return json_time_at(note, "at");
}

/* What we last wrote to the container, or NULL. */
static const json_t *written_to(const json_t *note, const TemplateContainer *container) {
    return json_object_get(json_at(note, "containers"), container->name);
}

static bool has_our_sizes(const json_t *note, const TemplateContainer *container) {
    json_auto_t *present = sizes_to_json(&container->sizes);

    return json_equal(present, written_to(note, container));
}

bool template_was_overwritten(const Workload *workload) {
    json_auto_t *note = note_of(workload);

    for (size_t i = 0; i < workload->container_count; i++)
        if (written_to(note, &workload->containers[i]) && !has_our_sizes(note, &workload->containers[i]))
            return true;
    return false;
}

Sizes template_effective(Sizes sizes) {
    FOR_EACH_RESOURCE (r)
        if (!sizes.of[r].request)
            sizes.of[r].request = sizes.of[r].limit;
    return sizes;
}

static bool changes(const TemplateContainer *container, Sizes wanted) {
    Sizes now = template_effective(container->sizes);

    wanted = template_effective(wanted);
    return !sizes_equal(&now, &wanted);
}

bool template_differs(const Workload *workload, const Sizes *wanted) {
    for (size_t i = 0; i < workload->container_count; i++)
        if (changes(&workload->containers[i], wanted[i]))
            return true;
    return false;
}

bool template_differs_much(const Workload *workload, const Sizes *wanted, const Policy *policy) {
    for (size_t i = 0; i < workload->container_count; i++) {
        const Policy *own = policy_for_container(policy, workload->containers[i].name);

        FOR_EACH_RESOURCE (r) {
            Size from = template_effective(workload->containers[i].sizes).of[r];
            Size to = template_effective(wanted[i]).of[r];
            bool mends_bound = filter_bounds(&own->of[r], from.request) != from.request &&
                               filter_bounds(&own->of[r], to.request) == to.request;

            if (mends_bound || !is_within_dead_band(from.request, to.request) ||
                !is_within_dead_band(from.limit, to.limit))
                return true;
        }
    }
    return false;
}

Sizes template_restored(const Workload *workload, const TemplateContainer *container,
                        const RecordedContainer *recorded) {
    json_auto_t *note = note_of(workload);

    if (!has_our_sizes(note, container))
        return container->sizes;

    Sizes sizes = revert_goal(&(Container){ .spec = container->sizes }, recorded, recorded->reverted);
    /* A limit that only the pod had came from a LimitRange, and will again. */
    FOR_EACH_RESOURCE (r)
        if (!container->sizes.of[r].limit)
            sizes.of[r].limit = 0;
    return sizes;
}

static void put_amount(json_t *entry, const char *side, Resource r, Amount amount) {
    g_autofree char *path = g_strjoin(".", "resources", side, resource_name(r), NULL);

    json_put(entry, path, amount ? json_from_amount(r, amount) : json_null());
}

static void add_container(json_t *patch, const TemplateContainer *container, const Sizes *wanted) {
    const char *list =
        container->sidecar ? "spec.template.spec.initContainers" : "spec.template.spec.containers";
    json_t *entry = json_pack("{s:s}", "name", container->name);

    FOR_EACH_RESOURCE (r) {
        if (wanted->of[r].request != container->sizes.of[r].request)
            put_amount(entry, "requests", r, wanted->of[r].request);
        if (patch_needs_limit(r, container->sizes.of[r], wanted->of[r]))
            put_amount(entry, "limits", r, wanted->of[r].limit);
    }
    if (!json_at(patch, list))
        json_put(patch, list, json_array());
    json_array_append_new(json_at(patch, list), entry);
}

json_t *template_patch(const Workload *workload, const Sizes *wanted, WallTime persisted_at) {
    json_auto_t *note = note_of(workload);
    json_t *ours = json_at(note, "containers");
    json_t *patch = json_pack("{s:{s:s}}", "metadata", "resourceVersion", workload->meta.resource_version);

    for (size_t i = 0; i < workload->container_count; i++) {
        const TemplateContainer *container = &workload->containers[i];

        if (!changes(container, wanted[i]))
            continue;
        add_container(patch, container, &wanted[i]);
        if (persisted_at.usec)
            json_object_set_new(ours, container->name, sizes_to_json(&wanted[i]));
        else
            json_object_del(ours, container->name);
    }
    json_put(note, "at", json_from_time(persisted_at));

    g_autofree char *text = json_to_text(note);
    json_put(patch, "metadata.annotations", json_pack("{s:s}", PERSISTED_ANNOTATION, text));
    return patch;
}

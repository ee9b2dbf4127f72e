#include "aggregator/apply/record.h"

#include "attune/sizing/planner.h"

#include <string.h>

#define REFUSED_ANY_TEXT "any"

static const char *const deed_names[] = { NULL,     "revert", "boost",   "unboost",
                                          "rescue", "unwind", "unbrake", "mend" };
static const char *const trigger_names[] = { NULL, "predicted", "held", "killed", "inherited" };

const char *trigger_name(Trigger trigger) {
    return trigger_names[trigger];
}

static void put_amount(json_t *object, const char *group, Resource r, json_t *amount) {
    g_autofree char *path = g_strconcat(group, ".", resource_name(r), NULL);

    json_put(object, path, amount);
}

static void put_if_set(json_t *object, const char *group, Resource r, Amount amount) {
    if (amount > 0)
        put_amount(object, group, r, json_from_amount(r, amount));
}

static Amount get_amount(const json_t *object, const char *group, Resource r) {
    const json_t *value = json_object_get(json_object_get(object, group), resource_name(r));
    Amount amount = 0;

    if (g_strcmp0(json_string_value(value), REFUSED_ANY_TEXT) == 0 && g_str_equal(group, "refused"))
        return REFUSED_ANY;
    json_to_amount(value, r, &amount, NULL);
    return amount;
}

json_t *sizes_to_json(const Sizes *sizes) {
    json_t *object = json_object();

    FOR_EACH_RESOURCE (r) {
        put_if_set(object, "requests", r, sizes->of[r].request);
        put_if_set(object, "limits", r, sizes->of[r].limit);
    }
    return object;
}

static Sizes sizes_from_json(const json_t *object) {
    Sizes sizes;

    FOR_EACH_RESOURCE (r)
        sizes.of[r] = (Size){ get_amount(object, "requests", r), get_amount(object, "limits", r) };
    return sizes;
}

static void clear_container(void *data) {
    RecordedContainer *container = data;

    g_free(container->name);
    g_free(container->reverted);
}

/* 0 for a name that is not there. */
static unsigned index_of(const char *const *names, unsigned count, const char *name) {
    for (unsigned i = 0; i < count; i++)
        if (g_strcmp0(name, names[i]) == 0)
            return i;
    return 0;
}

static Raise raise_from_json(const json_t *object) {
    Raise raise = {
        .trigger = index_of(trigger_names, G_N_ELEMENTS(trigger_names), json_string_at(object, "trigger")),
        .since = json_time_at(object, "since"),
        .base = sizes_from_json(json_at(object, "base")).of[RESOURCE_MEMORY],
    };

    json_to_amount(json_at(object, "limit"), RESOURCE_MEMORY, &raise.limit, NULL);
    return raise;
}

static json_t *raise_to_json(const Raise *raise) {
    return json_pack("{s:s,s:o*,s:o,s:o}", "trigger", trigger_name(raise->trigger), "since",
                     json_from_time(raise->since), "base",
                     sizes_to_json(&(Sizes){ .of[RESOURCE_MEMORY] = raise->base }), "limit",
                     json_from_amount(RESOURCE_MEMORY, raise->limit));
}

Record *record_parse(const char *annotation) {
    json_auto_t *doc = annotation ? json_parse_object(annotation, strlen(annotation), NULL) : NULL;
    Record *record = g_new(Record, 1);
    const char *name = NULL;
    json_t *entry = NULL;

    *record = (Record){
        .policy = g_strdup(json_string_at(doc, "policy")),
        .workload = g_strdup(json_string_at(doc, "workload")),
        .generation = json_int_at(doc, "generation", 0),
        .applied_generation = json_int_at(doc, "appliedGeneration", 0),
        .deed = index_of(deed_names, G_N_ELEMENTS(deed_names), json_string_at(doc, "deed")),
        .started = json_time_at(doc, "started"),
        .result = g_strdup(json_string_at(doc, "result")),
        .forbidden = json_true_at(doc, "forbidden"),
        .applied = json_time_at(doc, "applied"),
        .restarted = json_time_at(doc, "restarted"),
        .containers = g_array_new(false, true, sizeof(RecordedContainer)),
    };
    g_array_set_clear_func(record->containers, clear_container);
    FOR_EACH_RESOURCE (r)
        record->refused[r] = get_amount(doc, "refused", r);

    json_object_foreach (json_at(doc, "containers"), name, entry) {
        RecordedContainer container = {
            .name = g_strdup(name),
            .original = sizes_from_json(json_at(entry, "original")),
            .from = sizes_from_json(json_at(entry, "from")),
            .to = sizes_from_json(json_at(entry, "to")),
            .watched = json_time_at(entry, "watched"),
            .safe = sizes_from_json(json_at(entry, "safe")),
            .restarts = (int)(json_int_at(entry, "restarts", 0) & (INT32_MAX >> 1)),
            .reverted = g_strdup(json_string_at(entry, "reverted")),
            .raise = raise_from_json(json_at(entry, "rescue")),
        };
        FOR_EACH_RESOURCE (r)
            container.rest[r] = get_amount(entry, "rest", r);
        g_array_append_val(record->containers, container);
    }
    return record;
}

bool record_may_hold(const Record *record) {
    for (Result result = 0; result <= RESULT_INTERRUPTED; result++)
        if (g_strcmp0(record->result, result_name(result)) == 0)
            return result_keeps_sizes(result);
    return record_is_open(record);
}

bool record_looks_open(const char *annotation) {
    return annotation && strstr(annotation, "\"started\":\"") && !strstr(annotation, "\"result\":\"");
}

static json_t *container_to_json(const RecordedContainer *container) {
    json_t *entry = json_pack("{s:o}", "original", sizes_to_json(&container->original));

    if (recorded_change(container)) {
        json_put(entry, "from", sizes_to_json(&container->from));
        json_put(entry, "to", sizes_to_json(&container->to));
    }
    FOR_EACH_RESOURCE (r)
        put_if_set(entry, "rest", r, container->rest[r]);
    if (container->watched.usec) {
        json_put(entry, "watched", json_from_time(container->watched));
        json_put(entry, "safe", sizes_to_json(&container->safe));
        json_put(entry, "restarts", json_integer(container->restarts));
        json_put(entry, "reverted", json_string(container->reverted));
    }
    if (container->raise.trigger)
        json_put(entry, "rescue", raise_to_json(&container->raise));
    return entry;
}

char *record_to_text(const Record *record) {
    json_t *containers = json_object();
    json_auto_t *doc = json_pack("{s:s*,s:o*,s:s*,s:o*,s:o}", "policy", record->policy, "started",
                                 json_from_time(record->started), "result", record->result, "applied",
                                 json_from_time(record->applied), "containers", containers);

    for (size_t i = 0; i < record->containers->len; i++) {
        const RecordedContainer *container = record_container_at(record, i);

        json_object_set_new(containers, container->name, container_to_json(container));
    }
    FOR_EACH_RESOURCE (r) {
        if (record->refused[r] == REFUSED_ANY)
            put_amount(doc, "refused", r, json_string(REFUSED_ANY_TEXT));
        put_if_set(doc, "refused", r, record->refused[r]);
    }
    json_put(doc, "deed", json_string(deed_names[record->deed]));
    json_put(doc, "restarted", json_from_time(record->restarted));
    json_put(doc, "workload", json_string(record->workload));
    if (record->forbidden)
        json_put(doc, "forbidden", json_true());
    if (record->generation)
        json_put(doc, "generation", json_integer(record->generation));
    if (record->applied_generation)
        json_put(doc, "appliedGeneration", json_integer(record->applied_generation));
    return json_to_text(doc);
}

void record_free(Record *record) {
    if (!record)
        return;
    g_free(record->policy);
    g_free(record->workload);
    g_free(record->result);
    g_array_unref(record->containers);
    g_free(record);
}

bool record_raises_request(const Record *record) {
    for (size_t i = 0; i < record->containers->len; i++) {
        const RecordedContainer *container = record_container_at(record, i);

        FOR_EACH_RESOURCE (r)
            if (container->to.of[r].request > container->from.of[r].request)
                return true;
    }
    return false;
}

RecordedContainer *record_container(const Record *record, const char *name) {
    for (size_t i = 0; i < record->containers->len; i++)
        if (g_str_equal(record_container_at(record, i)->name, name))
            return record_container_at(record, i);
    return NULL;
}

static bool raise_explains(const Raise *raise, Amount limit) {
    return raise->trigger && raise->base.limit && limit > raise->base.limit && limit <= raise->limit;
}

const Raise *record_raise(const Record *record, const Container *container) {
    const RecordedContainer *recorded = record_container(record, container->name);

    return recorded && raise_explains(&recorded->raise, container->spec.of[RESOURCE_MEMORY].limit)
               ? &recorded->raise
               : NULL;
}

Sizes record_ordinary_sizes(const Record *record, const Container *container) {
    const Raise *raise = record_raise(record, container);
    Sizes sizes = container->spec;

    if (raise)
        sizes.of[RESOURCE_MEMORY] = raise->base;
    return sizes;
}

WallTime record_watched_since(const Record *record) {
    WallTime earliest = { 0 };

    for (size_t i = 0; i < record->containers->len; i++) {
        WallTime since = record_container_at(record, i)->watched;

        if (since.usec && (!earliest.usec || since.usec < earliest.usec))
            earliest = since;
    }
    return earliest;
}

const char *record_verdict(const Record *record) {
    for (size_t i = 0; i < record->containers->len; i++)
        if (record_container_at(record, i)->reverted)
            return record_container_at(record, i)->reverted;
    return NULL;
}

void record_open(Record *record, Deed deed, const char *policy, WallTime now) {
    g_free(record->policy);
    record->policy = g_strdup(policy);
    g_clear_pointer(&record->result, g_free);
    record->forbidden = false;
    record->deed = deed;
    record->started = now;
    for (size_t i = 0; i < record->containers->len; i++) {
        RecordedContainer *container = record_container_at(record, i);

        container->from = container->to = (Sizes){ 0 };
        memset(container->rest, 0, sizeof container->rest);
    }
}

RecordedContainer *record_add(Record *record, const char *name, const Sizes *from, const Sizes *to) {
    if (!record_container(record, name)) {
        RecordedContainer first = { .name = g_strdup(name), .original = *from };

        g_array_append_val(record->containers, first);
    }

    RecordedContainer *container = record_container(record, name);
    Amount limit = from->of[RESOURCE_MEMORY].limit;
    /* A raise is over once it has been taken back, or usage alone calls for more. */
    if (!raise_explains(&container->raise, limit) ||
        (record->deed == DEED_RESIZE && to->of[RESOURCE_MEMORY].limit > limit))
        container->raise = (Raise){ TRIGGER_NONE };
    else
        container->raise.limit = MAX(limit, to->of[RESOURCE_MEMORY].limit);
    container->from = *from;
    container->to = *to;
    return container;
}

RecordedContainer *record_add_raise(Record *record, const Container *container, const Sizes *to,
                                    Trigger trigger, WallTime since) {
    Size base = record_ordinary_sizes(record, container).of[RESOURCE_MEMORY];
    RecordedContainer *recorded = record_add(record, container->name, &container->spec, to);

    recorded->raise = (Raise){ trigger, since, base, to->of[RESOURCE_MEMORY].limit };
    return recorded;
}

void record_set_workload(Record *record, const char *workload) {
    g_free(record->workload);
    record->workload = g_strdup(workload);
}

void record_unwatch(RecordedContainer *container) {
    container->watched = (WallTime){ 0 };
    g_clear_pointer(&container->reverted, g_free);
}

void record_close(Record *record, Result result, WallTime now) {
    g_free(record->result);
    record->result = g_strdup(result_name(result));
    if (result_keeps_sizes(result)) {
        if (record->deed == DEED_RESIZE) {
            record->applied = now;
            record->applied_generation = record->generation;
        }
        for (size_t i = 0; i < record->containers->len; i++) {
            RecordedContainer *container = record_container_at(record, i);

            if (container->raise.trigger && recorded_change(container))
                container->raise.limit = container->to.of[RESOURCE_MEMORY].limit;
        }
        return;
    }
    for (size_t i = 0; i < record->containers->len; i++) {
        RecordedContainer *container = record_container_at(record, i);

        if (container->watched.usec == record->started.usec)
            record_unwatch(container);
        else if (recorded_change(container))
            g_clear_pointer(&container->reverted, g_free);
    }
}

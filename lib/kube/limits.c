/* LimitRange and ResourceQuota. */
#include "lib/kube/fields.h"

static int64_t tighter_cap(int64_t a, int64_t b) {
    return a && b ? MIN(a, b) : MAX(a, b);
}

static void tighten(LimitBounds *bounds, const json_t *item) {
    FOR_EACH_RESOURCE (r) {
        const json_t *ratio = json_object_get(json_at(item, "maxLimitRequestRatio"), resource_name(r));
        Amount min = amount_in(json_at(item, "min"), r);

        bounds->min[r] = MAX(bounds->min[r], min);
        bounds->max[r] = tighter_cap(bounds->max[r], amount_in(json_at(item, "max"), r));
        /* Read as CPU, any quantity comes in thousandths. */
        bounds->max_ratio_milli[r] = tighter_cap(bounds->max_ratio_milli[r], amount_of(ratio, RESOURCE_CPU));
    }
}

static void parse_limit_range(void *object, json_t *json) {
    LimitRange *range = object;
    const json_t *items = json_at(json, "spec.limits");

    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);

        if (text_at_is(item, "type", "Container"))
            tighten(&range->container, item);
        else if (text_at_is(item, "type", "Pod"))
            tighten(&range->pod, item);
    }
}

static QuotaLine read_line(const json_t *json, const char *prefix, Resource resource) {
    g_autofree char *key = g_strconcat(prefix, resource_name(resource), NULL);
    const json_t *wanted = json_object_get(json_at(json, "spec.hard"), key);
    const json_t *enforced = json_object_get(json_at(json, "status.hard"), key);
    const json_t *used = json_object_get(json_at(json, "status.used"), key);
    /* Admission goes by the status, which trails the spec: while they differ, respect both. */
    Amount by_spec = amount_of(wanted ? wanted : enforced, resource);
    Amount by_status = amount_of(enforced ? enforced : wanted, resource);

    return (QuotaLine){
        .has_hard = wanted || enforced,
        .has_used = used != NULL,
        .hard = MIN(by_spec, by_status),
        .used = amount_of(used, resource),
    };
}

static void parse_quota(void *object, json_t *json) {
    ResourceQuota *quota = object;

    FOR_EACH_RESOURCE (r) {
        QuotaLine named = read_line(json, "requests.", r);
        QuotaLine alias = read_line(json, "", r);

        quota->requests[r] = alias.has_hard && (!named.has_hard || alias.hard < named.hard) ? alias : named;
        quota->limits[r] = read_line(json, "limits.", r);
    }
    quota->scoped = json_array_size(json_at(json, "spec.scopes")) > 0 ||
                    json_array_size(json_at(json, "spec.scopeSelector.matchExpressions")) > 0;
}

const KubeKind kube_limit_ranges = {
    "v1",
    "limitranges",
    "LimitRange",
    .namespaced = true,
    .size = sizeof(LimitRange),
    .parse = parse_limit_range,
};
const KubeKind kube_resource_quotas = {
    "v1",
    "resourcequotas",
    "ResourceQuota",
    .namespaced = true,
    .size = sizeof(ResourceQuota),
    .parse = parse_quota,
};

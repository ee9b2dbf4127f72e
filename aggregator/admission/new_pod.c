#include "aggregator/admission/new_pod.h"

#include "aggregator/apply/tracking.h"
#include "aggregator/cluster/cluster.h"
#include "aggregator/history/member.h"
#include "aggregator/policy/floors.h"
#include "attune/base/quantity.h"

Pod *new_pod_parse(const json_t *request) {
    const char *namespace = json_string_at(request, "namespace");
    const json_t *object = json_at(request, "object");

    if (!namespace || g_str_equal(namespace, "kube-system") || !json_is_object(json_at(object, "metadata")) ||
        g_strcmp0(json_string_at(request, "operation"), "CREATE") != 0 ||
        g_strcmp0(json_string_at(object, "kind"), kube_pods.name) != 0)
        return NULL;

    json_auto_t *named = json_pack("{s:o,s:O*}", "metadata", json_copy(json_at(object, "metadata")), "spec",
                                   json_at(object, "spec"));
    json_put(named, "metadata.namespace", json_string(namespace));
    if (!json_string_at(named, "metadata.name"))
        json_put(named, "metadata.name", json_string(""));

    g_autoptr(Pod) pod = kube_object_parse(&kube_pods, named, NULL);
    return pod->is_static || pod->oversized || annotated_true(&pod->meta, "attune.io/skip")
               ? NULL
               : g_steal_pointer(&pod);
}

static const char *only_node_of(const json_t *term) {
    const json_t *field = NULL;
    size_t i = 0;

    json_array_foreach (json_at(term, "matchFields"), i, field) {
        if (g_strcmp0(json_string_at(field, "key"), "metadata.name") == 0 &&
            g_strcmp0(json_string_at(field, "operator"), "In") == 0 &&
            json_array_size(json_at(field, "values")) == 1)
            return json_string_value(json_array_get(json_at(field, "values"), 0));
    }
    return NULL;
}

const char *new_pod_node(const json_t *pod) {
    const json_t *terms = json_at(
        pod, "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    const char *bound = json_string_at(pod, "spec.nodeName");
    const char *node = only_node_of(json_array_get(terms, 0));

    if (bound && *bound)
        return bound;
    for (size_t i = 1; i < json_array_size(terms); i++)
        if (g_strcmp0(only_node_of(json_array_get(terms, i)), node) != 0)
            return NULL;
    return node;
}

/* Where one of the Pod's containers is in the JSON. */
typedef struct {
    const char *list;
    size_t index;
    const json_t *resources;
} Place;

static Place place_of(const NewPod *new, size_t i) {
    const json_t *spec = json_at(new->json, "spec");
    size_t regular = json_array_size(json_at(spec, "containers"));
    Place place = i < regular ? (Place){ "containers", i } : (Place){ "initContainers", i - regular };

    place.resources = json_at(json_array_get(json_at(spec, place.list), place.index), "resources");
    return place;
}

static json_t *written(const json_t *resources, const char *slot, Resource r) {
    return json_object_get(json_at(resources, slot), resource_name(r));
}

static PlanContainer container_input(const NewPod *new, size_t i, const Offer *offer,
                                     const WorkloadOffer *workload, const char *member) {
    const Container *container = &new->pod->containers[i];
    PlanContainer input = { container->name, container->role == CONTAINER_INIT, container->spec,
                            .sidecar = container->role == CONTAINER_SIDECAR };
    const ContainerOffer *given = input.runs_once ? NULL : offer_container(workload, container->name);

    if (!given || new->now.usec < workload->withheld_until.usec)
        return input;
    given = offer_member(given, member);
    input.memory_usage = given->memory_usage;
    /* Nothing would end the boost of a pod that is never resized, or whose resizes the API server refuses. */
    if (!kind_is_job(offer->policy->target.kind) && !new->pod->has_pod_resources && !new->pod->has_claims)
        input.boost = policy_for_container(offer->policy, container->name)->boost.multiplier;
    /* The first pod of a rollout may have a larger heap than the offer knows of. */
    input.heap_limit =
        heap_least_limit(heap_under(offer->policy, container->heap), input.live.of[RESOURCE_MEMORY].limit);
    FOR_EACH_RESOURCE (r) {
        Size size = given->recommended.of[r];

        input.goal[r] = (Goal){ new->now.usec < given->good_until[r].usec,
                                true,
                                size.request,
                                size,
                                given->least[r],
                                given->limit[r] };
        input.no_decrease[r] = workload->warming_up ? REASON_WARMING_UP : offer->no_decrease;
        input.keep[r] = workload->keep[r];
        /* A limit of "0" would have to go, and a quota on limits refuses a pod that names none. */
        if (container->zero_limit[r] && offer->namespace.quota_room[r].limit != INT64_MAX)
            input.keep[r] = REASON_QUOTA;
    }
    return input;
}

/* The first pods must not use up the room that the rest need, even at the template's size. */
static NamespaceFacts share_of(NamespaceFacts facts, const WorkloadOffer *workload) {
    int pods = workload ? MAX(workload->missing_pods, 1) : 1;

    FOR_EACH_RESOURCE (r) {
        Size *room = &facts.quota_room[r];

        room->request /= room->request == INT64_MAX ? 1 : pods;
        room->limit /= room->limit == INT64_MAX ? 1 : pods;
    }
    return facts;
}

static PlanInput pod_input(const Pod *pod, const PlanContainer *containers, const Offer *offer,
                           const WorkloadOffer *workload) {
    return (PlanInput){
        .policy = offer->policy,
        .containers = containers,
        .count = pod->container_count,
        .namespace = share_of(offer->namespace, workload),
        .node.allocatable = { offer->largest_node[RESOURCE_CPU], offer->largest_node[RESOURCE_MEMORY] },
        .allowance = { INT64_MAX, INT64_MAX },
        .purpose = PURPOSE_NEW_POD,
        .whole_cpus = workload && workload->whole_cpus,
        .fill_defaults = true,
        .pod_level = pod->pod_resources,
    };
}

/* Plans again, with the limits that kills have called for. Gives the record by which those are unwound later,
 * or NULL if they change nothing. */
static char *add_raises(const NewPod *new, const Offer *offer, const WorkloadOffer *workload,
                        const PlanInput *input, PlanContainer *containers, Plan **plan) {
    g_autofree Plan *ordinary = *plan;
    g_autoptr(Record) record = record_parse(NULL);

    for (size_t i = 0; i < input->count; i++) {
        const ContainerOffer *given = offer_container(workload, containers[i].name);
        Duration hold = policy_for_container(offer->policy, containers[i].name)->rescue.hold;

        if (given && new->now.usec < wall_add(given->raised_since, hold).usec)
            containers[i].raised_limit = given->raised_limit;
    }
    *plan = plan_pod(input);
    for (size_t i = 0; i < input->count; i++) {
        Container born = { containers[i].name, .spec = ordinary->containers[i].step };
        const Sizes *raised = &(*plan)->containers[i].step;

        if (containers[i].raised_limit &&
            raised->of[RESOURCE_MEMORY].limit > born.spec.of[RESOURCE_MEMORY].limit)
            record_add(record, born.name, &born.spec, &born.spec)->raise =
                (Raise){ TRIGGER_INHERITED, offer_container(workload, born.name)->raised_since,
                         born.spec.of[RESOURCE_MEMORY], raised->of[RESOURCE_MEMORY].limit };
    }
    return record->containers->len ? record_to_text(record) : NULL;
}

static void write_amount(json_t *resources, const char *slot, Resource r, json_t *value) {
    g_autofree char *path = g_strjoin(".", slot, resource_name(r), NULL);

    json_put(resources, path, value);
}

static void write_size(json_t *resources, Resource r, Size from, Size to) {
    if (to.limit != from.limit)
        write_amount(resources, "limits", r, json_from_amount(r, to.limit));
    if (to.request == from.request)
        return;
    /* Amounts are rounded up when read, so only the limit's own text is sure not to exceed it. */
    write_amount(resources, "requests", r,
                 to.request == to.limit ? json_deep_copy(written(resources, "limits", r))
                                        : json_from_amount(r, to.request));
    /* A limit of "0" is none to the kubelet, but the API server would hold the request against it. */
    if (!to.limit)
        json_object_del(json_at(resources, "limits"), resource_name(r));
}

/* "add" also replaces, and needs only the parent to exist. Takes the value. */
static void patch_add(Answer *answer, const char *path, json_t *value) {
    if (!answer->patch)
        answer->patch = json_array();
    json_array_append_new(answer->patch,
                          json_pack("{s:s,s:s,s:o}", "op", "add", "path", path, "value", value));
}

static void patch_container(Answer *answer, Place place, const Sizes *from, const Sizes *to) {
    g_autofree char *path = g_strdup_printf("/spec/%s/%zu/resources", place.list, place.index);
    json_t *resources = json_is_object(place.resources) ? json_deep_copy(place.resources) : json_object();

    FOR_EACH_RESOURCE (r)
        write_size(resources, r, from->of[r], to->of[r]);
    patch_add(answer, path, resources);
}

static void patch_annotations(Answer *answer, const NewPod *new, const Meta *policy, bool boosted,
                              Reason held, const char *record) {
    json_t *before = json_at(new->json, "metadata.annotations");
    json_auto_t *after = json_is_object(before) ? json_copy(before) : json_object();

    json_object_set_new(after, INITIAL_SIZING, json_string("applied"));
    json_object_set_new(after, INITIAL_SIZING_POLICY, json_sprintf("%s/%s", policy->namespace, policy->name));
    if (held)
        json_object_set_new(after, INITIAL_SIZING_HELD, json_string(reason_info(held)->name));
    else
        json_object_del(after, INITIAL_SIZING_HELD);
    if (boosted)
        json_object_set_new(after, BOOST_STAMP, json_string(wall_time_format(new->now).s));
    if (record)
        json_object_set_new(after, RECORD_ANNOTATION, json_string(record));
    if (!json_equal(before, after))
        patch_add(answer, "/metadata/annotations", json_incref(after));
}

static void warn_of_default(Answer *answer, const char *container, Resource r, const char *field,
                            Amount amount) {
    if (amount)
        answer_warn(answer, "attuned: container %s does not get %s.%s, %s: the pod would not be admitted",
                    container, resource_name(r), field, amount_format(r, amount).s);
}

static void warn_of_defaults(Answer *answer, const Policy *policy, const char *container,
                             const ContainerPlan *plan) {
    FOR_EACH_RESOURCE (r) {
        if (!reasons_have(plan->shaped_by[r], REASON_DEFAULT_SKIPPED))
            continue;
        if (!plan->step.of[r].request)
            warn_of_default(answer, container, r, "defaultRequest", policy->of[r].fallback.request);
        if (!plan->step.of[r].limit)
            warn_of_default(answer, container, r, "defaultLimit", policy->of[r].fallback.limit);
    }
}

static void count(const NewPod *new, const Plan *plan, const Meta *policy, const char *workload,
                  bool boosted) {
    for (size_t i = 0; i < plan->count; i++)
        FOR_EACH_RESOURCE (r)
            if (reasons_have(plan->containers[i].shaped_by[r], REASON_CAPPED_AT_LIMIT))
                metrics_add(
                    new->metrics, METRIC_REQUEST_CLAMPED,
                    LABELS(policy->namespace, policy->name, new->pod->containers[i].name, resource_name(r)),
                    1);
    if (boosted)
        metrics_add(new->metrics, METRIC_STARTUP_BOOSTS, LABELS(policy->namespace, workload, "applied"), 1);
}

void new_pod_size(const NewPod *new, const Offer *offer, const PodOwner *owner, Answer *answer) {
    bool is_bare = owner->meta == &new->pod->meta;
    const WorkloadOffer *given = g_hash_table_lookup(offer->workloads, is_bare ? BARE_PEERS : owner->uid);
    g_autofree PlanContainer *containers = g_new(PlanContainer, new->pod->container_count);
    const char *member =
        owner->meta ? member_name(owner->meta->kind->name, new->pod->meta.name, new_pod_node(new->json))
                    : NULL;
    const Node *node = new->node;
    bool advised = false;
    bool boosted = false;
    Reason held = 0;

    for (size_t i = 0; i < new->pod->container_count; i++)
        containers[i] = container_input(new, i, offer, given, member);

    PlanInput input = pod_input(new->pod, containers, offer, given);
    FOR_EACH_RESOURCE (r)
        if (node && node->allocatable[r])
            input.node.allocatable[r] = node->allocatable[r];

    g_autofree Plan *plan = plan_pod(&input);
    g_autofree char *record = policy_for_any_container(offer->policy, policy_raises_limits)
                                  ? add_raises(new, offer, given, &input, containers, &plan)
                                  : NULL;
    for (size_t i = 0; i < plan->count; i++) {
        const Sizes *live = &containers[i].live;
        const Sizes *target = &plan->containers[i].step;

        if (!sizes_equal(live, target))
            patch_container(answer, place_of(new, i), live, target);
        warn_of_defaults(answer, policy_for_container(offer->policy, containers[i].name), containers[i].name,
                         &plan->containers[i]);
        advised |= containers[i].goal[RESOURCE_CPU].known || containers[i].goal[RESOURCE_MEMORY].known;
        boosted |= plan->containers[i].boosted;
        held = MAX(held, plan->containers[i].stopped_by);
    }
    if (!advised && !answer->patch)
        return;
    /* A second call for the same pod must not move the stamp. */
    bool again = labels_get(&new->pod->meta.annotations, INITIAL_SIZING) != NULL;
    patch_annotations(answer, new, &offer->object->meta, boosted && (answer->patch || !again), held, record);
    if (!again)
        count(new, plan, &offer->object->meta, owner->name, boosted);
}

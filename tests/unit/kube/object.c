#include "tests/unit/kube/support.h"

#define NAMED "metadata: {name: a}\n"

static void assert_sizes(const Sizes *got, Size cpu, Size memory) {
    assert_true(sizes_equal(got, &(Sizes){ { cpu, memory } }));
}

static void metadata_keeps_the_controller_and_our_annotations(G_GNUC_UNUSED void **state) {
    g_autoptr(Meta) meta = object_from(
        &kube_job_metadata,
        "metadata:\n"
        "  {name: a, namespace: shop, uid: u, resourceVersion: '7', generation: 3,\n"
        "   creationTimestamp: '1970-01-01T00:01:00Z', deletionTimestamp: '1970-01-01T00:02:00Z',\n"
        "   annotations: {attune.io/freeze: 'true', other.io/big: x},\n"
        "   ownerReferences: [{name: bystander}, {apiVersion: batch/v1, kind: CronJob, name: c, uid: cu, "
        "controller: true}]}");

    assert_string_equal(meta->namespace, "shop");
    assert_string_equal(meta->resource_version, "7");
    assert_int_equal(meta->generation, 3);
    assert_int_equal(meta->created.usec, USEC_PER_MINUTE);
    assert_true(meta->deleting);
    assert_string_equal(labels_get(&meta->annotations, "attune.io/freeze"), "true");
    assert_null(labels_get(&meta->annotations, "other.io/big"));
    assert_string_equal(meta->owner.kind, "CronJob");
    assert_string_equal(meta->owner.uid, "cu");
}

static void only_a_name_is_needed(G_GNUC_UNUSED void **state) {
    const KubeKind *kinds[] = { &kube_pods,           &kube_nodes,        &kube_deployments,
                                &kube_cron_jobs,      &kube_limit_ranges, &kube_resource_quotas,
                                &kube_attune_policies };
    json_auto_t *nameless = tree("metadata: {}");

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autoptr(Meta) meta = object_from(kinds[i], NAMED "spec: {containers: [1], limits: 2}\nstatus: []");

        assert_string_equal(meta->namespace, "");
        assert_null(meta->owner.uid);
        assert_null(kube_object_parse(kinds[i], nameless, NULL));
    }
}

static void pod_joins_each_container_to_its_status(G_GNUC_UNUSED void **state) {
    g_autoptr(Pod) pod = object_from(
        &kube_pods, NAMED "spec:\n"
                          "  nodeName: node-1\n"
                          "  initContainers: [{name: setup}, {name: mesh, restartPolicy: Always}]\n"
                          "  containers:\n"
                          "  - name: app\n"
                          "    resources: {requests: {cpu: 250m, memory: 1Gi}, limits: {memory: 2Gi}}\n"
                          "    resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]\n"
                          "status:\n"
                          "  phase: Running\n"
                          "  qosClass: Burstable\n"
                          "  conditions: [{type: Ready, status: 'True'}]\n"
                          "  initContainerStatuses:\n"
                          "  - {name: mesh, containerID: 'cri-o://m', resources: {}}\n"
                          "  - {name: setup, state: {terminated: {reason: Completed}}}\n"
                          "  containerStatuses:\n"
                          "  - name: app\n"
                          "    containerID: containerd://new\n"
                          "    restartCount: 2\n"
                          "    resources: {requests: {cpu: 100m}}\n"
                          "    state: {running: {startedAt: '1970-01-01T00:00:09Z'}}\n"
                          "    lastState:\n"
                          "      terminated: {containerID: 'containerd://old', reason: OOMKilled, "
                          "finishedAt: '1970-01-01T00:00:08Z'}\n");
    const Container *app = &pod->containers[0], *setup = pod_container(pod, "setup");
    const Container *mesh = pod_container_by_id(pod, "m");

    assert_true(pod->phase == POD_RUNNING && pod->qos == POD_QOS_BURSTABLE && pod->ready);
    assert_false(pod->is_static || pod->has_pod_resources || pod->oversized ||
                 pod->resize.in_progress.present);
    assert_string_equal(pod->node, "node-1");
    assert_sizes(&app->spec, (Size){ 250 }, (Size){ GIB, 2 * GIB });
    assert_sizes(&app->status, (Size){ 100 }, (Size){ 0 });
    assert_true(app->restart_on_resize[RESOURCE_MEMORY] && !app->restart_on_resize[RESOURCE_CPU]);
    assert_true(app->running && app->started_at.usec == 9 * USEC_PER_SEC && app->restart_count == 2);
    assert_string_equal(app->id, "new");
    assert_ptr_equal(pod_container_by_id(pod, "old"), app);
    assert_true(!app->termination.present && app->last_termination.oom_killed);
    assert_int_equal(app->last_termination.finished_at.usec, 8 * USEC_PER_SEC);
    assert_true(setup->role == CONTAINER_INIT && setup->termination.present &&
                !setup->termination.oom_killed);
    assert_true(mesh->role == CONTAINER_SIDECAR && mesh->has_status_sizes && !setup->has_status_sizes);
}

static void pod_may_have_a_resize_pending_and_another_failing(G_GNUC_UNUSED void **state) {
    g_autoptr(Pod) pod = object_from(
        &kube_pods,
        NAMED "status:\n"
              "  observedGeneration: 5\n"
              "  conditions:\n"
              "  - {type: PodResizePending, status: 'True', reason: Infeasible, message: too big, "
              "observedGeneration: 5}\n"
              "  - {type: PodResizeInProgress, status: 'True', reason: Error, observedGeneration: 4}\n");
    g_autoptr(Pod) waiting =
        object_from(&kube_pods, NAMED
                    "status: {conditions: [{type: PodResizePending, status: 'True', reason: Deferred}]}");

    assert_int_equal(pod->observed_generation, 5);
    assert_false(pod->resize.deferred.present);
    assert_string_equal(pod->resize.infeasible.message, "too big");
    assert_int_equal(pod->resize.infeasible.observed_generation, 5);
    assert_true(pod->resize.in_progress.present && pod->resize.error.observed_generation == 4);
    assert_true(waiting->resize.deferred.present && !waiting->resize.infeasible.present);
}

static void static_pod_with_sizes_of_its_own(G_GNUC_UNUSED void **state) {
    g_autoptr(Pod) pod = object_from(
        &kube_pods,
        "metadata: {name: a, annotations: {kubernetes.io/config.mirror: h, kubernetes.io/config.hash: h}}\n"
        "spec: {resources: {limits: {cpu: 2, memory: 1e30}}, overhead: {cpu: 10m}, runtimeClassName: kata}");

    assert_true(pod->is_static && pod->has_pod_resources && pod->oversized);
    assert_string_equal(pod->config_hash, "h");
    assert_string_equal(pod->runtime_class, "kata");
    assert_sizes(&pod->pod_resources, (Size){ 0, 2000 }, (Size){ 0, AMOUNT_HUGE });
    assert_int_equal(pod->overhead[RESOURCE_CPU], 10);
}

static void node_conditions_count_only_when_true(G_GNUC_UNUSED void **state) {
    g_autoptr(Node) node =
        object_from(&kube_nodes, NAMED
                    "status:\n"
                    "  allocatable: {cpu: 3900m, memory: 1024Ki}\n"
                    "  conditions: [{type: Ready, status: Unknown}, {type: PIDPressure, status: 'True'}]");

    assert_true(node->allocatable[RESOURCE_CPU] == 3900 && node->allocatable[RESOURCE_MEMORY] == MIB);
    assert_true(!node->ready && node->pid_pressure && !node->memory_pressure && !node->disk_pressure);
}

static void limit_range_keeps_the_tightest_bounds(G_GNUC_UNUSED void **state) {
    g_autoptr(LimitRange) range = object_from(
        &kube_limit_ranges,
        NAMED "spec:\n"
              "  limits:\n"
              "  - {type: Container, min: {cpu: 10m}, max: {cpu: 1}, maxLimitRequestRatio: {memory: 1500m}}\n"
              "  - {type: Container, min: {cpu: 20m}, max: {cpu: 2}}\n"
              "  - {type: Pod, max: {memory: 1Gi}}");

    assert_true(range->container.min[RESOURCE_CPU] == 20 && range->container.max[RESOURCE_CPU] == 1000);
    assert_int_equal(range->container.max_ratio_milli[RESOURCE_MEMORY], 1500);
    assert_true(range->container.max[RESOURCE_MEMORY] == 0 && range->pod.max[RESOURCE_MEMORY] == GIB);
}

static void quota_tells_zero_from_absent(G_GNUC_UNUSED void **state) {
    g_autoptr(ResourceQuota) quota =
        object_from(&kube_resource_quotas, NAMED
                    "spec: {hard: {cpu: 3, requests.cpu: 4, limits.memory: '0'}, scopes: [NotTerminating]}\n"
                    "status: {hard: {cpu: 2}, used: {cpu: 500m}}");
    const QuotaLine *cpu = &quota->requests[RESOURCE_CPU], *memory = &quota->limits[RESOURCE_MEMORY];

    assert_true(cpu->has_hard && cpu->hard == 2000 && cpu->has_used && cpu->used == 500);
    assert_true(memory->has_hard && memory->hard == 0 && !memory->has_used);
    assert_false(quota->limits[RESOURCE_CPU].has_hard || quota->requests[RESOURCE_MEMORY].has_hard);
    assert_true(quota->scoped);
}

static void document_is_whole_but_for_managed_fields(G_GNUC_UNUSED void **state) {
    g_autoptr(Document) document =
        object_from(&kube_attune_defaults, "metadata: {name: a, managedFields: [1]}\nspec: 2");

    assert_json(
        document->json,
        "{'metadata':{'name':'a'},'spec':2,'apiVersion':'attune.io/v1alpha1','kind':'AttuneDefaults'}");
}

static void *churn(void *json) {
    for (int i = 0; i < 20000; i++)
        kube_object_unref(kube_object_parse(&kube_namespaces, json, NULL));
    return NULL;
}

static void threads_share_strings(G_GNUC_UNUSED void **state) {
    json_auto_t *json = tree(NAMED);
    GThread *other = g_thread_new("churn", churn, json);

    churn(json);
    g_thread_join(other);

    g_autoptr(Meta) a = object_from(&kube_namespaces, NAMED);
    g_autoptr(Meta) b = object_from(&kube_nodes, NAMED);
    assert_ptr_equal(a->name, b->name);
}

#define TEMPLATE                                                                                             \
    "template: {spec: {containers: [{name: app, resources: {requests: {cpu: 1}}}],\n"                        \
    "  initContainers: [{name: setup}, {name: mesh, restartPolicy: Always}]}}"

typedef struct {
    const char *name;
    const KubeKind *kind;
    const char *text;
    Workload wanted;
} WorkloadCase;

static const WorkloadCase workloads[] = {
    { "Deployment",
      &kube_deployments,
      NAMED "spec: {replicas: 5, " TEMPLATE
            "}\nstatus: {replicas: 4, updatedReplicas: 3, readyReplicas: 2, availableReplicas: 1}",
      { .desired = 5, .current = 4, .updated = 3, .ready = 2, .available = 1 } },
    { "StatefulSet with a partition",
      &kube_stateful_sets,
      NAMED "spec: {updateStrategy: {rollingUpdate: {partition: 2}}, " TEMPLATE "}",
      { .desired = 1, .partition = 2 } },
    { "DaemonSet updated on deletion",
      &kube_daemon_sets,
      NAMED "spec: {updateStrategy: {type: OnDelete}, " TEMPLATE "}\n"
            "status: {desiredNumberScheduled: 5, currentNumberScheduled: 4, updatedNumberScheduled: 3, "
            "numberReady: 2, numberAvailable: 1}",
      { .desired = 5, .current = 4, .updated = 3, .ready = 2, .available = 1, .on_delete = true } },
    { "ReplicaSet",
      &kube_replica_sets,
      NAMED "spec: {replicas: 0, " TEMPLATE "}\nstatus: {replicas: 2}",
      { .current = 2, .updated = 2 } },
    { "Job",
      &kube_jobs,
      NAMED "spec: {parallelism: 3, " TEMPLATE "}\nstatus: {active: 2, ready: 1}",
      { .desired = 3, .current = 2, .updated = 2, .ready = 1, .available = 1 } },
    { "CronJob",
      &kube_cron_jobs,
      NAMED "spec: {jobTemplate: {spec: {" TEMPLATE "}}}\nstatus: {active: [{}]}",
      { .desired = 1, .current = 1, .updated = 1 } },
};

static void check_workload(void **state) {
    const WorkloadCase *c = *state;
    g_autoptr(Workload) got = object_from(c->kind, c->text);

    assert_int_equal(got->desired, c->wanted.desired);
    assert_int_equal(got->current, c->wanted.current);
    assert_int_equal(got->updated, c->wanted.updated);
    assert_int_equal(got->ready, c->wanted.ready);
    assert_int_equal(got->available, c->wanted.available);
    assert_int_equal(got->partition, c->wanted.partition);
    assert_int_equal(got->on_delete, c->wanted.on_delete);
    assert_int_equal(got->container_count, 2);
    assert_sizes(&got->containers[0].sizes, (Size){ 1000 }, (Size){ 0 });
    assert_true(got->containers[1].sidecar && !got->containers[0].sidecar);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metadata_keeps_the_controller_and_our_annotations),
        cmocka_unit_test(only_a_name_is_needed),
        cmocka_unit_test(pod_joins_each_container_to_its_status),
        cmocka_unit_test(pod_may_have_a_resize_pending_and_another_failing),
        cmocka_unit_test(static_pod_with_sizes_of_its_own),
        cmocka_unit_test(node_conditions_count_only_when_true),
        cmocka_unit_test(limit_range_keeps_the_tightest_bounds),
        cmocka_unit_test(quota_tells_zero_from_absent),
        cmocka_unit_test(document_is_whole_but_for_managed_fields),
        cmocka_unit_test(threads_share_strings),
    };

    return RUN_ROWS(workloads, check_workload) + cmocka_run_group_tests(tests, NULL, NULL);
}

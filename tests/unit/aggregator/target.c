/* What a policy keeps about one workload from pass to pass, under a clock that may be set back. */
#include "aggregator/apply/tracking.h"
#include "aggregator/policy/pods/allowance.h"
#include "aggregator/policy/pods/safety.h"
#include "aggregator/policy/rescue/unwind.h"
#include "aggregator/rescue/permits.h"
#include "tests/unit/aggregator/app-rig.h"

#define PODS 4
#define CREATED DAY

typedef struct {
    Rig *rig;
    Aggregator app;
    PolicyRun run;
    Target *target;
} Scene;

static const Sizes large = { { { 500 }, { 64 * MIB, 128 * MIB } } };
static const Sizes small = { { { 300 }, { 64 * MIB, 128 * MIB } } };

/* The last one's status names no container id. */
static Pod *new_pod(int index) {
    json_t *pod = quoted("{'metadata': {'name': 'web-%d', 'uid': '%d', 'labels': {'" TRACKED_LABEL
                         "': 'true'}, 'annotations': {'" TRACKING_POLICY "': 'web'}},"
                         " 'status': {'phase': 'Running', 'containerStatuses': [{'name': 'app', 'state':"
                         " {'running': {}}, '%s': 'containerd://app-%d'}]}}",
                         index, index, index < PODS - 1 ? "containerID" : "other", index);

    json_put(pod, "spec.containers",
             json_pack("[{ss so}]", "name", "app", "resources", sizes_to_json(&large)));
    return parse(&kube_pods, pod);
}

static void set_up_app(Scene *scene) {
    scene->rig = rig_new();
    app_init(&scene->app, scene->rig);
    scene->app.cluster->version.minor = 34;
    FOR_EACH_RESOURCE (r)
        scene->app.guards->budget[r] = budget_full(BUDGET_UNLIMITED, clock_mono(scene->app.clock));
}

static int set_up(void **state) {
    Scene *scene = *state = g_new0(Scene, 1);
    const Document *object = parse(
        &kube_attune_policies,
        quoted(
            "{'metadata': {'namespace': 'shop', 'name': 'web', 'generation': 1, 'creationTimestamp': '%s'},"
            " 'spec': {'targetRef': {'kind': 'Deployment', 'name': 'web'}, 'updateStrategy': {'type':"
            " 'Canary', 'cooldown': '10m', 'maxTotalCpuIncrease': '1', 'canary': {'percentage': 25,"
            " 'observationPeriod': '5m', 'autoPromote': true}}}}",
            wall_time_format(at(CREATED)).s));

    set_up_app(scene);
    scene->run = (PolicyRun){ &scene->app, .object = object, .may_act = true, .cycle.recalled = true };
    scene->run.timer = timer_new(scene->app.loop, "never run", g_free, NULL);
    scene->run.policy = policy_resolve((NamedSpec){ "web", json_at(object->json, "spec") }, (NamedSpec){ 0 },
                                       (NamedSpec){ 0 }, false, NULL);
    FOR_EACH_RESOURCE (r)
        scene->run.budget[r] = scene->app.guards->budget[r];

    Target *target = scene->target = target_new(&scene->run);
    target->memo_writer.not_before.usec = INT64_MAX / 2; /* there is no API server to write to */
    target->workload = parse(&kube_deployments, quoted("{'metadata': {'namespace': 'shop', 'name': 'web'}}"));
    target->pods = g_ptr_array_new_with_free_func((GDestroyNotify)kube_object_unref);
    target->records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    for (int i = 0; i < PODS; i++) {
        g_ptr_array_add(target->pods, new_pod(i));
        g_ptr_array_add(target->records, record_parse(NULL));
    }
    target->advice = advice_outline(scene->run.policy, target->workload, target->pods);
    return 0;
}

static int tear_down(void **state) {
    Scene *scene = *state;

    scene->app.permits = permits_new(&scene->app);
    target_free(scene->target);
    permits_free(scene->app.permits);
    kube_object_unref(scene->run.object);
    policy_free(scene->run.policy);
    timer_free(scene->run.timer);
    app_clear(&scene->app);
    rig_free(scene->rig);
    g_free(scene);
    return 0;
}

/* In seconds after the policy was made. */
static WallTime set_clock(Scene *scene, int64_t seconds) {
    return scene->rig->clock.wall = at(CREATED + seconds);
}

static Situation situation_of(const Scene *scene, int index) {
    return (Situation){ scene->target, scene->target->pods->pdata[index],
                        scene->target->records->pdata[index] };
}

static void resize_first_pod(Scene *scene, int64_t seconds) {
    Record *record = scene->target->records->pdata[0];
    WallTime now = set_clock(scene, seconds);

    record_open(record, DEED_RESIZE, "web", now);
    record->generation = 1;
    safety_watch(record, record_add(record, "app", &large, &small), situation_of(scene, 0).pod->containers);
    record_close(record, RESULT_APPLIED, set_clock(scene, seconds + 1));
    canary_advance(scene->target);
}

static void revert_first_pod(Scene *scene, int64_t seconds) {
    Record *record = scene->target->records->pdata[0];

    record_open(record, DEED_REVERT, "web", set_clock(scene, seconds));
    record_add(record, "app", &small, &large)->reverted = g_strdup("restart");
    record_close(record, RESULT_APPLIED, set_clock(scene, seconds + 1));
    for (int pass = 0; pass < 3; pass++) {
        Situation situation = situation_of(scene, 0);

        canary_advance(scene->target);
        g_auto(Decision) decision = safety_decide(&situation);
        assert_int_equal(decision.hold, REASON_REVERTING);
    }
}

static void a_revert_is_dated_when_it_began(void **state) {
    Scene *scene = *state;

    resize_first_pod(scene, 1000);
    assert_int_equal(scene->target->canary.vacancies, 0);
    revert_first_pod(scene, 1100);
    assert_int_equal(scene->target->memo.reverted.usec, at(CREATED + 1100).usec);
    assert_int_equal(scene->target->canary.vacancies, 1);
}

static void a_revert_after_the_clock_was_set_back_counts_once(void **state) {
    Scene *scene = *state;

    resize_first_pod(scene, 1000);
    revert_first_pod(scene, 400);
    assert_int_equal(scene->target->memo.reverts, 1);
}

static void such_a_revert_keeps_the_canary_from_promotion(void **state) {
    Scene *scene = *state;

    resize_first_pod(scene, 1000);
    revert_first_pod(scene, 400);
    set_clock(scene, 2000);
    canary_advance(scene->target);
    assert_int_equal(canary_promotion_due(scene->target).usec, 0);
}

static void no_pod_goes_first_until_it_would_count_as_a_canary(void **state) {
    Scene *scene = *state;

    set_clock(scene, -60);
    canary_advance(scene->target);
    assert_int_equal(scene->target->canary.vacancies, 0);
    set_clock(scene, 1);
    canary_advance(scene->target);
    assert_int_equal(scene->target->canary.vacancies, 1);
}

static void a_canary_from_far_ahead_starts_over(void **state) {
    Scene *scene = *state;

    resize_first_pod(scene, 1000);
    set_clock(scene, -2 * HOUR);
    canary_advance(scene->target);
    assert_int_equal(canary_promotion_due(scene->target).usec, 0);
    assert_int_equal(scene->target->canary.vacancies, 1);
    resize_first_pod(scene, -2 * HOUR);
    assert_int_equal(canary_promotion_due(scene->target).usec, at(CREATED - 2 * HOUR + 301).usec);
    assert_int_equal(scene->target->canary.vacancies, 0);
}

static void what_is_spent_just_after_a_cycle_counts_in_the_next(void **state) {
    Scene *scene = *state;
    const Amount cost[RESOURCE_COUNT] = { 600 };
    const char *cap = NULL;

    set_clock(scene, 0);
    allowance_spend(&scene->run, cost);
    set_clock(scene, 601);
    assert_int_equal(allowance_hold(&scene->run, cost, &cap), 0);
    allowance_spend(&scene->run, cost);
    assert_int_equal(allowance_hold(&scene->run, cost, &cap), REASON_BUDGET);
    allowance_advance(&scene->run);
    assert_int_equal(allowance_available(&scene->run, RESOURCE_CPU), 400);
}

static void a_refund_goes_only_to_the_cycle_that_paid(void **state) {
    Scene *scene = *state;
    const Amount cost[RESOURCE_COUNT] = { 600 };

    set_clock(scene, 0);
    WallTime first = allowance_spend(&scene->run, cost);
    set_clock(scene, 601);
    WallTime second = allowance_spend(&scene->run, cost);

    allowance_refund(&scene->run, cost, first);
    assert_int_equal(allowance_available(&scene->run, RESOURCE_CPU), 400);
    allowance_refund(&scene->run, cost, second);
    assert_int_equal(allowance_available(&scene->run, RESOURCE_CPU), 1000);
}

static void baselines_go_with_their_containers(void **state) {
    Target *target = ((Scene *)*state)->target;

    target->baselines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(target->baselines, g_strdup("app-1"), g_new0(int, 1));
    g_hash_table_insert(target->baselines, g_strdup("gone"), g_new0(int, 1));
    target->safety = SAFETY_OBSERVING;
    target_begin_look(target);
    assert_true(g_hash_table_contains(target->baselines, "app-1"));
    assert_false(g_hash_table_contains(target->baselines, "gone"));
    target_begin_look(target);
    assert_null(target->baselines);
}

static void a_raise_is_unwound_for_a_container_that_has_no_id(void **state) {
    Scene *scene = *state;
    Situation situation = situation_of(scene, PODS - 1);
    Record *record = scene->target->records->pdata[PODS - 1];
    Advice *advice = &g_array_index(scene->target->advice, Advice, 0);
    Container before = situation.pod->containers[0];

    before.spec.of[RESOURCE_MEMORY].limit = 100 * MIB;
    record_add_raise(record, &before, &large, TRIGGER_KILLED, set_clock(scene, 0));
    advice->of[RESOURCE_CPU].fresh = true;
    advice->newest = set_clock(scene, 2 * DAY);
    scene->target->source = (Source *)scene; /* only whether there is one is asked */

    g_auto(Decision) decision = unwind_decide(&situation);
    scene->target->source = NULL;
    assert_int_equal(decision.act, ACT_UNWIND);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_revert_is_dated_when_it_began),
        TEST(a_revert_after_the_clock_was_set_back_counts_once),
        TEST(such_a_revert_keeps_the_canary_from_promotion),
        TEST(no_pod_goes_first_until_it_would_count_as_a_canary),
        TEST(a_canary_from_far_ahead_starts_over),
        TEST(what_is_spent_just_after_a_cycle_counts_in_the_next),
        TEST(a_refund_goes_only_to_the_cycle_that_paid),
        TEST(baselines_go_with_their_containers),
        TEST(a_raise_is_unwound_for_a_container_that_has_no_id),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

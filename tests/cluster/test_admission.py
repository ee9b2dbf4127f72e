"""New pods are sized as they are created, settings are judged, and neither can get in anyone's way."""

import base64

import pytest

from aggregator_process import NAMESPACE, USER
from lab.release import NAME, WEBHOOK_KINDS
from webhooks import OPT_IN, pod_of
from world import amount, merged, pinned

BOOST_STAMP = "attune.io/startup-boost-at"
BOTH = "RequestsAndLimits"
SIZING = {"initialSizing": True, "autoRevert": False}
TARGET = {"targetRef": {"kind": "Deployment", "name": "web"}}


def cpu(request, limit=None):
    return {"requests": {"cpu": request}} | ({"limits": {"cpu": limit}} if limit else {})


def resources_of(pod):
    return pod["spec"]["containers"][0]["resources"]


def annotations_of(pod):
    return pod["metadata"].get("annotations", {})


def replica_set(world, name="web"):
    [reference] = world.pods(name)[0]["metadata"]["ownerReferences"]
    return world.kube.get("ReplicaSet", reference["name"], world.namespace)


def trusted_policy(world, name="web", **spec):
    """A policy whose advice may size new pods, because a running pod has taken it."""
    world.policy(name, **merged({"updateStrategy": SIZING}, spec))
    world.wait_for_history("Success", name)


def wait_for_size(world, webhooks, pod, want):
    """Returns the pod as admitted."""
    def admitted():
        result, _ = webhooks.admit(pod)
        assert resources_of(result) == want
        return result

    return world.wait_for(admitted, f"a new pod to get {want}")


@pytest.fixture
def new_pod(world, webhooks):
    """A pod of 200m, to be submitted, of a Deployment whose new pods get 300m."""
    world.deployment()
    trusted_policy(world, cpu=pinned("300m"))
    pod = pod_of(replica_set(world), cpu("200m"))
    world.wait_for(lambda: is_sized(webhooks, pod), "new pods to be sized")
    return pod


def is_sized(webhooks, pod):
    admitted, _ = webhooks.admit(pod)
    outcome = resources_of(admitted)["requests"]["cpu"], OPT_IN in annotations_of(admitted)
    assert outcome in (("300m", True), ("200m", False))
    return outcome[1]


def without_memory(**settings):
    """Memory settings under which a pod's memory stays at 256Mi."""
    return {"memory": pinned("256Mi"), **settings}


def with_memory(resources):
    return merged(resources, {"requests": {"memory": "256Mi"}})


def test_new_pods_get_the_merged_policys_sizes_and_stay_valid(world, webhooks, aggregator):
    world.cluster_defaults(cpu={"controlledValues": BOTH}, updateStrategy={"initialSizing": True})
    world.deployment(limits={"cpu": "1"})
    trusted_policy(world, **without_memory(cpu=pinned("300m"), updateStrategy={"initialSizing": None}))
    owner = replica_set(world)

    def check(resources, want, **more):
        return wait_for_size(world, webhooks, pod_of(owner, resources, **more), want)

    pod = check(cpu("200m", "400m"), with_memory(cpu("300m", "600m")))
    assert annotations_of(pod) == {OPT_IN: "applied",
                                   "attune.io/initial-sizing-policy": f"{world.namespace}/web"}
    disk = {"requests": {"ephemeral-storage": "1Gi"}, "limits": {"example.com/gpu": "1"}}
    check(merged(cpu("200m"), disk),
          merged(with_memory(cpu("300m")), merged(disk, {"requests": {"example.com/gpu": "1"}})))
    check(cpu("0", "0"), with_memory(cpu("300m")))
    check(cpu("200m"), cpu("200m"), metadata={"annotations": {"attune.io/skip": "true"}})
    enclosed = pod_of(owner, cpu("200m"))
    enclosed["spec"]["resources"] = {"requests": {"memory": "100Mi"}, "limits": {"memory": "100Mi"}}
    pod, _ = webhooks.admit(enclosed)
    assert OPT_IN in annotations_of(pod)
    assert amount("memory", resources_of(pod)["requests"].get("memory", "0")) <= amount("memory", "100Mi")
    assert aggregator.metric("attune_webhook_pods_total", result="sized") is None, "dry runs are not counted"

    world.namespace_defaults(cpu={"controlledValues": "RequestsOnly"})
    check(cpu("200m", "400m"), with_memory(cpu("300m", "400m")))

    world.kube.patch("Deployment", "web", world.namespace, {"spec": {"replicas": 2}})
    world.wait_for(lambda: len(world.pods()) == 2, "a second pod")
    [born] = [each for each in world.pods() if OPT_IN in annotations_of(each)]
    assert (resources_of(born)["requests"]["cpu"], born["metadata"]["generation"]) == ("300m", 1)

    world.kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "small"},
                       "spec": {"limits": [{"type": "Container", "default": {"cpu": "200m"}}]}},
                      world.namespace)
    check({}, with_memory(cpu("200m", "200m")))
    before = aggregator.metric("attune_request_clamped_total", resource="cpu") or 0
    webhooks.admit(pod_of(owner, {}), dry_run=False)
    assert aggregator.metric("attune_request_clamped_total", resource="cpu") == before + 1


def test_a_boost_raises_cpu_within_the_limit_that_the_policy_allows(world, webhooks):
    for name, limits in ("bare", None), ("limited", {"cpu": "2"}):
        world.deployment(name, requests={"cpu": "1", "memory": "256Mi"}, limits=limits)
        world.policy(name, updateStrategy=SIZING, **without_memory(cpu=pinned("500m", controlledValues=BOTH)))
    for name in "bare", "limited":
        world.wait_for_history("Success", name)
        # A boost stops at maxAllowed, so the size is now held from below alone.
        world.edit("AttunePolicy", name,
                   cpu={"maxAllowed": None, "startupBoost": {"multiplier": "2", "duration": "1s"}})

    def check(name, resources, want):
        pod = pod_of(replica_set(world, name), resources)
        return annotations_of(wait_for_size(world, webhooks, pod, with_memory(want)))

    assert BOOST_STAMP in check("bare", cpu("200m"), cpu("1"))
    assert BOOST_STAMP in check("limited", cpu("100m", "200m"), cpu("1", "1"))
    for name in "bare", "limited":
        world.edit("AttunePolicy", name, cpu={"controlledValues": "RequestsOnly"})
    assert BOOST_STAMP in check("bare", cpu("200m"), cpu("1"))
    assert BOOST_STAMP not in check("limited", cpu("200m", "200m"), cpu("200m", "200m"))


@pytest.mark.parametrize("in_place", [
    pytest.param("550Mi", id="as-in-place"),
    pytest.param("1Gi", id="where-in-place-is-refused", marks=pytest.mark.kubernetes("1.33")),
])
def test_a_guaranteed_pod_is_created_at_the_usage_floor(world, webhooks, in_place):
    def guaranteed(cores, memory):
        return dict.fromkeys(("requests", "limits"), {"cpu": cores, "memory": memory})

    world.deployment(**guaranteed("500m", "1Gi"), usage={"cpu": "100m", "memory": "500Mi"})
    trusted_policy(world, cpu=pinned("300m", controlledValues=BOTH),
                   memory=pinned("512Mi", controlledValues=BOTH, allowDecrease=True))
    world.wait_for_requests("memory", [in_place])
    wait_for_size(world, webhooks, pod_of(replica_set(world), guaranteed("500m", "1Gi")),
                  guaranteed("300m", "550Mi"))


def test_a_cron_jobs_next_pod_is_sized_from_three_short_runs(proxy, world, webhooks):
    kube = world.kube
    world.cron_job("etl", run_time="4s", requests={"cpu": "200m", "memory": "256Mi"},
                   usage={"cpu": "100m", "memory": "700Mi"})
    world.policy("etl", "Recommend", "CronJob", updateStrategy=SIZING,
                 metricsSource={"minimumDataPoints": None},
                 cpu={"minAllowed": "300m", "startupBoost": {"multiplier": "2", "duration": "1m"}})
    world.wait_for_condition("Ready", "False", "InsufficientData", "etl")
    for _ in range(3):
        world.run_cron_job("etl")
    world.wait_for_condition("Ready", "True", "Monitoring", "etl")

    earlier = {pod["metadata"]["name"] for pod in world.pods("etl")}
    job = kube.get("Job", world.run_cron_job("etl"), world.namespace)
    [born] = world.wait_for(lambda: [each for each in world.pods("etl")
                                     if each["metadata"]["name"] not in earlier], "the next pod")
    assert resources_of(born)["requests"]["cpu"] == "300m"
    assert amount("memory", resources_of(born)["requests"]["memory"]) >= amount("memory", "700Mi")
    assert BOOST_STAMP not in annotations_of(born)

    watch = {"path": "^/apis/batch/v1/jobs$"}
    with proxy.hold(**watch) as held:
        proxy.cut(**watch)
        world.wait_for(lambda: held.hits, "the cache of Jobs to fall behind")
        unseen = pod_of(kube.get("Job", world.run_cron_job("etl"), world.namespace), cpu("200m"))
        world.wait_for(lambda: is_sized(webhooks, unseen), "a live read of the Job")
        with proxy.answer(500, path="/namespaces/.*/jobs/"):
            assert not is_sized(webhooks, unseen)

    world.edit("AttunePolicy", "etl", updateStrategy={"type": "Observe"})
    world.wait_for(lambda: not is_sized(webhooks, pod_of(job, cpu("200m"))), "Observe to stop sizing")


def test_advice_that_is_untried_or_was_just_reverted_is_not_given(world, webhooks):
    world.deployment()
    world.policy(cpu=pinned("300m"), updateStrategy=SIZING | {"autoRevert": True, "cooldown": "1h"})
    world.deployment("untried", requests={"cpu": "300m", "memory": "256Mi"})
    world.policy("untried", cpu=pinned("300m"), updateStrategy=SIZING)
    world.wait_for_condition("Ready", "True", "Monitoring", "untried")
    assert not is_sized(webhooks, pod_of(replica_set(world, "untried"), cpu("200m")))

    pod = pod_of(replica_set(world), cpu("200m"))
    world.wait_for(lambda: is_sized(webhooks, pod), "new pods to be sized")
    world.fault("web", "crash_loop")
    world.wait_for_history("Reverted")
    world.wait_for(lambda: not is_sized(webhooks, pod), "the advice to be withheld")


def test_whatever_holds_a_policy_leaves_new_pods_alone(proxy, world, webhooks, new_pod):
    kube = world.kube

    def annotate(kind, name, key):
        return lambda on: kube.patch(kind, name, world.namespace,
                                     {"metadata": {"annotations": {key: "true" if on else None}}})

    def set_type(type):
        return lambda on: world.edit("AttunePolicy", "web", updateStrategy={"type": type if on else "Auto"})

    def heavier_policy(on):
        if on:
            world.policy("heavy", "Observe", weight=200, **TARGET)
        else:
            kube.delete("AttunePolicy", "heavy", world.namespace)

    world.edit("AttunePolicy", "web",
               updateStrategy={"canary": {"percentage": 50, "observationPeriod": "1h"}})
    holds = {
        "a freeze": annotate("Namespace", world.namespace, "attune.io/freeze"),
        "a cluster freeze": annotate("Namespace", NAMESPACE, "attune.io/freeze-cluster"),
        "opting out": annotate("Deployment", "web", "attune.io/skip"),
        "a pause": lambda on: world.edit("AttunePolicy", "web", paused=on),
        "Recommend": set_type("Recommend"),
        "a canary": set_type("Canary"),
        "a heavier policy": heavier_policy,
        "no label": lambda on: kube.patch("Namespace", world.namespace, None,
                                          {"metadata": {"labels": {OPT_IN: None if on else "enabled"}}}),
    }
    for what, switch in holds.items():
        try:
            switch(True)
            world.wait_for(lambda: not is_sized(webhooks, new_pod), f"{what} to stop sizing")
        finally:
            switch(False)
        world.wait_for(lambda: is_sized(webhooks, new_pod), f"sizing to resume after {what}")

    with proxy.answer(500, path="^/api/v1/namespaces$"):
        proxy.cut(path="^/api/v1/namespaces$")
        world.wait_for(lambda: not is_sized(webhooks, new_pod), "an unreadable namespace to stop sizing")


def test_default_sizes_fill_empty_slots_from_the_first_pod_on(world, webhooks):
    world.cluster_defaults(memory={"defaultLimit": "76M"})
    world.policy("all", targetRef={"kind": "Deployment", "selector": {"matchLabels": {"app": "web"}}},
                 cpu={"defaultRequest": "100m", "defaultLimit": "500m"}, memory={"defaultLimit": "128M"},
                 metricsSource={"minimumDataPoints": 100000}, updateStrategy=SIZING)
    world.policy("bare", targetRef={"kind": "Pod", "selector": {"matchLabels": {"own": "yes"}}},
                 updateStrategy=SIZING)
    for name in "all", "bare":
        world.wait_for_condition("Ready", "False", "NoWorkloadsFound", name)

    def memory(size):  # The API server gives a missing request its limit's value.
        return {"requests": {"memory": size}, "limits": {"memory": size}}

    world.deployment(requests={"cpu": "250m"})
    assert world.sizes() == [merged(cpu("250m", "500m"), memory("128M"))]
    template = world.kube.get("Deployment", "web", world.namespace)["spec"]["template"]
    assert resources_of(template) == cpu("250m")
    wait_for_size(world, webhooks, pod_of(None, {}, {"labels": {"own": "yes"}}), memory("76M"))
    wait_for_size(world, webhooks, pod_of(None, {}), {})

    pod, warnings = webhooks.admit(pod_of(replica_set(world), cpu("2")))
    assert resources_of(pod) == merged(cpu("2"), memory("128M"))
    assert "cpu.defaultLimit, 500m" in warnings


def test_pods_of_a_kind_that_is_not_built_in_are_sized(world, webhooks, control_plane, request):
    for kind, grant in (("clusterrole", ["--verb=get,list,watch", "--resource=replicationcontrollers"]),
                        ("clusterrolebinding", [f"--clusterrole={world.namespace}", f"--user={USER}"])):
        control_plane.kubectl("create", kind, world.namespace, *grant)
        request.addfinalizer(lambda kind=kind: control_plane.kubectl("delete", kind, world.namespace))
    template = {"metadata": {"labels": {"app": "old"}}, "spec": pod_of(None, {})["spec"]}
    owner = world.kube.create({"apiVersion": "v1", "kind": "ReplicationController",
                               "metadata": {"name": "old"},
                               "spec": {"replicas": 0, "template": template}}, world.namespace)
    world.policy(targetRef={"apiVersion": "v1", "kind": "ReplicationController", "name": "old"},
                 cpu={"defaultRequest": "50m"}, updateStrategy=SIZING)
    wait_for_size(world, webhooks, pod_of(owner, {}), cpu("50m"))


def test_a_dead_or_hanging_aggregator_blocks_nothing(world, webhooks, aggregator, new_pod):
    def nothing_is_blocked():
        assert not is_sized(webhooks, new_pod)
        assert webhooks.submit("AttunePolicy", TARGET)[0]["spec"] == TARGET

    for body in "", "[]", '{"request": {}}':
        assert webhooks.call("/mutate-v1-pod", body).status_code == 400
    odd = '{"request": {"uid": "u", "operation": "CREATE", "object": {"kind": "Pod", "metadata": 1}}}'
    assert webhooks.call("/mutate-v1-pod", odd).json()["response"] == {"uid": "u", "allowed": True}

    webhooks.install(patient=False)
    with aggregator.hanging():
        nothing_is_blocked()
    aggregator.kill()
    nothing_is_blocked()


def test_pods_are_sized_again_after_the_authority_is_replaced(world, webhooks, kube, new_pod):
    def bundles():
        return {base64.b64decode(each["clientConfig"]["caBundle"]).decode()
                for kind in WEBHOOK_KINDS for each in kube.get(kind, NAME)["webhooks"]}

    old = bundles()
    kube.patch("Secret", "attune-tls", NAMESPACE, {"data": None})
    world.wait_for(lambda: old.isdisjoint(bundles()), "a new bundle in both configurations")
    webhooks.wait_until_called()
    assert is_sized(webhooks, new_pod)


def test_settings_are_refused_or_warned_of_and_stored_as_written(world, webhooks, aggregator):
    for cap, rate in (("maxTotalCpuIncrease", "maxCpuIncreasePerMinute"),
                      ("maxTotalMemoryIncrease", "maxMemoryIncreasePerMinute")):
        spec = TARGET | {"updateStrategy": {"type": "Auto", cap: "1"}}
        stored, warnings = webhooks.submit("AttunePolicy", spec)
        assert stored["spec"] == spec
        assert f"{cap}: is deprecated; use {rate}" in warnings

    nowhere = {"updateStrategy": {"schedule": {"timezone": "Mars/Olympus"}}}
    for kind, spec in (("AttunePolicy", TARGET | nowhere), ("AttuneNamespaceDefaults", nowhere),
                       ("AttuneDefaults", nowhere)):
        assert 'there is no zone "Mars/Olympus"' in webhooks.submit(kind, spec, dry_run=False)[0]
    assert aggregator.metric("attune_webhook_validation_total", result="rejected") == 3
    assert aggregator.metric("attune_webhook_duration_seconds_count", operation="validate_create") == 1

    local = TARGET | {"metricsSource": {"prometheus": {"address": aggregator.metrics_url}}}
    assert "--allow-loopback-urls" in webhooks.submit("AttunePolicy", local)[0]
    aggregator.restart("--allow-loopback-urls")
    webhooks.wait_until_called()
    assert webhooks.submit("AttunePolicy", local)[0]["spec"] == local

    world.cluster_defaults(metricsSource={"datadog": {"apiKeySecretRef": {"name": "dd", "key": "key"}}})
    stored, warnings = webhooks.submit("AttunePolicy", TARGET, dry_run=False)
    assert (stored["spec"], warnings) == (TARGET, "")
    ignored = world.wait_for_condition("SettingsIgnored", "True", "NotSupported", stored["metadata"]["name"])
    assert "metricsSource.datadog" in ignored["message"]

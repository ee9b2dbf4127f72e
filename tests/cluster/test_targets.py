"""Jobs, other owners, bare pods, and nodes that get in the planner's way."""

import pytest

from aggregator_process import USER
from simulator_process import PREFIX
from webhooks import pod_of
from world import amount, pinned

GROUP = "workloads.example"
VERSION = f"{GROUP}/v1"
FLOCKS = {
    "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": f"flocks.{GROUP}"},
    "spec": {"group": GROUP, "scope": "Namespaced", "names": {"kind": "Flock", "plural": "flocks"},
             "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {
                 "type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]},
}


def create_pod(world, name, placement, **metadata):
    world.use(name, {"cpu": "100m", "memory": "64Mi"})
    container = {"name": "app", "image": "simulated", "resources": {"requests": {"cpu": "500m"}}}
    world.kube.create({"apiVersion": "v1", "kind": "Pod",
                       "metadata": {"name": name, "labels": {"app": name}, **metadata},
                       "spec": {"containers": [container], **placement}}, world.namespace)


def controlled_by(owner):
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True,
             "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]


def wait_for_complaint(world, words):
    world.wait_for(lambda: words in world.condition("Ready", "birds").get("message", ""),
                   f"status to say {words}")
    assert world.condition("Ready", "birds")["reason"] == "WorkloadDiscoveryFailed"


@pytest.fixture
def grant_flocks(kube, namespace):
    def grant():
        common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": namespace}}
        rule = {"apiGroups": [GROUP], "resources": ["flocks"], "verbs": ["list", "watch"]}
        kube.create(common | {"kind": "ClusterRole", "rules": [rule]})
        kube.create(common | {"kind": "ClusterRoleBinding", "subjects": [{"kind": "User", "name": USER}],
                              "roleRef": {"kind": "ClusterRole", "name": namespace}})

    yield grant
    kube.delete("ClusterRoleBinding", namespace)
    kube.delete("ClusterRole", namespace)


def test_another_owner_is_sized_once_it_may_be_read_and_no_template_is_written(world, sim, aggregator,
                                                                               grant_flocks):
    world.kube.apply(FLOCKS)
    world.policy("birds", cpu=pinned("300m"), updateStrategy={"templatePersistence": {"enabled": True}},
                 targetRef={"apiVersion": VERSION, "kind": "Herd",
                            "selector": {"matchLabels": {"size": "yes"}}})
    wait_for_complaint(world, f"no namespaced kind Herd in {VERSION}")
    world.edit("AttunePolicy", "birds", targetRef={"kind": "Flock"})
    wait_for_complaint(world, f"may not list and watch flocks in {VERSION}")

    grant_flocks()
    geese, crows, owls = (
        world.kube.create({"apiVersion": VERSION, "kind": "Flock",
                           "metadata": {"name": name, "labels": {"size": size}}}, world.namespace)
        for name, size in (("geese", "yes"), ("crows", "yes"), ("owls", "no")))
    create_pod(world, "goose", sim.placement, ownerReferences=controlled_by(geese))
    create_pod(world, "owl", sim.placement, ownerReferences=controlled_by(owls))
    world.deployment("crows", metadata={"ownerReferences": controlled_by(crows)})

    world.wait_for_requests("cpu", ["300m"], "goose")
    world.wait_for_requests("cpu", ["300m"], "crows")
    world.wait_for_passes(2, "birds")
    assert {(each["kind"], each["workload"]) for each in world.status("birds")["recommendations"]} == {
        ("Flock", "geese"), ("Deployment", "crows")}
    assert world.requests("cpu", "owl") == ["500m"]
    assert "templatePersistence" in world.condition("SettingsIgnored", "birds")["message"]
    assert not world.writes("deployments")

    world.answer_resizes("goose", "refuse")
    world.edit("AttunePolicy", "birds", cpu=pinned("900m"),
               updateStrategy={"resizeMethod": "InPlaceOrRecreate"})
    assert "no selector" in world.wait_for_event("EvictionBlocked", "birds")["message"]
    assert aggregator.metric("attune_eviction_total", workload="geese", result="no_selector") >= 1
    errors = world.wait_for(lambda: world.status("birds").get("workloadErrors"), "the error in status")
    assert [each["workload"] for each in errors] == ["geese"]


def test_bare_pods_are_sized_and_static_ones_only_advised(world, sim, webhooks):
    world.deployment("owned")
    every_app = {"matchExpressions": [{"key": "app", "operator": "Exists"}]}
    world.policy("loose", cpu=pinned("300m"), targetRef={"kind": "Pod", "selector": every_app})
    create_pod(world, "bare", sim.placement)
    create_pod(world, "static", {"nodeName": next(iter(sim.nodes()))},
               annotations={"kubernetes.io/config.mirror": "0123"})

    world.wait_for_requests("cpu", ["300m"], "bare")
    assert world.wait_for_hold("StaticPod", "loose")["workload"] == "static"
    assert world.recommendation("loose", "static")["recommended"]["cpuRequest"] == "300m"
    assert world.status("loose")["workloads"]["discovered"] == 2
    assert {each["objectRef"]["name"] for each in world.writes("pods", "*")} == {"bare"}

    world.edit("AttunePolicy", "loose", updateStrategy={"initialSizing": True})
    newcomer = pod_of(None, {"requests": {"cpu": "50m"}}, {"labels": {"app": "new"}})

    def admitted_with():
        return webhooks.admit(newcomer)[0]["spec"]["containers"][0]["resources"]["requests"]["cpu"]

    world.wait_for(lambda: admitted_with() == "300m", "a new bare pod to be sized like its peers")


def test_three_short_runs_of_a_cron_job_give_a_recommendation_for_their_peak(world):
    usage = {f"{PREFIX}usage-cpu": "100m", f"{PREFIX}usage-memory": "700Mi"}
    world.cron_job("batch", run_time="2s", requests={"memory": "64Mi"},
                   usage={"cpu": "100m", "memory": "700Mi"})
    world.kube.patch("CronJob", "batch", world.namespace,
                     {"spec": {"jobTemplate": {"spec": {"template": {"metadata": {"annotations": usage}}}}}})
    world.policy("batch", "Recommend", "CronJob",
                 metricsSource={"queryStep": None, "minimumDataPoints": None})
    waiting = world.wait_for_condition("Ready", "False", "InsufficientData", "batch")
    assert "3 finished runs" in waiting["message"]

    for _ in range(3):
        world.run_cron_job("batch")
    advice = world.wait_for(lambda: world.recommendation("batch"), "a recommendation")
    assert advice["explanation"]["memory"]["rawPercentile"] == "700Mi"
    assert amount("memory", advice["recommended"]["memoryRequest"]) > amount("memory", "700Mi")


def test_a_jobs_running_pod_is_left_alone_and_its_next_one_is_sized(world, webhooks):
    world.job()
    world.policy("batch", kind="Job", cpu=pinned("300m"), updateStrategy={"initialSizing": True})
    assert world.wait_for(lambda: world.recommendation("batch"), "advice")["current"]["cpuRequest"] == "500m"

    newcomer = pod_of(world.kube.get("Job", "batch", world.namespace), {"requests": {"cpu": "500m"}})
    world.wait_for(lambda: webhooks.admit(newcomer)[0]["spec"]["containers"][0]["resources"]["requests"][
        "cpu"] == "300m", "the next pod to be sized")
    world.wait_for_passes(2, "batch")
    assert world.requests("cpu", "batch") == ["500m"]
    assert world.writes("pods", "*") == []


def test_a_stale_pod_cgroup_and_a_lasting_deferral_end_in_an_eviction_where_allowed(world, sim):
    recreate = {"resizeMethod": "InPlaceOrRecreate", "deferredTimeout": "2s"}
    world.deployment("stale", 2, requests={"cpu": "100m", "memory": "175Mi"}, limits={"memory": "175Mi"})
    world.deployment("deferred", 2)
    stale, deferred = (world.pods(name)[0]["metadata"]["name"] for name in ("stale", "deferred"))
    sim.annotate("Pod", stale, world.namespace, {"pod-memory-limit": "175Mi"})
    world.resize(stale, limits={"memory": "1536Mi"})
    world.wait_for(lambda: world.sizes("stale", enacted=True)[0]["limits"]["memory"] == "1536Mi", "the raise")
    world.answer_resizes(deferred, "defer")
    world.policy("deferred", cpu=pinned("800m"), updateStrategy=recreate)
    world.policy("stale", "Recommend", cpu=pinned("100m"), updateStrategy=recreate,
                 memory=pinned("2Gi", controlledValues="RequestsAndLimits"))
    world.wait_for_condition("Ready", "True", "Monitoring", "stale")
    world.wait_for_passes(3, "stale")
    world.edit("AttunePolicy", "stale", updateStrategy={"type": "Auto"})

    world.wait_for_requests("memory", ["2Gi"] * 2, "stale")
    world.wait_for_requests("cpu", ["800m"] * 2, "deferred")
    assert [row["reason"] for row in world.wait_for_history("Failed", "deferred")] == ["timed_out"]
    assert sorted(each["objectRef"]["name"] for each in world.writes("pods", "eviction")) == [deferred, stale]
    assert stale not in {each["objectRef"]["name"] for each in world.writes("pods", "resize")}


def test_a_stale_pod_cgroup_stops_raises_and_pinned_cpus_stay_whole(world, sim):
    both = {"controlledValues": "RequestsAndLimits"}
    sim.annotate("Node", next(iter(sim.nodes())), None, {"static-cpu-manager": "true"})
    world.deployment("stale", requests={"memory": "175Mi"}, limits={"memory": "175Mi"})
    stale = world.pods("stale")[0]["metadata"]["name"]
    sim.annotate("Pod", stale, world.namespace, {"pod-memory-limit": "175Mi"})
    world.resize(stale, limits={"memory": "1536Mi"})
    world.wait_for(lambda: world.sizes("stale", enacted=True)[0]["limits"]["memory"] == "1536Mi", "the raise")
    world.policy("stale", "Recommend", cpu=pinned("100m"), memory=pinned("2Gi", **both))
    whole = {"cpu": "2", "memory": "256Mi"}
    world.deployment("whole", requests=whole, limits=whole)
    world.policy("whole", cpu={"minAllowed": "2500m", **both}, memory=pinned("512Mi", **both))

    world.wait_for_condition("Ready", "True", "Monitoring", "stale")
    world.wait_for_passes(3, "stale")
    world.edit("AttunePolicy", "stale", updateStrategy={"type": "Auto"})
    world.wait_for_hold("StalePodCgroup", "stale")
    world.wait_for_requests("cpu", ["100m"], "stale")
    assert world.sizes("stale")[0]["limits"]["memory"] == "1536Mi"

    world.wait_for_requests("memory", ["512Mi"], "whole")
    assert world.requests("cpu", "whole") == ["2"]
    sim.annotate("Node", world.pods("whole")[0]["spec"]["nodeName"], None, {"static-cpu-manager": None})
    world.kube.delete("Pod", world.pods("whole")[0]["metadata"]["name"], world.namespace)
    world.wait_for_requests("cpu", ["3"], "whole")

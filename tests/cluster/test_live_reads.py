"""Decisions rest on the pod and the node as they are, and cope with what a kubelet answers."""

import pytest

from lab.kube import has_condition
from world import pinned

BOTH = {"controlledValues": "RequestsAndLimits"}
SMALL = {"cpu": "200m", "memory": "256Mi"}
GIB = {"cpu": "500m", "memory": "1Gi"}


def test_an_unreadable_pod_is_neither_resized_nor_evicted(world, aggregator, proxy):
    proxy.answer(500, method="GET", path="/pods/.")
    for name, size in (("up", "300m"), ("down", "100m")):
        world.deployment(name, replicas=2, requests=SMALL)
        world.policy(name, cpu=pinned(size), updateStrategy={"resizeMethod": "InPlaceOrRecreate"})

    for name in ("up", "down"):
        assert "cannot be read" in world.wait_for_event("ResizeSkipped", name)["message"]
        assert aggregator.metric("attune_capacity_skip_total", policy=name, reason="unavailable") >= 1
    assert world.writes("pods", "*") == []


def test_the_live_pod_decides_when_it_changed_after_the_cached_one_was_chosen(world, proxy):
    usage = {"cpu": "100m", "memory": "500Mi"}
    world.workload("StatefulSet", "floor", requests={"memory": "256Mi"}, limits={"memory": "512Mi"},
                   usage=usage)
    world.workload("StatefulSet", "pressed", requests=GIB)
    node = world.pods("pressed")[0]["spec"]["nodeName"]
    world.fault(node, "memory_pressure")
    world.wait_for(lambda: has_condition(world.kube.get("Node", node), "MemoryPressure"), "the pressure")

    with proxy.hold(method="GET", path="/pods/.") as reads:
        world.policy("floor", kind="StatefulSet", cpu={"maxAllowed": "1m"}, memory=pinned("200Mi", **BOTH))
        world.policy("pressed", kind="StatefulSet", cpu=pinned("500m"), memory=pinned("512Mi"))
        world.wait_for(lambda: reads.hits == 2, "both pods to be chosen")
        world.resize("floor-0", limits={"memory": "1Gi"})
        world.resize("pressed-0", requests={"memory": "256Mi"})
        world.wait_for_requests("memory", ["256Mi"], "pressed")

    world.wait_for(lambda: world.sizes("floor", enacted=True)[0]["limits"] == {"memory": "550Mi"},
                   "the floor")
    assert world.record(world.pods("floor")[0])["containers"]["app"]["from"]["limits"] == {"memory": "1Gi"}
    world.wait_for_hold("NodePressure", "pressed")
    assert world.requests("memory", "pressed") == ["256Mi"]


def test_a_leftover_limit_caps_the_request_once_and_then_nothing_is_written(world, aggregator):
    world.kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"},
                       "spec": {"limits": [{"type": "Container", "default": {"cpu": "200m"}}]}},
                      world.namespace)
    world.deployment(requests={"cpu": "100m", "memory": "256Mi"})
    world.policy(cpu=pinned("500m"), memory=pinned("256Mi"))

    assert world.wait_for_history("Success")[0]["to"] == "200m"
    assert world.wait_for_event("ResizeDeferred")["type"] == "Normal"
    world.wait_for_passes()
    assert len(world.resizes()) == len(world.wait_for_history("Success")) == 1
    assert aggregator.metric("attune_request_clamped_total", namespace=world.namespace) == 1


def test_a_request_may_reach_a_limit_that_is_no_whole_number_of_bytes(world):
    world.deployment(requests=SMALL, limits={"memory": "1.2Gi"})
    world.policy(cpu=pinned("200m"), memory=pinned("2Gi"),
                 updateStrategy={"templatePersistence": {"enabled": True}})

    world.wait_for_history("TemplatePatched")
    world.wait_for_requests("memory", ["1288490189"])
    assert not world.events(reason="ResizeFailed") + world.events(reason="TemplatePatchFailed")


def test_a_limit_written_as_zero_holds_its_request_and_the_other_resource_changes(world):
    world.deployment(requests={"memory": "256Mi"}, limits={"cpu": "0"})
    world.policy(cpu=pinned("200m"), memory=pinned("512Mi"),
                 updateStrategy={"templatePersistence": {"enabled": True}})

    world.wait_for_history("TemplatePatched")
    world.wait_for_requests("memory", ["512Mi"])
    world.wait_for_hold("CappedAtLimit")
    assert world.requests("cpu") == ["0"]
    assert not world.events(reason="ResizeFailed") + world.events(reason="TemplatePatchFailed")


def test_page_cache_holds_the_limit_and_an_odd_cpu_limit_counts_as_done(world):
    world.deployment(requests=GIB, limits={"cpu": "500m", "memory": "2Gi"},
                     usage={"cpu": "100m", "memory": "300Mi", "cache": "1500Mi"})
    world.policy(cpu=pinned("417m", **BOTH), memory=pinned("256Mi", allowDecrease=True, **BOTH))

    world.wait_for_history("Success")
    world.wait_for_hold("MemoryLimitUsageFloor")
    assert world.record(world.pods()[0])["result"] == "applied"
    assert world.sizes(enacted=True)[0]["requests"] == {"cpu": "417m", "memory": "256Mi"}
    assert world.sizes()[0]["limits"] == {"cpu": "417m", "memory": "2Gi"}
    assert len(world.resizes()) == 1


def test_a_higher_target_follows_a_resize_that_first_met_an_error(world):
    world.deployment(requests=SMALL)
    world.answer_resizes("web", "fail")
    world.policy(cpu=pinned("300m"))
    world.wait_for(lambda: has_condition(world.pods()[0], "PodResizeInProgress"), "the error")

    world.edit("AttunePolicy", "web", cpu=pinned("600m"))
    world.answer_resizes("web", "enact")
    world.wait_for_requests("cpu", ["600m"])


def test_an_early_refusal_for_capacity_is_reported_like_the_kubelets(world, proxy):
    world.deployment(requests=SMALL)
    proxy.answer(403, message="node didn't have enough allocatable resources: cpu", path="/resize$",
                 cause="NodeCapacity", when=lambda request: b'"cpu"' in request.body)
    world.policy(cpu=pinned("8"), memory=pinned("320Mi"))

    assert world.wait_for_history("Failed")[0]["reason"] == "infeasible"
    world.wait_for_condition("ResizeBlocked", "True", "PodsInfeasible")
    world.wait_for_requests("memory", ["320Mi"])
    assert world.requests("cpu") == ["200m"]
    assert len(proxy.requests(path="/resize$")) == 2


def test_a_node_with_swap_costs_one_failed_try_and_the_cpu_still_changes(world, sim, aggregator):
    sim.annotate("Node", sim.nodes()[0], None, {"swap": "true"})
    world.deployment(requests=SMALL)
    world.policy(cpu=pinned("300m"), memory=pinned("512Mi"))

    assert [row["resource"] for row in world.wait_for_history("Success")] == ["cpu"]
    world.wait_for_hold("Infeasible")
    world.wait_for_passes()
    assert world.sizes(enacted=True)[0]["requests"] == {"cpu": "300m", "memory": "256Mi"}
    assert aggregator.metric("attune_resize_total", resource="memory", result="failed") == 1
    assert len(world.resizes()) == 3, "the try, its undoing, and the CPU alone"
    assert aggregator.metric("attune_pods_infeasible", policy="web") == 1

    skipped = aggregator.metric("attune_infeasible_skipped_total", workload="web")
    world.wait_for_passes(2)
    assert aggregator.metric("attune_infeasible_skipped_total", workload="web") == skipped >= 1


@pytest.mark.kubernetes("1.33")
def test_before_1_34_a_memory_limit_is_never_lowered_and_nothing_loops(world, aggregator):
    world.deployment("guaranteed", requests=GIB, limits=GIB)
    world.workload("StatefulSet", replicas=2, requests={"cpu": "500m", "memory": "512Mi"},
                   limits={"memory": "1Gi"})
    world.resize("web-0", requests={"memory": "384Mi"})
    world.wait_for_requests("memory", ["384Mi", "512Mi"])
    world.policy("guaranteed", cpu=pinned("500m"), memory=pinned("512Mi", **BOTH))
    world.policy(type="OneShot", kind="StatefulSet", cpu=pinned("500m"), memory=pinned("384Mi", **BOTH))

    world.wait_for_history("Success")
    world.wait_for_event("MemoryLimitClamped", "guaranteed")
    world.wait_for_passes()
    want = {"requests": {"cpu": "500m", "memory": "384Mi"}, "limits": {"memory": "1Gi"}}
    assert world.sizes() == [want] * 2
    assert [each["objectRef"]["name"] for each in world.resizes()] == ["web-1"]
    assert aggregator.metric("attune_memory_limit_decrease_total", policy="guaranteed",
                             result="clamped_platform") == 1

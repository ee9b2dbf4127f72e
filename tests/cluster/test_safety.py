"""Observation after a resize, and the way back."""

import json
from datetime import datetime, timedelta, timezone

from world import pinned

BOTH = {"controlledValues": "RequestsAndLimits"}
RESIZED_AT = "attune.io/resized-at"
LONG = {"safetyObservationPeriod": "1h", "cooldown": "1h"}


def is_tracked(pod):
    return pod["metadata"]["labels"].get("attune.io/tracked") == "true"


def backdate(world, pod, text=None):
    """Makes the observation's period be over."""
    text = text or f"{datetime.now(timezone.utc) - timedelta(hours=2):%Y-%m-%dT%H:%M:%SZ}"
    world.kube.patch("Pod", pod["metadata"]["name"], world.namespace,
                     {"metadata": {"annotations": {RESIZED_AT: text}}})


def wait_for_release(world, name="web"):
    world.wait_for(lambda: not any(map(is_tracked, world.pods(name))), f"{name} to be released")


def test_an_oom_kill_is_reverted_at_once_even_when_frozen_and_counts_as_one_incident(world, aggregator):
    world.deployment(replicas=2, requests={"cpu": "500m", "memory": "512Mi"}, limits={"memory": "512Mi"})
    world.policy(cpu=pinned("300m"), memory=pinned("384Mi", **BOTH), updateStrategy=LONG)
    world.wait_for_condition("Resizing", "False", "CooldownActive")
    world.wait_for_condition("SafetyObservation", "True", "Observing")

    world.annotate_namespace("attune.io/freeze", "true")
    world.use("web", {"cpu": "100m", "memory": "450Mi"})
    world.wait_for_requests("memory", ["512Mi"] * 2)
    wait_for_release(world)
    assert world.requests("cpu") == ["500m"] * 2
    world.wait_for_condition("Degraded", "True", "HighRevertRate")
    world.wait_for(lambda: len(world.wait_for_history("Reverted")) == 4, "every row to be reverted")
    assert {row["reason"] for row in world.wait_for_history("Reverted")} == {"oomkill"}
    assert "oomkill" in world.wait_for_event("Reverted")["message"]
    assert aggregator.metric("attune_reverts_total", namespace=world.namespace, reason="oomkill") == 2

    aggregator.restart()
    world.wait_for_passes(2)
    assert world.status()["cooldown"] == {"effectiveCooldown": "2h", "backoffMultiplier": 2,
                                          "consecutiveReverts": 1}
    world.wait_for(lambda: not world.condition("SafetyObservation"), "the condition to go")


def test_restarts_revert_at_once_and_unreadiness_and_throttling_at_the_periods_end(world):
    world.deployment("restart")
    world.deployment("notready")
    world.deployment("throttle", limits={"cpu": "500m"}, usage={"cpu": "450m", "memory": "64Mi"})
    world.deployment("unwatched")
    world.policy("restart", cpu=pinned("300m"), updateStrategy=LONG)
    world.policy("notready", cpu=pinned("300m"), updateStrategy=LONG)
    world.policy("unwatched", cpu=pinned("300m"), updateStrategy=LONG | {"autoRevert": False})
    world.policy("throttle", cpu=pinned("100m", **BOTH),
                 updateStrategy=LONG | {"safetyObservationPeriod": "3s"})
    for name in ("notready", "restart", "unwatched"):
        world.wait_for_history("Success", name)
        world.fault(name, "not_ready" if name == "notready" else "crash_loop")

    assert world.wait_for_history("Reverted", "restart")[0]["reason"] == "restart"
    assert world.requests("cpu", "notready") == ["300m"]
    backdate(world, world.pods("notready")[0])
    for name in ("notready", "throttle"):
        assert world.wait_for_history("Reverted", name)[0]["reason"] == name
    assert [world.requests("cpu", name) for name in ("restart", "notready", "throttle", "unwatched")] == [
        ["500m"], ["500m"], ["500m"], ["300m"]]
    assert not is_tracked(world.pods("unwatched")[0])


def test_the_condition_follows_the_pods_keys_across_a_restart(world, aggregator, proxy):
    world.deployment(replicas=2)
    world.policy(cpu=pinned("300m"), updateStrategy=LONG)
    world.wait_for_condition("Resizing", "False", "CooldownActive")
    first, second = world.pods()
    annotations = first["metadata"]["annotations"]
    assert [annotations[f"attune.io/{key}"] for key in ("policy", "resized-workload", "resized-containers")] \
        == ["web", "web", "app"]

    aggregator.kill()
    backdate(world, first, "garbage")
    aggregator.start()
    world.wait_for_condition("SafetyObservation", "True", "Incomplete")
    assert is_tracked(world.pods()[0])

    with proxy.hold(method="PATCH", path="/pods/"):
        backdate(world, first)
        world.wait_for_condition("SafetyObservation", "True", "Evaluating")
    world.wait_for_condition("SafetyObservation", "True", "Observing")
    backdate(world, second)
    world.wait_for(lambda: not world.condition("SafetyObservation"), "the condition to go")
    assert not any(RESIZED_AT in pod["metadata"]["annotations"] or is_tracked(pod) for pod in world.pods())
    assert world.requests("cpu") == ["300m"] * 2


def test_a_failed_revert_is_counted_and_keeps_the_pod_under_observation(world, aggregator, proxy):
    world.deployment()
    world.policy(cpu=pinned("300m"), updateStrategy=LONG)
    world.wait_for_history("Success")

    with proxy.answer(403, path="/resize$"):
        world.fault("web", "not_ready")
        world.wait_for(lambda: not world.kube.get("Deployment", "web", world.namespace)["status"]
                       .get("readyReplicas"), "the pod to be unready")
        backdate(world, world.pods()[0])
        world.wait_for(lambda: aggregator.metric("attune_revert_failures_total", reason="notready"),
                       "the failure")
        assert is_tracked(world.pods()[0])
    aggregator.restart()
    world.wait_for_requests("cpu", ["500m"])
    wait_for_release(world)
    policy = world.kube.get("AttunePolicy", "web", world.namespace)
    assert json.loads(policy["metadata"]["annotations"]["attune.io/setbacks.web"])["reverts"] == 1


def test_a_reverted_canary_is_not_promoted(world):
    world.deployment(replicas=3)
    canary = {"percentage": 10, "observationPeriod": "1h", "autoPromote": True}
    world.policy(type="Canary", cpu=pinned("300m"), updateStrategy={"canary": canary, "cooldown": "1h"})
    world.wait_for(lambda: "startTime" in world.status().get("canary", {}), "the canary's clock")
    [name] = world.status()["canary"]["pods"]

    world.fault(name, "crash_loop")
    world.wait_for_history("Reverted")
    canary = world.status()["canary"]
    assert (canary["phase"], canary["pods"], canary.get("startTime")) == ("CanaryInProgress", [], None)
    assert world.requests("cpu") == ["500m"] * 3

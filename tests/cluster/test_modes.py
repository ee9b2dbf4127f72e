"""OneShot, Canary, schedules and the caps per cycle."""

from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from lab.kube import has_condition
from world import pinned

SMALL = {"cpu": "200m", "memory": "256Mi"}
ONCE = {"cooldown": "1h"}


def test_one_shot_resizes_one_pod_a_round_and_passes_over_those_at_target(world):
    world.deployment(replicas=3, requests={"cpu": "100m", "memory": "256Mi"}, limits={"cpu": "200m"})
    world.policy(type="OneShot", cpu=pinned("500m"), updateStrategy={"cooldown": "2s"})

    world.wait_for_requests("cpu", ["200m"] * 3)
    world.wait_for_hold("CappedAtLimit")
    world.wait_for_passes()
    times = sorted(datetime.fromisoformat(world.record(pod)["started"]) for pod in world.pods())
    assert all(later - earlier >= timedelta(seconds=1) for earlier, later in zip(times, times[1:]))
    assert len(world.resizes()) == 3
    assert {row["to"] for row in world.wait_for_history("Success")} == {"200m"}


def test_one_shot_passes_over_pods_that_cannot_take_the_change(world):
    world.add_node()
    world.workload("DaemonSet", "spread", requests=SMALL)
    first = world.pods("spread")[0]
    pressed = first["spec"]["nodeName"]
    world.workload("StatefulSet", "stuck", replicas=3, requests=SMALL)
    world.answer_resizes("stuck-0", "refuse")
    world.resize("stuck-0", requests={"cpu": "210m"})
    world.wait_for(lambda: any(each.get("reason") == "Infeasible"
                               for each in world.pods("stuck")[0]["status"]["conditions"]), "the refusal")
    world.fault(pressed, "memory_pressure")
    world.wait_for(lambda: has_condition(world.kube.get("Node", pressed), "MemoryPressure"), "the pressure")
    world.policy("spread", "OneShot", "DaemonSet", cpu=pinned("200m"), memory=pinned("320Mi"),
                 updateStrategy=ONCE)
    world.policy("stuck", "OneShot", "StatefulSet", cpu=pinned("300m"), updateStrategy=ONCE)

    for policy in ("spread", "stuck"):
        world.wait_for_condition("Resizing", "False", "CooldownActive", policy)
    assert world.wait_for_hold("NodePressure", "spread")["pod"] == first["metadata"]["name"]
    assert world.requests("memory", "spread") == ["256Mi", "320Mi"]
    assert world.requests("cpu", "stuck") == ["210m", "300m", "200m"]
    world.wait_for_event("InfeasibleBlocked", "stuck")


def test_one_shot_passes_over_a_pod_whose_class_would_change(world, sim):
    limits = {"cpu": "500m", "memory": "256Mi"}
    for name, request in (("p0", "500m"), ("p1", "400m")):
        container = {"name": "app", "image": "simulated",
                     "resources": {"requests": limits | {"cpu": request}, "limits": limits}}
        world.kube.create({"apiVersion": "v1", "kind": "Pod",
                           "metadata": {"name": name, "labels": {"app": "web"}},
                           "spec": {"containers": [container], **sim.placement}}, world.namespace)
    # A bare pod is a workload of its own. Adopted, the two share one round.
    world.workload("ReplicaSet", replicas=2)
    world.policy(type="OneShot", kind="ReplicaSet", cpu=pinned("300m"), memory=pinned("256Mi"),
                 updateStrategy=ONCE)

    world.wait_for_condition("Resizing", "False", "CooldownActive")
    assert world.requests("cpu") == ["500m", "300m"]
    assert [each["objectRef"]["name"] for each in world.resizes()] == ["p1"]


def test_one_shot_stops_at_the_usage_floor_and_passes_over_a_pod_that_is_there(world):
    def sized(request, limit):
        return {"requests": {"cpu": "500m", "memory": request}, "limits": {"cpu": "500m", "memory": limit}}

    for name, request in (("burstable", "512Mi"), ("guaranteed", "1Gi")):
        world.workload("StatefulSet", name, 2, usage={"cpu": "100m", "memory": "500Mi"},
                       **sized(request, "1Gi"))
    world.resize("burstable-0", **sized("256Mi", "550Mi"))
    world.wait_for_requests("memory", ["256Mi", "512Mi"], "burstable")
    for name, size in (("burstable", "256Mi"), ("guaranteed", "512Mi")):
        world.policy(name, "OneShot", "StatefulSet", cpu=pinned("500m"), updateStrategy=ONCE,
                     memory=pinned(size, allowDecrease=True, controlledValues="RequestsAndLimits"))

    for name in ("burstable", "guaranteed"):
        world.wait_for_condition("Resizing", "False", "CooldownActive", name)
    assert world.sizes("burstable") == [sized("256Mi", "550Mi")] * 2
    assert sized("550Mi", "550Mi") in world.sizes("guaranteed")
    assert sized("1Gi", "1Gi") in world.sizes("guaranteed")
    assert len(world.resizes()) == 2


def test_one_shot_takes_the_pod_that_fits_the_quota(world):
    world.workload("StatefulSet", replicas=2, requests=SMALL)
    world.resize("web-1", requests={"cpu": "450m"})
    world.wait_for_requests("cpu", ["200m", "450m"])
    world.kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cpu"},
                       "spec": {"hard": {"requests.cpu": "750m"}}}, world.namespace)
    world.wait_for(lambda: world.kube.get("ResourceQuota", "cpu", world.namespace)["status"].get("used"),
                   "the quota to be counted")
    world.policy(type="OneShot", kind="StatefulSet", cpu=pinned("500m"), updateStrategy=ONCE)

    world.wait_for_requests("cpu", ["200m", "500m"])
    assert world.wait_for_hold("Quota")["pod"] == "web-0"


def test_canaries_go_first_and_the_rest_follow_only_a_promotion(world, aggregator):
    for name, promote in (("manual", False), ("auto", True)):
        world.deployment(name, replicas=4)
        canary = {"percentage": 50, "observationPeriod": "2s", "autoPromote": promote}
        world.policy(name, "Canary", cpu=pinned("300m"),
                     updateStrategy={"canary": canary, "maxConcurrentResizes": 4})

    world.wait_for_requests("cpu", ["300m"] * 4, "auto")
    times = sorted(datetime.fromisoformat(world.record(pod)["started"]) for pod in world.pods("auto"))
    assert times[2] - times[1] >= timedelta(seconds=2)
    world.wait_for(lambda: world.status("auto")["canary"]["phase"] == "FullRollout", "the phase in status")

    aggregator.restart()
    world.wait_for_passes(4, "manual")
    world.wait_for_hold("AwaitingPromotion", "manual")
    canary = world.status("manual")["canary"]
    resized = [pod["metadata"]["name"] for pod in world.pods("manual") if world.record(pod)]
    assert (canary["phase"], canary["pods"], len(resized)) == ("CanaryInProgress", resized, 2)
    assert world.status("auto")["canary"]["phase"] == "FullRollout"

    world.edit("AttunePolicy", "manual", updateStrategy={"type": "Auto"})
    world.wait_for_requests("cpu", ["300m"] * 4, "manual")


def test_an_earlier_resize_does_not_stand_in_for_a_canary_that_failed(world):
    world.deployment(replicas=2)
    world.policy(cpu=pinned("300m"), updateStrategy={"autoRevert": False})
    world.wait_for(lambda: len(world.wait_for_history("Success")) == 2, "both pods to be resized")
    world.answer_resizes("web", "refuse")
    canary = {"percentage": 50, "observationPeriod": "1s", "autoPromote": True}
    world.edit("AttunePolicy", "web", cpu=pinned("900m"), updateStrategy={"type": "Canary", "canary": canary})

    world.wait_for_history("Failed")
    world.wait_for_passes(4)
    assert world.status()["canary"]["phase"] == "CanaryInProgress"


def window_in(zone, start_hours, end_hours):
    now = datetime.now(timezone.utc).astimezone(ZoneInfo(zone))
    start, end = (f"{now + timedelta(hours=hours):%H:%M}" for hours in (start_hours, end_hours))
    return {"timezone": zone, "windows": [{"start": start, "end": end}]}


def test_a_schedule_is_read_in_its_zone(world, aggregator):
    world.deployment()
    world.policy(cpu=pinned("300m"), updateStrategy={"schedule": window_in("Asia/Tokyo", 2, -2)})
    world.wait_for_condition("ScheduleBlocked", "True", "OutsideWindow")
    world.wait_for_event("ScheduleSkipped")
    assert aggregator.metric("attune_schedule_skipped_total", namespace=world.namespace) == 1

    world.edit("AttunePolicy", "web", updateStrategy={"schedule": {"timezone": "Mars/Olympus"}})
    assert "Mars/Olympus" in world.wait_for_condition("Ready", "False", "InvalidConfig")["message"]
    assert world.writes("pods", "*") == []

    world.edit("AttunePolicy", "web", updateStrategy={"schedule": window_in("Asia/Tokyo", -1, 1)})
    world.wait_for_requests("cpu", ["300m"])
    world.wait_for_condition("ScheduleBlocked", "False", "InsideWindow")


def test_a_cap_per_cycle_holds_beside_a_rate_and_across_a_restart(world, aggregator):
    for name, rate in (("alone", None), ("both", "100")):
        world.deployment(name, replicas=2, requests=SMALL)
        world.policy(name, cpu=pinned("500m"),
                     updateStrategy=ONCE | {"maxTotalCpuIncrease": "500m", "maxCpuIncreasePerMinute": rate})
    for name in ("alone", "both"):
        world.wait_for_history("Success", name)
        assert "maxTotalCpuIncrease" in world.wait_for_hold("BudgetExhausted", name)["message"]

    aggregator.restart()
    for name in ("alone", "both"):
        world.wait_for(lambda: aggregator.metric("attune_budget_exhausted_total", policy=name), "a refusal")
        assert sorted(world.requests("cpu", name)) == ["200m", "500m"]


def test_weights_exclusions_and_pausing(world):
    world.deployment(containers=["app", "istio-proxy", "mine"])
    target = {"kind": "Deployment", "selector": {"matchLabels": {"app": "web"}}}
    world.policy("heavy", targetRef=target, weight=200, paused=True, cpu=pinned("300m"),
                 excludedContainers=["mine"])
    world.wait_for_condition("Ready", "False", "Paused", "heavy")
    world.policy("light", targetRef=target, cpu=pinned("100m"))
    assert "heavy" in world.wait_for_event("PolicyConflict", "light")["message"]
    assert world.writes("pods", "*") == []

    world.edit("AttunePolicy", "heavy", paused=False)
    world.wait_for_requests("cpu", ["300m"])
    assert [world.requests("cpu", container=each) for each in ("istio-proxy", "mine")] == [["500m"]] * 2

    world.kube.delete("AttunePolicy", "heavy", world.namespace)
    world.wait_for_requests("cpu", ["100m"])


def test_a_rollout_holds_resizes_but_an_unready_replica_does_not(world):
    world.workload("StatefulSet", replicas=2)
    world.fault("web-1", "not_ready")
    world.wait_for(lambda: world.kube.get("StatefulSet", "web", world.namespace)["status"]
                   .get("readyReplicas") == 1, "the replica to be unready")
    world.policy(kind="StatefulSet", cpu=pinned("300m"))
    world.wait_for_requests("cpu", ["300m"] * 2)

    template = {"metadata": {"annotations": {"revision": "2"}}}
    world.edit("StatefulSet", "web", template=template, minReadySeconds=3600)
    world.wait_for(lambda: (status := world.kube.get("StatefulSet", "web", world.namespace)["status"])
                   ["currentRevision"] != status["updateRevision"], "the rollout")
    world.edit("AttunePolicy", "web", cpu=pinned("400m"))
    world.wait_for_event("RolloutInProgress")
    assert "400m" not in world.requests("cpu")

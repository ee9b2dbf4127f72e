"""Start-up boost for pods that are already running."""

from world import pinned

BOTH = {"controlledValues": "RequestsAndLimits"}
STAMP = "attune.io/startup-boost-at"
SIZE = {"cpu": "500m", "memory": "512Mi"}
# Idle pods get minAllowed; a maxAllowed would cap the boost.
IDLE = {"cpu": "1m", "memory": "64Mi"}
BOOST = {"minAllowed": "500m", "maxChangePercent": 100,
         "startupBoost": {"multiplier": "2", "duration": "1h"}}


def stamp(world, name="web"):
    return world.pods(name)[0]["metadata"].get("annotations", {}).get(STAMP)


def expire(world, name="web"):
    world.kube.patch("Pod", world.pods(name)[0]["metadata"]["name"], world.namespace,
                     {"metadata": {"annotations": {STAMP: "2020-01-01T00:00:00Z"}}})


def test_a_young_pod_is_boosted_once_the_freeze_lifts_and_stays_guaranteed(world, aggregator, proxy):
    world.annotate_namespace("attune.io/freeze", "true")
    world.deployment(requests=SIZE, limits=SIZE, usage=IDLE)
    world.deployment("large", requests={"cpu": "1500m"}, usage=IDLE)
    world.policy(cpu=BOOST | BOTH, updateStrategy={"maxCpuIncreasePerMinute": "0"})
    world.policy("large", cpu=BOOST, memory=pinned("64Mi"))
    world.wait_for_hold("NamespaceFrozen")
    assert world.writes("pods", "*") == []

    proxy.answer(409, path="/resize$", times=1)  # As when the kubelet writes status just then.
    world.annotate_namespace("attune.io/freeze", None)
    boosted = SIZE | {"cpu": "1"}
    world.wait_for(lambda: world.sizes(enacted=True) == [{"requests": boosted, "limits": boosted}], "a boost")
    world.wait_for_hold("StartupBoost")
    world.wait_for_hold("StartupBoost", "large")
    assert stamp(world) and not stamp(world, "large")
    assert world.requests("cpu", "large") == ["1500m"]

    world.edit("AttunePolicy", "web", cpu={"startupBoost": {"duration": "1s"}})
    world.wait_for(lambda: not stamp(world), "the boost to end")
    assert world.sizes(enacted=True) == [{"requests": SIZE, "limits": SIZE}]
    assert [aggregator.metric("attune_startup_boost_total", workload="web", action=action)
            for action in ("applied", "expired")] == [1, 1]


def test_a_boost_that_cannot_be_taken_back_keeps_its_stamp(world):
    boosted = SIZE | {"cpu": "1"}
    world.deployment(requests=boosted, limits=boosted, usage=IDLE)
    world.policy(type="Recommend", cpu=pinned("500m"))
    world.wait_for(world.recommendation, "a recommendation")
    expire(world)
    world.edit("AttunePolicy", "web", updateStrategy={"type": "Auto"})

    world.wait_for_hold("QoSClass")
    assert stamp(world) and world.requests("cpu") == ["1"]

    world.edit("AttunePolicy", "web", cpu=BOTH)
    world.wait_for(lambda: not stamp(world), "the boost to end")
    assert world.requests("cpu") == ["500m"]

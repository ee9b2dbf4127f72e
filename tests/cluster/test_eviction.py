"""Eviction, the way out for a pod that cannot be resized in place."""

import contextlib
import json

import pytest

from world import pinned

SMALL = {"cpu": "200m", "memory": "256Mi"}
RECREATE = {"resizeMethod": "InPlaceOrRecreate"}


def grow(world, name="web", kind="Deployment", **strategy):
    world.policy(name, kind=kind, cpu=pinned("300m"), memory=pinned("256Mi"), updateStrategy=strategy)


def stuck_deployment(world, name="web", replicas=2):
    world.deployment(name, replicas, SMALL)
    world.answer_resizes(name, "refuse")


def evictions(world):
    return [each["objectRef"]["name"] for each in world.writes("pods", "eviction")]


def wait_for_failure(world, reason, policy="web"):
    world.wait_for(lambda: any((row["result"], row.get("reason")) == ("Failed", reason)
                               for row in world.status(policy).get("resizeHistory", [])), reason)


@contextlib.contextmanager
def stale_pod_cache(proxy, world):
    watch = {"path": "^/api/v1/pods$", "watch": True}
    with proxy.hold(**watch) as rule:
        proxy.cut(**watch)
        world.wait_for(lambda: rule.hits, "the watch to hang")
        yield


def test_each_attempt_has_its_own_outcome(proxy, world, aggregator):
    outcomes = {"sole": "last_replica", "unready": "last_replica", "guarded": "denied",
                "unlisted": "list_failed"}
    stuck_deployment(world, "sole", 1)
    stuck_deployment(world, "guarded")
    stuck_deployment(world, "unlisted")
    world.workload("StatefulSet", "unready", 3, SMALL)
    world.edit("StatefulSet", "unready", updateStrategy={"type": "OnDelete", "rollingUpdate": None})
    world.answer_resizes("unready-0", "refuse")
    world.fault("unready-1", "not_ready")
    world.wait_for(lambda: world.kube.get("StatefulSet", "unready", world.namespace)["status"].get(
        "readyReplicas") == 2, "one pod to be unready")
    world.kube.patch("Pod", "unready-2", world.namespace, {"metadata": {"finalizers": ["example.com/stay"]}})
    world.kube.delete("Pod", "unready-2", world.namespace)
    world.kube.create({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "all"},
                       "spec": {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "guarded"}}}},
                      world.namespace)
    proxy.answer(403, path="/pods$", when=lambda each: "unlisted" in each.query.get("labelSelector", ""))
    for name in outcomes:
        grow(world, name, "StatefulSet" if name == "unready" else "Deployment", **RECREATE)

    for name, result in outcomes.items():
        wait_for_failure(world, f"eviction_{result}", name)
        world.wait_for_event("EvictionDenied" if result == "denied" else "EvictionBlocked", name)
        assert aggregator.metric("attune_eviction_total", workload=name, result=result) >= 1
    assert aggregator.metric("attune_eviction_total", result="success") is None
    assert {each.status for each in proxy.requests(path="/eviction$")} == {429}
    assert all(name.startswith("guarded") for name in evictions(world))
    world.kube.patch("Pod", "unready-2", world.namespace, {"metadata": {"finalizers": None}})


def test_one_useless_eviction_is_the_last_even_after_a_restart(world, aggregator):
    stuck_deployment(world, replicas=3)
    grow(world)
    world.wait_for_hold("Infeasible")
    world.annotate_namespace("attune.io/freeze", "true")
    world.wait_for_condition("ResizeBlocked", "True", "NamespaceFrozen")
    world.edit("AttunePolicy", "web", updateStrategy=RECREATE | {"maxConcurrentResizes": 3})
    world.wait_for_passes()
    assert not evictions(world)

    world.annotate_namespace("attune.io/freeze", None)
    row, = world.wait_for_history("Evicted")
    assert (row["method"], row["resource"]) == ("Eviction", "cpu+memory")
    world.wait_for_event("Evicted")
    world.wait_for_hold("EvictionUseless")
    assert aggregator.metric("attune_eviction_total", result="success") == 1

    aggregator.restart()
    world.wait_for_passes(5)
    world.wait_for_hold("EvictionUseless")
    assert len(evictions(world)) == 1


def test_a_replacement_that_the_webhook_could_not_size_ends_the_evictions(world, webhooks):
    world.deployment(replicas=2, requests=SMALL)
    quota = {"scopes": ["Terminating"], "hard": {"requests.cpu": "1m"}}  # Only the webhook minds it.
    world.kube.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "jobs"},
                       "spec": quota}, world.namespace)
    grow(world, initialSizing=True, autoRevert=False)
    world.wait_for_requests("cpu", ["300m"] * 2)

    world.answer_resizes("web", "refuse")
    world.edit("AttunePolicy", "web", cpu=pinned("400m"), updateStrategy=RECREATE)
    world.wait_for_hold("EvictionUseless")
    assert len(evictions(world)) == 1
    assert "Quota" in [pod["metadata"].get("annotations", {}).get("attune.io/initial-sizing-held")
                       for pod in world.pods()]


def test_a_resize_that_a_rule_forbids_costs_no_pod(world):
    """Its replacement would not be admitted."""
    world.deployment(replicas=2, requests=SMALL, containers=("app", "other"))
    world.kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "later"},
                       "spec": {"limits": [{"type": "Container", "min": {"cpu": "250m"}}]}}, world.namespace)
    world.policy(cpu=pinned("300m"), excludedContainers=["other"], updateStrategy=RECREATE)

    world.wait_for(lambda: any(world.record(pod).get("forbidden") for pod in world.pods()), "a refusal")
    world.wait_for_hold("RetryWait")
    world.wait_for_passes()
    assert not evictions(world)


@pytest.mark.parametrize("wanted, evicted", [("100m", False), ("300m", True)])
def test_only_an_increase_that_timed_out_is_worth_an_eviction(world, wanted, evicted):
    world.deployment(replicas=2, requests=SMALL)
    change = {"from": {"requests": SMALL}, "to": {"requests": SMALL | {"cpu": wanted}}}
    record = json.dumps({"result": "timed_out", "containers": {"app": change}})
    for pod in world.pods():
        world.kube.patch("Pod", pod["metadata"]["name"], world.namespace,
                         {"metadata": {"annotations": {"attune.io/resize": record}}})
    world.policy(cpu=pinned(wanted), memory=pinned("256Mi"), updateStrategy=RECREATE)

    world.wait_for_history("Evicted" if evicted else "Success")
    assert bool(evictions(world)) == evicted


def test_an_eviction_alone_gives_the_template_its_size(proxy, world):
    stuck_deployment(world, replicas=3)
    uids = {pod["metadata"]["name"]: pod["metadata"]["uid"] for pod in world.pods()}
    grow(world, templatePersistence={"enabled": True}, **RECREATE)
    world.wait_for_requests("cpu", ["300m"] * 3)

    world.wait_for_history("TemplatePatched")
    eviction, = proxy.requests(path="/eviction$")
    body = eviction.json()
    assert body["deleteOptions"]["preconditions"] == {"uid": uids[body["metadata"]["name"]]}
    writes = [each for each in proxy.requests() if each is eviction or b"evicted" in each.body]
    assert writes[0].path.endswith("/attunepolicies/web"), "the intent comes first"
    assert not world.events(reason="EvictionBlocked")


def test_live_pods_decide_and_not_the_cache(proxy, world):
    for name in ("healed", "shrunk", "stuck"):
        world.workload("StatefulSet", name, 2, SMALL)
    for name in ("healed", "shrunk"):
        world.answer_resizes(f"{name}-0", "refuse")
        grow(world, name, "StatefulSet")
    for name in ("healed", "shrunk"):
        world.wait_for_hold("Infeasible", name)
        world.wait_for_history("Success", name)

    def set_record(pod, record):
        annotations = {"attune.io/resize": record and json.dumps(record)}
        world.kube.patch("Pod", pod, world.namespace, {"metadata": {"annotations": annotations}})

    with stale_pod_cache(proxy, world):
        world.answer_resizes("healed-0", "enact")
        set_record("healed-0", None)
        set_record("stuck-0", {"refused": {"cpu": "any"}})
        world.edit("StatefulSet", "shrunk", replicas=1)
        world.wait_for(lambda: len(world.pods("shrunk")) == 1, "one replica")
        for name in ("healed", "shrunk"):
            world.edit("AttunePolicy", name, updateStrategy=RECREATE)
        grow(world, "stuck", "StatefulSet", **RECREATE)

        world.wait_for_requests("cpu", ["300m", "300m"], "healed")
        wait_for_failure(world, "eviction_last_replica", "shrunk")
        world.wait_for_history("Evicted", "stuck")
    assert evictions(world) == ["stuck-0"]

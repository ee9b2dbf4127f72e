"""Template persistence, and the restore that follows a revert."""

import pytest

from world import pinned

AFTER_RESIZE = {"enabled": True}
ON_RECOMMENDATION = {"enabled": True, "when": "OnRecommendation"}
MEMORY = pinned("256Mi")
TEMPLATE_WRITE = {"method": "PATCH", "path": "/statefulsets/web$"}


def template(world, name="web", kind="Deployment", key="containers"):
    return world.kube.get(kind, name, world.namespace)["spec"]["template"]["spec"][key][0]["resources"]


def wait_for_template(world, want, name="web", **where):
    def reached():
        assert template(world, name, **where) == want
        return True

    world.wait_for(reached, f"the template of {name}")


def cpu(request, limit=None):
    return {"requests": {"cpu": request, "memory": "256Mi"}} | ({"limits": {"cpu": limit}} if limit else {})


def written(world, resource="deployments", subresource=None):
    return sorted(each["objectRef"]["name"] for each in world.writes(resource, subresource)
                  if each["responseStatus"]["code"] == 200)


def persist(world, name="web", trigger=AFTER_RESIZE, strategy=(), **spec):
    world.policy(name, updateStrategy={"templatePersistence": trigger, **dict(strategy)},
                 **{"memory": MEMORY, **spec})


def test_recommendations_reach_templates_once_and_only_where_asked(world):
    gibibyte = {"cpu": "500m", "memory": "1Gi"}
    floored = {"cpu": pinned("500m"), "memory": pinned("512Mi", controlledValues="RequestsAndLimits")}
    world.deployment("capped", requests={"cpu": "100m", "memory": "256Mi"}, limits={"cpu": "200m"})
    world.deployment("right", limits={"cpu": "1"})
    world.deployment("floored", requests=gibibyte, limits=gibibyte, usage={"cpu": "100m", "memory": "500Mi"})
    world.deployment("gitops")
    world.deployment("watched")
    world.deployment("web", sidecars=["proxy"])
    persist(world, "capped", ON_RECOMMENDATION, type="Recommend", cpu=pinned("500m"))
    persist(world, "right", ON_RECOMMENDATION, type="Recommend", cpu=pinned("500m"))
    persist(world, "floored", ON_RECOMMENDATION, type="Recommend", **floored)
    persist(world, "watched", ON_RECOMMENDATION, type="Observe", cpu=pinned("300m"))
    persist(world, "web", ON_RECOMMENDATION, type="Recommend", cpu=pinned("1000m"))
    world.policy("gitops", cpu=pinned("300m"))

    wait_for_template(world, cpu("200m", "200m"), "capped")
    guaranteed = {"cpu": "500m", "memory": "550Mi"}
    wait_for_template(world, {"requests": guaranteed, "limits": guaranteed}, "floored")
    wait_for_template(world, cpu("1"))
    wait_for_template(world, cpu("1"), key="initContainers")
    world.wait_for_requests("cpu", ["1"])
    world.wait_for_requests("cpu", ["300m"], "gitops")
    world.wait_for_passes()

    assert set(written(world)) == {"capped", "floored", "web"}
    assert written(world).count("capped") == written(world).count("floored") == 1
    assert "resizeHistory" not in world.status("right")
    row, = world.wait_for_history("TemplatePatched", "capped")
    assert row.items() >= {"container": "*", "resource": "template", "from": "workload-template",
                           "to": "recommended", "method": "TemplatePersistence",
                           "reason": "OnRecommendation"}.items()
    world.wait_for_event("TemplatePatched", "capped")


def test_the_template_gets_what_the_pods_were_given(world, aggregator):
    world.deployment("by-hand", requests={"cpu": "200m", "memory": "256Mi"})
    world.kube.create({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"},
                       "spec": {"limits": [{"type": "Container", "default": {"cpu": "200m"}}]}},
                      world.namespace)
    world.deployment(replicas=2, requests={"cpu": "100m", "memory": "256Mi"})
    world.resize(world.pods("by-hand")[0]["metadata"]["name"], requests={"memory": "1Gi"})
    world.wait_for_requests("memory", ["1Gi"], "by-hand")
    world.kube.patch("Deployment", "by-hand", world.namespace, {"spec": {"paused": True}})
    persist(world, cpu=pinned("500m"))
    persist(world, "by-hand", ON_RECOMMENDATION, type="Recommend", cpu=pinned("500m"),
            memory={"allowDecrease": False})

    wait_for_template(world, cpu("200m"))
    world.wait_for(lambda: template(world, "by-hand")["requests"]["memory"] == "1Gi", "the held size")
    world.wait_for(lambda: [world.record(pod) for pod in world.pods()] == [{}, {}], "the rollout")
    world.wait_for_passes()
    assert world.requests("cpu") == ["200m", "200m"]
    assert written(world) == ["by-hand", "web"]
    assert aggregator.metric("attune_template_patch_total", workload="web", result="success") == 1


def test_a_freeze_keeps_templates_as_they_are(world):
    world.deployment()
    world.deployment("resized")
    world.policy("resized", cpu=pinned("300m"), memory=MEMORY)
    world.wait_for_history("Success", "resized")
    world.annotate_namespace("attune.io/freeze", "true")
    world.wait_for_condition("ResizeBlocked", "True", "NamespaceFrozen", "resized")
    world.edit("AttunePolicy", "resized", updateStrategy={"templatePersistence": AFTER_RESIZE})
    persist(world, trigger=ON_RECOMMENDATION, type="Recommend", cpu=pinned("300m"))
    assert "template" in world.wait_for_hold("NamespaceFrozen")["message"]
    world.wait_for_passes(2)
    assert not world.writes("deployments")

    world.annotate_namespace("attune.io/freeze", None)
    wait_for_template(world, cpu("300m"))
    wait_for_template(world, cpu("300m"), "resized")


def stateful_set_that_keeps_its_pods(world, **options):
    world.workload("StatefulSet", **options)
    world.edit("StatefulSet", "web", updateStrategy={"type": "OnDelete", "rollingUpdate": None})


def end_observation_unready(world, pod="web-0"):
    world.fault(pod, "not_ready")
    world.wait_for(lambda: not world.kube.get("Pod", pod, world.namespace)["status"]["containerStatuses"][0][
        "ready"], "the pod to be unready")
    world.edit("AttunePolicy", "web", updateStrategy={"safetyObservationPeriod": "1s"})


def is_tracked(world):
    return "attune.io/tracked" in world.pods()[0]["metadata"]["labels"]


@pytest.fixture
def persisted(proxy, world):
    """A pod resized from 500m to 300m and under observation, with a long cooldown. Its template followed."""
    stateful_set_that_keeps_its_pods(world)
    persist(world, kind="StatefulSet", cpu=pinned("300m"), strategy={"cooldown": "1h"})
    wait_for_template(world, cpu("300m"), kind="StatefulSet")


def test_a_restore_is_retried_through_a_freeze_and_keeps_other_resources(persisted, proxy, world, aggregator):
    others = {"nvidia.com/gpu": "1", "hugepages-2Mi": "64Mi", "ephemeral-storage": "1Gi"}
    container = {"name": "app", "resources": {"limits": others}}
    world.kube.patch("StatefulSet", "web", world.namespace,
                     {"spec": {"template": {"spec": {"containers": [container]}}}}, type="strategic")
    world.annotate_namespace("attune.io/freeze", "true")

    with proxy.answer(500, **TEMPLATE_WRITE) as failure:
        end_observation_unready(world)
        world.wait_for_requests("cpu", ["500m"])
        world.fault("web-0", "not_ready", False)
        world.wait_for_condition("SafetyObservation", "True", "RestorePending")
        world.wait_for(lambda: failure.hits >= 3, "three attempts")
        world.wait_for_event("TemplatePatchFailed")
        assert is_tracked(world)

    wait_for_template(world, cpu("500m") | {"limits": others}, kind="StatefulSet")
    world.wait_for(lambda: not is_tracked(world), "the observation to end")
    assert aggregator.metric("attune_reverts_total") == 1
    assert [row["reason"] for row in world.wait_for_history("Reverted")] == ["notready"]


@pytest.mark.parametrize("delivered", [False, True], ids=["before", "after"])
def test_a_kill_at_the_restores_write_loses_nothing(persisted, proxy, world, aggregator, delivered):
    with proxy.drop(delivered=delivered, **TEMPLATE_WRITE) as lost, \
            proxy.answer(500, method="PATCH", path="/pods/web-0$",
                         when=lambda _: lost.hits > 0):
        end_observation_unready(world)
        world.wait_for(lambda: lost.hits, "the restore")
        aggregator.kill()
        wait_for_template(world, cpu("500m" if delivered else "300m"), kind="StatefulSet")
    assert is_tracked(world)

    aggregator.start()
    world.wait_for(lambda: not is_tracked(world), "the observation to end")
    world.wait_for_passes(2)
    assert template(world, kind="StatefulSet") == cpu("500m")
    assert written(world, "statefulsets") == ["web", "web"]
    assert written(world, "pods", "resize") == ["web-0", "web-0"]


def test_an_oom_kill_under_a_freeze_takes_back_pod_and_template(proxy, world):
    size = {"cpu": "500m", "memory": "512Mi"}
    stateful_set_that_keeps_its_pods(world, replicas=2, requests=size, limits={"memory": "512Mi"})
    persist(world, kind="StatefulSet", cpu=pinned("500m"), strategy={"cooldown": "1h"},
            memory=pinned("384Mi", controlledValues="RequestsAndLimits"))
    world.wait_for_history("TemplatePatched")
    world.wait_for_requests("memory", ["384Mi", "384Mi"])
    assert template(world, kind="StatefulSet")["limits"] == {"memory": "384Mi"}

    world.annotate_namespace("attune.io/freeze", "true")
    with proxy.answer(500, **TEMPLATE_WRITE):
        world.use("web-0", {"cpu": "100m", "memory": "450Mi"})
        world.wait_for_condition("SafetyObservation", "True", "RestorePending")
    wait_for_template(world, {"requests": size, "limits": {"memory": "512Mi"}}, kind="StatefulSet")
    world.wait_for_condition("SafetyObservation", "True", "Observing")
    assert world.requests("memory") == ["512Mi", "384Mi"]
    assert {row["reason"] for row in world.wait_for_history("Reverted")} == {"oomkill"}


def test_a_template_that_something_puts_back_is_not_fought_over(world):
    world.deployment()
    persist(world, "web", ON_RECOMMENDATION, type="Recommend", cpu=pinned("300m"))
    wait_for_template(world, cpu("300m"))

    pod = {"containers": [{"name": "app", "resources": cpu("500m")}]}
    world.kube.patch("Deployment", "web", world.namespace, {"spec": {"template": {"spec": pod}}},
                     type="strategic")
    world.wait_for_hold("TemplateOverwritten")
    assert template(world) == cpu("500m")


@pytest.mark.kubernetes("1.33")
def test_a_revert_that_cannot_lower_the_limit_still_restores_the_template(proxy, world, aggregator):
    before, after = (dict.fromkeys(("requests", "limits"), {"cpu": "500m", "memory": memory})
                     for memory in ("256Mi", "512Mi"))
    stateful_set_that_keeps_its_pods(world, **before)
    persist(world, kind="StatefulSet", cpu=pinned("500m"), strategy={"cooldown": "1h"},
            memory=pinned("512Mi", controlledValues="RequestsAndLimits"))
    wait_for_template(world, after, kind="StatefulSet")

    with proxy.answer(500, **TEMPLATE_WRITE):
        end_observation_unready(world)
        world.wait_for_event("TemplatePatchFailed")
        world.fault("web-0", "not_ready", False)
        world.wait_for(lambda: world.pods()[0]["status"]["containerStatuses"][0]["ready"], "readiness")
        world.wait_for_condition("SafetyObservation", "True", "RestorePending")

    wait_for_template(world, before, kind="StatefulSet")
    world.wait_for(lambda: not is_tracked(world), "the observation to end")
    assert world.sizes() == [after]
    assert [row["reason"] for row in world.wait_for_history("Reverted")] == ["notready"]
    assert aggregator.metric("attune_reverts_total") == 1

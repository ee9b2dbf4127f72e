"""A deleted policy, and an uninstall, leave pods their sizes and nothing else."""

from aggregator_process import NAMESPACE
from lab.release import chart_objects
from lab.support import run
from world import pinned

FINALIZER = "attune.io/cleanup"
OBSERVED = {"cpu": pinned("300m"), "updateStrategy": {"safetyObservationPeriod": "1h"}}


def marks(world, name):
    return {key for pod in world.pods(name) for part in ("labels", "annotations")
            for key in pod["metadata"].get(part, {}) if key.startswith("attune.io/")}


def finalizers(world, name):
    return world.kube.get("AttunePolicy", name, world.namespace)["metadata"].get("finalizers", [])


def mark_pods(world, *names):
    """Each workload gets a policy, and pods that are under observation at 300m."""
    for name in names:
        world.deployment(name, replicas=2)
        world.policy(name, **OBSERVED)
    for name in names:
        world.wait_for_requests("cpu", ["300m"] * 2, name)
        world.wait_for(lambda: finalizers(world, name) == [FINALIZER], "the finalizer")
        assert "attune.io/tracked" in marks(world, name)


def boost(world, name):
    """Returns once the workload's pods are boosted, which takes them off 300m."""
    world.edit("AttunePolicy", name, cpu={"maxAllowed": None,
                                          "startupBoost": {"multiplier": "2", "duration": "1h"}})
    world.wait_for_requests("cpu", ["600m"] * 2, name)
    assert "attune.io/startup-boost-at" in marks(world, name)


def test_a_deleted_policy_cleans_its_own_pods_in_any_state(world):
    kube = world.kube
    mark_pods(world, "boosted", "paused", "invalid", "kept")
    boost(world, "boosted")
    world.edit("AttunePolicy", "paused", paused=True)
    world.edit("AttunePolicy", "invalid", updateStrategy={"type": "Canary"})
    world.wait_for_condition("Ready", "False", "Paused", "paused")
    world.wait_for_condition("Ready", "False", "InvalidConfig", "invalid")
    kube.patch("AttunePolicy", "paused", world.namespace,
               {"metadata": {"finalizers": ["example.com/other", FINALIZER]}})

    for name in "boosted", "paused", "invalid":
        kube.delete("AttunePolicy", name, world.namespace)
    world.wait_for(lambda: len(kube.list("AttunePolicy", world.namespace)) == 2
                   and finalizers(world, "paused") == ["example.com/other"], "our finalizers to go")
    for name, size in ("boosted", "600m"), ("paused", "300m"), ("invalid", "300m"):
        assert (marks(world, name), world.requests("cpu", name)) == (set(), [size] * 2)
    assert "attune.io/tracked" in marks(world, "kept")


def test_uninstalling_releases_everything_under_a_running_aggregator(
        world, aggregator, control_plane, build_dir, request):
    [hook] = [obj for obj in chart_objects(control_plane)
              if obj["metadata"].get("annotations", {}).get("helm.sh/hook") == "pre-delete"]
    job = world.kube.create(hook, dryRun="All", fieldValidation="Strict")
    [container] = job["spec"]["template"]["spec"]["containers"]
    request.addfinalizer(lambda: world.kube.delete("Lease", "attune-uninstall", NAMESPACE))
    mark_pods(world, "web", "boosted")
    boost(world, "boosted")

    run(build_dir / "attune-aggregator", *container["args"], f"--kubeconfig={aggregator.kubeconfig}")
    world.edit("AttunePolicy", "web", cpu=pinned("200m"))
    world.wait_for_passes()
    for name, size in ("web", "300m"), ("boosted", "600m"):
        assert (finalizers(world, name), marks(world, name)) == ([], set())
        assert world.requests("cpu", name) == [size] * 2
    [owner] = world.kube.get("Lease", "attune-uninstall", NAMESPACE)["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["name"]) == ("Secret", "attune-tls")

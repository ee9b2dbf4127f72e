"""attune-sim as a kubelet, against a real API server, scheduler and controllers."""

import pytest

import resize_cases
from lab.kube import has_condition
from simulator_process import PREFIX


def app(pod):
    return pod["status"]["containerStatuses"][0]


def backs_off(pod):
    return app(pod)["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff"


def resize_conditions(pod):
    return [(each["type"], each.get("reason")) for each in pod["status"]["conditions"]
            if each["type"].startswith("PodResize")]


@pytest.mark.parametrize("modern", [True, pytest.param(False, marks=pytest.mark.kubernetes("1.33"))],
                         ids=["1.34", "1.33"])
def test_simulator_answers_resizes_as_the_table_says(kube, namespace, sim, pods, modern):
    sim.add_node(cpu="2")
    for pod in resize_cases.pods(**sim.placement):
        pods.ready(kube.create(pod, namespace)["metadata"]["name"])
    # This one's end shows that usage has been sampled since the others started.
    pods.create("clock", {"run-time": "500ms"}, restartPolicy="Never")
    pods.wait("clock", lambda pod: pod["status"]["phase"] == "Succeeded", "end")

    resize_cases.run_cases(kube, namespace, sim.wait_for, modern)


def test_nodes_are_registered_tainted_kept_alive_and_removed(kube, sim):
    sim.restart("--nodes=2", "--cpu=4", "--memory=1Gi", "--label=zone=a", "--remove-nodes")
    for name in (f"{sim.name}-sim-0", f"{sim.name}-sim-1"):
        lease = sim.wait_for(lambda: kube.find("Lease", name, "kube-node-lease"), "a Lease")
        node = kube.get("Node", name)
        assert lease["metadata"]["ownerReferences"][0]["uid"] == node["metadata"]["uid"]
        assert has_condition(node, "Ready")
        assert node["status"]["allocatable"].items() >= {"cpu": "4", "memory": "1Gi", "pods": "110"}.items()
        assert node["metadata"]["labels"].items() >= {f"{PREFIX}simulated": "true", "zone": "a"}.items()
        taint = {"key": f"{PREFIX}simulated", "value": "true", "effect": "NoSchedule"}
        assert taint in node["spec"]["taints"]

    sim.annotate("Node", name, None, {"pressure": "memory, pid"})
    sim.wait_for(lambda: has_condition(kube.get("Node", name), "MemoryPressure"), "pressure")
    assert has_condition(kube.get("Node", name), "PIDPressure")
    assert has_condition(kube.get("Node", name), "DiskPressure", "False")
    sim.annotate("Node", name, None, {"pressure": None, "node-not-ready": "true"})
    sim.wait_for(lambda: has_condition(kube.get("Node", name), "Ready", "False"), "an unready node")
    assert has_condition(kube.get("Node", name), "MemoryPressure", "False")

    sim.wait_for(lambda: kube.get("Lease", name, "kube-node-lease")["spec"] != lease["spec"], "a renewal")
    sim.stop()
    assert sim.nodes() == []


@pytest.mark.parametrize("annotated", [False, True], ids=["plain", "annotated by mistake"])
def test_real_node_is_never_taken_over(kube, sim, annotated):
    name = f"{sim.name}-sim-1"
    annotations = {f"{PREFIX}node": sim.name} if annotated else {}
    kube.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "annotations": annotations},
                 "status": {"nodeInfo": {"containerRuntimeVersion": "containerd://2.1.0"}}})
    try:
        sim.restart("--nodes=2", "--remove-nodes")
        assert sim.wait_for_exit() == 1
        assert f"node {name} exists and is not this simulator's" in sim.log()
        assert sim.nodes() == []
        assert "allocatable" not in kube.get("Node", name)["status"]
    finally:
        kube.delete("Node", name)


def test_pods_start_finish_and_outlive_the_simulator(kube, namespace, sim, pods):
    sim.add_node()
    helpers = [{"name": "side", "image": "none", "restartPolicy": "Always"},
               {"name": "setup", "image": "none"}]
    pods.create("web", {"run-time.setup": "1h"}, initContainers=helpers)
    pods.create("broken", {"exit-code": "3", "run-time": "0s"}, restartPolicy="Never")
    template = {"containers": [{"name": "app", "image": "none"}], "initContainers": helpers,
                "restartPolicy": "Never", **sim.placement}
    kube.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"},
                 "spec": {"template": {"spec": template}}}, namespace)

    waiting = pods.wait("web", lambda pod: has_condition(pod, "Initialized", "False"), "initialize")
    assert waiting["phase"] == "Pending"
    assert [list(each["state"]) for each in waiting["initContainerStatuses"]] == [["running"], ["running"]]
    pods.direct("web", {"run-time.setup": None})
    before = pods.ready("web")
    failed = pods.wait("broken", lambda pod: pod["status"]["phase"] == "Failed", "fail")
    assert failed["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 3

    sim.restart()
    pods.direct("web", {"not-ready.side": "true"})
    after = pods.wait("web", lambda pod: has_condition(pod, "Ready", "False"), "be unready")
    assert after["containerStatuses"] == before["containerStatuses"]
    assert after["initContainerStatuses"][1] == before["initContainerStatuses"][1]
    sim.wait_for(lambda: has_condition(kube.get("Job", "job", namespace), "Complete"), "the Job")

    for name in ("web", "broken"):
        kube.delete("Pod", name, namespace, grace_seconds=3600)
        sim.wait_for(lambda: not kube.find("Pod", name, namespace), f"{name} to go")


def test_containers_die_back_off_and_recover(sim, pods):
    sim.add_node()
    pods.create("hungry", {"usage-memory": "50Mi"}, {"limits": {"memory": "64Mi"}})
    pods.create("shaky")
    assert pods.ready("hungry")["containerStatuses"][0]["restartCount"] == 0
    pods.ready("shaky")

    pods.direct("hungry", {"usage-memory": "65Mi"})
    pods.direct("shaky", {"crash-loop": "true", "resize": "sideways"})
    for name, end in (("hungry", ("OOMKilled", 137)), ("shaky", ("Error", 1))):
        status = pods.wait(name, backs_off, "back off")["containerStatuses"][0]
        last = status["lastState"]["terminated"]
        assert (last["reason"], last["exitCode"]) == end
        assert status["restartCount"] >= 1 and not status["ready"]
    assert f'shaky: ignoring {PREFIX}resize: "sideways" is not one of' in sim.log()

    pods.resize("hungry", {"requests": {"memory": "128Mi"}, "limits": {"memory": "128Mi"}})
    pods.direct("shaky", {"crash-loop": None})
    pods.wait("hungry", lambda pod: app(pod)["ready"]
              and app(pod)["resources"]["limits"] == {"memory": "128Mi"}, "run with more memory")
    pods.ready("shaky")


def test_resize_faults_hold_until_they_are_lifted(sim, pods):
    faults = {
        "deferred": ({"resize": "deferred"}, ("PodResizePending", "Deferred")),
        "infeasible": ({"resize": "infeasible"}, ("PodResizePending", "Infeasible")),
        "failing": ({"resize": "error"}, ("PodResizeInProgress", "Error")),
        "slow": ({"resize-delay": "1h"}, ("PodResizeInProgress", None)),
    }
    sim.add_node()
    for name, (directions, _) in faults.items():
        pods.create(name, directions, {"requests": {"cpu": "100m"}})
    for name, (directions, shown) in faults.items():
        pods.ready(name)
        pods.resize(name, {"requests": {"cpu": "200m"}})
        held = pods.wait(name, lambda pod: resize_conditions(pod) == [shown], "show its fault")
        assert held["containerStatuses"][0]["resources"] == {"requests": {"cpu": "100m"}}

        pods.direct(name, dict.fromkeys(directions))
        done = pods.wait(name, lambda pod: not resize_conditions(pod), "be resized")
        assert done["containerStatuses"][0]["resources"] == {"requests": {"cpu": "200m"}}

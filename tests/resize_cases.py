"""One table of resizes, which both the real kubelet and the simulator must answer alike.

The cases run in order on one pod, beside a neighbour, on a node with 2 CPUs.
"""

import copy
import re
from dataclasses import dataclass

from lab.kube import has_condition
from lab.node import busybox_pod

HELD_MIB = 32  # What the container "main" has in use.
NEIGHBOUR = "neighbour"  # A pod, and the name of its container.


def size(cpu=None, memory=None, cpu_limit=None, memory_limit=None):
    parts = {"requests": {"cpu": cpu, "memory": memory}, "limits": {"cpu": cpu_limit, "memory": memory_limit}}
    return {part: {name: text for name, text in amounts.items() if text} for part, amounts in parts.items()}


START = {
    "main": size("50m", "16Mi", "500m", "96Mi"),
    "fragile": size("10m", "8Mi", "500m", "32Mi"),  # A change of its memory restarts it.
    "side": size("10m", "8Mi", "500m", "32Mi"),
}


@dataclass
class Case:
    name: str
    changes: dict
    pending: tuple = ()  # The reason of PodResizePending, and a pattern for its message.
    in_progress: tuple = ()  # The same for PodResizeInProgress.
    restarts: tuple = ()
    lowers_memory_limit: bool = False  # Which the API server of 1.33 refuses.


CASES = [
    Case("more of both", {"main": size("100m", "24Mi", "755m", "128Mi")}),
    Case("less CPU, for a sidecar too", {"main": size("60m"), "side": size("20m", cpu_limit="300m")}),
    Case("a restart policy for the other resource", {"fragile": size("20m")}),
    Case("a restart policy for this resource", {"fragile": size(memory_limit="40Mi")}, restarts=("fragile",)),
    Case("more CPU than the node has", {"main": size("100", cpu_limit="100"), "side": size("30m")},
         pending=("Infeasible", r"Node didn't have enough capacity: cpu, requested: 100050, capacity: 2000")),
    Case("more of both than the node has", {"main": size(memory="1Ti", memory_limit="1Ti")},
         pending=("Infeasible",
                  r"Node didn't have enough capacity: memory, requested: 1099528404992, capacity: \d+"),
         lowers_memory_limit=True),
    Case("back within the node", {"main": size("60m", "24Mi", "755m", "128Mi")}),
    Case("more than the neighbour leaves", {"main": size("1100m", cpu_limit="1100m")},
         pending=("Deferred", r"Node didn't have enough resource: cpu, requested: 1150, used: 1\d\d\d, "
                              r"capacity: 2000")),
    Case("the neighbour makes room", {NEIGHBOUR: size("10m")}),
    Case("a lower memory limit over usage", {"main": size(memory_limit="80Mi")}, lowers_memory_limit=True),
    Case("a lower memory limit under usage", {"main": size("200m", "20Mi", "600m", "24Mi")},
         in_progress=("Error", r'cannot decrease memory limits: attempting to set container "main" memory '
                               r"limit \(25165824\) below current usage \(\d+\)"),
         lowers_memory_limit=True),
    Case("that limit is taken back", {"main": size("200m", "20Mi", "600m", "128Mi")}),
]


def pods(**spec):
    """The subject and its neighbour. `spec` places them."""
    def container(name, script="", **more):
        made = busybox_pod(name, f"trap exit TERM; {script} sleep inf & wait")["spec"]["containers"][0]
        return made | {"name": name, "resources": START.get(name, size("1")), **more}

    main = container("main", f"dd if=/dev/zero of=/dev/shm/held bs=1M count={HELD_MIB};")
    restart = {"resourceName": "memory", "restartPolicy": "RestartContainer"}
    subject = busybox_pod("subject", "", containers=[main, container("fragile", resizePolicy=[restart])],
                          initContainers=[container("side", restartPolicy="Always")], **spec)
    subject["metadata"]["annotations"] = {"sim.attune.io/usage-memory.main": f"{HELD_MIB}Mi"}
    return subject, busybox_pod(NEIGHBOUR, "", containers=[container(NEIGHBOUR)], **spec)


def resize(kube, namespace, changes):
    spec = {}
    for name, resources in changes.items():
        entry = {"name": name, "resources": resources}
        spec.setdefault("initContainers" if name == "side" else "containers", []).append(entry)
    kube.patch("Pod", NEIGHBOUR if NEIGHBOUR in changes else "subject", namespace, {"spec": spec},
               subresource="resize", type="strategic")


def check_condition(pod, type, wanted):
    found = [each for each in pod["status"]["conditions"] if each["type"] == type]
    assert [each.get("reason") for each in found] == list(wanted[:1]), found
    for each in found:
        assert re.fullmatch(wanted[1], each["message"]), each
        assert each.get("observedGeneration") == pod["status"].get("observedGeneration"), each


def run_cases(kube, namespace, wait, modern=True):
    """`wait` is like lab.support.wait_for. `modern` is false for Kubernetes 1.33."""
    allocated = actual = START
    restarts = dict.fromkeys(START, 0)

    def answered():
        pod = kube.get("Pod", "subject", namespace)
        statuses = pod["status"]["containerStatuses"] + pod["status"]["initContainerStatuses"]
        assert pod["status"].get("observedGeneration") == (pod["metadata"]["generation"] if modern else None)
        check_condition(pod, "PodResizePending", case.pending)
        check_condition(pod, "PodResizeInProgress", case.in_progress)
        for status in statuses:
            name = status["name"]
            assert status.get("allocatedResources") == allocated[name]["requests"], status
            assert status.get("resources") == actual[name], status
            assert status["restartCount"] == restarts[name], status
        return has_condition(pod, "Ready")

    desired = copy.deepcopy(START)
    for case in (each for each in CASES if modern or not each.lowers_memory_limit):
        for name in case.changes.keys() & desired.keys():
            for part, amounts in case.changes[name].items():
                desired[name][part] |= amounts
        if not case.pending:
            allocated = copy.deepcopy(desired)
            actual = actual if case.in_progress else allocated
        for name in case.restarts:
            restarts[name] += 1
        resize(kube, namespace, case.changes)
        wait(answered, f"the answer to: {case.name}")

"""STAND-INS for nodes: Node objects, and a thread that plays their kubelets and agents.

They exist to give usage that a test can choose, and kubelets that stall or refuse. No container runs. The
API server, the scheduler, the tokens, TLS and the reports' encoding are real; tests/node has the rest.
Tests reach all this through world.World.
"""

import copy
import os
import re
import secrets
import threading
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from decimal import Decimal

import requests

from lab.kube import ApiError

POOL_LABEL = "test.attune.io/pool"
WORKLOAD_LABEL = "app"
CAPACITY = {"cpu": "8", "memory": "32Gi", "pods": "110"}
TICK_SECONDS = 0.2
TICKS_PER_REPORT = 2
SUFFIXES = {"": 1, "m": Decimal("0.001"), "k": 10**3, "M": 10**6, "G": 10**9,
            "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}

# What a kubelet can do with a resize, and the pod condition that then shows.
ANSWERS = {
    "enact": None,
    "pretend": None,  # Says that it is done, and leaves the cgroup as it was.
    "withhold": None,  # Does not react at all.
    "defer": {"type": "PodResizePending", "reason": "Deferred",
              "message": "Node didn't have enough resource: cpu"},
    "refuse": {"type": "PodResizePending", "reason": "Infeasible",
               "message": "Node didn't have enough capacity: cpu"},
    "fail": {"type": "PodResizeInProgress", "reason": "Error", "message": "the runtime did not answer"},
}


def amount(resource, quantity):
    """Millicores for "cpu", bytes for "memory"."""
    number, suffix = re.fullmatch(r"([0-9.]+)(\w*)", str(quantity)).groups()
    return int(Decimal(number) * SUFFIXES[suffix] * (1000 if resource == "cpu" else 1))


def timestamp():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(name, status="True", **more):
    return {"type": name, "status": status, "lastTransitionTime": timestamp(), **more}


def workload_of(pod):
    return pod["metadata"].get("labels", {}).get(WORKLOAD_LABEL)


def running_containers(pod):
    """(the status list's key, the container) for regular containers and native sidecars."""
    sidecars = [each for each in pod["spec"].get("initContainers", []) if each.get("restartPolicy")]
    return ([("containerStatuses", each) for each in pod["spec"]["containers"]]
            + [("initContainerStatuses", each) for each in sidecars])


@dataclass
class Cgroup:
    id: str
    pod: dict
    container: str
    limits: dict
    born: float


class StandInNodes:
    """`usage` and `answers` are keyed by a pod's name or else its workload's; `usage` then by container."""

    def __init__(self, kube, namespace, aggregator, wire):
        self.usage = {}
        self.answers = {}
        self._kube = kube
        self._namespace = namespace
        self._aggregator = aggregator
        self._wire = wire
        self._agents = {}
        self._cgroups = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._failure = None
        self._thread = threading.Thread(target=self._run, name="stand-in nodes")
        self._thread.start()

    @property
    def names(self):
        return list(self._agents)

    def add(self, capacity=None):
        name = f"{self._namespace}-{len(self._agents)}"
        room = CAPACITY | (capacity or {})
        node = self._kube.create({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {POOL_LABEL: self._namespace}},
            "spec": {"taints": [{"key": POOL_LABEL, "effect": "NoSchedule"}]},
            "status": {"capacity": room, "allocatable": room,
                       "conditions": [condition("Ready", lastHeartbeatTime=timestamp())],
                       "nodeInfo": {"kubeletVersion": self._kube.request("GET", "/version")["gitVersion"]}},
        })
        bound = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
        grant = self._kube.request(
            "POST", self._kube.path("ServiceAccount", "attune-agent", "attune-system", "token"),
            {"spec": {"audiences": ["attune.io"], "boundObjectRef": bound}})
        with self._lock:
            self._agents[name] = Agent(name, grant["status"]["token"], self._aggregator, self._wire)
        return name

    def backfill(self, workload, usage, seconds, age):
        """Reports `seconds` of usage, at most an hour, that ended `age` seconds ago."""
        with self._lock:
            for node, agent in self._agents.items():
                loads = [(each, self._usage_of(each) if usage is None else usage, seconds)
                         for each in self._cgroups_on(node) if workload_of(each.pod) == workload]
                assert agent.report(loads, seconds, age), "the aggregator did not take the report"

    def check(self):
        if self._failure:
            raise RuntimeError("the stand-in nodes have failed") from self._failure

    def close(self):
        self._stopping.set()
        self._thread.join()
        for name in self._agents:
            self._kube.delete("Node", name)
        self.check()

    def _run(self):
        try:
            ticks = 0
            while not self._stopping.wait(TICK_SECONDS):
                ticks += 1
                with self._lock:
                    self._sync_pods()
                    if ticks % TICKS_PER_REPORT == 0:
                        self._report()
        except Exception as error:  # Raised again on the test's thread.
            self._failure = error

    def _setting(self, table, pod, fallback):
        return table.get(pod["metadata"]["name"], table.get(workload_of(pod), fallback))

    def _usage_of(self, cgroup):
        return self._setting(self.usage, cgroup.pod, {}).get(cgroup.container)

    def _cgroups_on(self, node):
        return [each for each in self._cgroups.values() if each.pod["spec"]["nodeName"] == node]

    def _report(self):
        for node, agent in self._agents.items():
            now = time.monotonic()
            window = now - agent.reported_at
            loads = [(each, self._usage_of(each), min(window, now - each.born))
                     for each in self._cgroups_on(node)]
            if agent.report(loads, window):
                agent.reported_at = now

    def _sync_pods(self):
        pods = [pod for pod in self._kube.list("Pod", self._namespace)
                if pod["spec"].get("nodeName") in self._agents]
        uids = {pod["metadata"]["uid"] for pod in pods}
        self._cgroups = {key: each for key, each in self._cgroups.items() if key[0] in uids}
        for pod in pods:
            try:
                self._sync_pod(pod)
            except ApiError as error:
                if error.status not in (404, 409):  # The next tick sees what happened instead.
                    raise

    def _sync_pod(self, pod):
        status = pod["status"]
        if status["phase"] == "Pending":
            answer = "enact"
        elif status.get("observedGeneration") == pod["metadata"]["generation"] and not pending(status):
            return
        else:
            answer = self._setting(self.answers, pod, "enact") if wants_resize(pod) else "enact"
        if answer == "withhold":
            return

        wanted = self._next_status(pod, answer)
        if wanted != status:
            path = self._kube.path("Pod", pod["metadata"]["name"], self._namespace, "status")
            self._kube.request("PUT", path, pod | {"status": wanted})

    def _next_status(self, pod, answer):
        status = copy.deepcopy(pod["status"])
        generation = status["observedGeneration"] = pod["metadata"]["generation"]
        if status["phase"] == "Pending":
            status |= {"phase": "Running", "startTime": timestamp()}
            status["conditions"] = [*status.get("conditions", []),
                                    *map(condition, ("Initialized", "ContainersReady", "Ready"))]

        shown = ANSWERS[answer] and ANSWERS[answer] | {"observedGeneration": generation}
        if shown and any(shown.items() <= each.items() for each in status["conditions"]):
            return status
        status["conditions"] = [each for each in status["conditions"] if each not in pending(status)]
        if shown:
            status["conditions"].append(condition(shown["type"]) | shown)
        else:
            for key, container in running_containers(pod):
                self._enact(pod, container, status.setdefault(key, []), in_cgroup=answer == "enact")
        return status

    def _enact(self, pod, container, statuses, in_cgroup):
        name, resources = container["name"], container["resources"]
        cgroup = self._cgroups.setdefault((pod["metadata"]["uid"], name),
                                          Cgroup(secrets.token_hex(32), pod, name, {}, time.monotonic()))
        if in_cgroup:
            cgroup.limits = resources.get("limits", {})
        if not any(each["name"] == name for each in statuses):
            statuses.append({"name": name, "image": container["image"], "imageID": "", "ready": True,
                             "started": True, "restartCount": 0, "containerID": f"containerd://{cgroup.id}",
                             "state": {"running": {"startedAt": timestamp()}}})
        status = next(each for each in statuses if each["name"] == name)
        status |= {"resources": resources, "allocatedResources": resources.get("requests", {})}


def pending(status):
    return [each for each in status.get("conditions", []) if each["type"].startswith("PodResize")]


def wants_resize(pod):
    return any(status["resources"] != container["resources"]
               for key, container in running_containers(pod)
               for status in pod["status"][key] if status["name"] == container["name"])


class Agent:
    """Posts reports of steady usage. They carry no histograms, pressure or events."""

    def __init__(self, node, token, aggregator, wire):
        self.reported_at = time.monotonic()
        self._node = node
        self._aggregator = aggregator
        self._wire = wire
        self._boot_id = os.urandom(16)
        self._sequence = 0
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {token}"
        self._session.headers["Content-Type"] = "application/x-protobuf"

    def report(self, loads, window, age=0):
        """`loads` holds (cgroup, usage or None, seconds covered). False if the aggregator is away or busy."""
        if not self._aggregator.ca_file.exists():
            return False
        self._sequence += 1
        report = self._wire.Report(node=self._node, boot_id=self._boot_id, sequence=self._sequence,
                                   window_usec=int(window * 1e6), age_usec=int(age * 1e6),
                                   containers=[summary(*load) for load in loads if load[1] is not None],
                                   agent={"version": "stand-in", "sampler": "files"})
        try:
            response = self._session.post(f"{self._aggregator.ingest_url}/v1/reports", timeout=60,
                                          data=report.SerializeToString(), verify=self._aggregator.ca_file)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            return False
        if not response.ok and response.status_code not in (429, 503):
            raise RuntimeError(f"a report was refused: {response.status_code} {response.text}")
        return response.ok


def summary(cgroup, usage, seconds):
    covered = int(seconds * 1e6)
    limits = {resource: amount(resource, cgroup.limits.get(resource, 0)) for resource in ("cpu", "memory")}
    fields = {"container_id": cgroup.id, "pod_uid": cgroup.pod["metadata"]["uid"],
              "limits": {"cpu_millicores": limits["cpu"], "memory_bytes": limits["memory"]}}
    if "cpu" in usage:
        millicores = amount("cpu", usage["cpu"])
        fields["cpu"] = {"covered_usec": covered, "usage_usec": covered * millicores // 1000,
                         "peak_millicores": millicores}
    if "memory" in usage:
        working_set = amount("memory", usage["memory"])
        fields["memory"] = {"covered_usec": covered, "working_set_peak_bytes": working_set,
                            "working_set_last_bytes": working_set,
                            "current_last_bytes": working_set + amount("memory", usage.get("cache", 0))}
    return fields

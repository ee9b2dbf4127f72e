"""A STAND-IN for a node's agent, for the one thing that the simulator cannot do: report the past."""

import os
import re
from decimal import Decimal

import requests

from aggregator_process import NAMESPACE

SUFFIXES = {"": 1, "n": Decimal("1e-9"), "m": Decimal("0.001"), "k": 10**3, "M": 10**6, "G": 10**9,
            "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def amount(resource, quantity):
    """Millicores for "cpu", bytes for "memory"."""
    number, suffix = re.fullmatch(r"([0-9.]+)(\w*)", str(quantity)).groups()
    return int(Decimal(number) * SUFFIXES[suffix] * (1000 if resource == "cpu" else 1))


class StandInAgent:
    """Posts reports of steady usage. They carry no histograms, pressure or events."""

    def __init__(self, kube, aggregator, wire):
        self._kube = kube
        self._aggregator = aggregator
        self._wire = wire
        self._boot_id = os.urandom(16)
        self._sequence = 0

    def report(self, pod, usage, seconds, age):
        """Reports `seconds`, at most an hour, that ended `age` seconds ago. `usage` is keyed by container."""
        node = pod["spec"]["nodeName"]
        statuses = pod["status"].get("containerStatuses", []) + pod["status"].get("initContainerStatuses", [])
        self._sequence += 1
        report = self._wire.Report(
            node=node, boot_id=self._boot_id, sequence=self._sequence, window_usec=int(seconds * 1e6),
            age_usec=int(age * 1e6), agent={"version": "stand-in", "sampler": "files"},
            containers=[summary(pod, each, usage[each["name"]], seconds) for each in statuses
                        if usage.get(each["name"]) and "running" in each["state"]])
        response = requests.post(f"{self._aggregator.ingest_url}/v1/reports", report.SerializeToString(),
                                 headers={"Authorization": f"Bearer {self._token(node)}"},
                                 verify=self._aggregator.ca_file, timeout=60)
        assert response.ok, f"the aggregator did not take the report: {response.text}"

    def _token(self, node):
        spec = {"audiences": ["attune.io"],
                "boundObjectRef": {"apiVersion": "v1", "kind": "Node", "name": node}}
        path = self._kube.path("ServiceAccount", "attune-agent", NAMESPACE, "token")
        return self._kube.request("POST", path, {"spec": spec})["status"]["token"]


def summary(pod, status, usage, seconds):
    covered = int(seconds * 1e6)
    limits = status.get("resources", {}).get("limits", {})
    fields = {"container_id": status["containerID"].partition("://")[2], "pod_uid": pod["metadata"]["uid"],
              "limits": {"cpu_millicores": amount("cpu", limits.get("cpu", 0)),
                         "memory_bytes": amount("memory", limits.get("memory", 0))}}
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

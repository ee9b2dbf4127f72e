"""The installed chart at work: real pods are measured from their cgroups and resized in place.

The node is slow, so the tests share one run of the demo and the pods beside it.
"""

import base64
import contextlib
import http.client
import io
import json
import secrets
import socket
import sqlite3
import ssl
import tarfile

import pytest

from lab import demo, wait_for
from lab.agent import report_class
from lab.demo import MIB, PATIENCE, amount
from lab.kube import has_condition
from lab.metrics import pod_samples
from lab.node import busybox_pod
from lab.provision import KUBELET
from lab.release import AGENT, AGGREGATOR


def wait(condition, what):
    __tracebackhide__ = True
    return wait_for(condition, what, PATIENCE, interval=1)


class Aggregator:
    """The chart's aggregator, seen from outside its pod."""

    def __init__(self, kube, node, release):
        self.kube, self.node, self.release = kube, node, release

    def pod(self):
        return self.release.pod(AGGREGATOR)

    def samples(self, name, /, **labels):
        """(labels, value) of each series that has these labels."""
        return pod_samples(self.pod(), name, **labels)

    def metric(self, name, /, **labels):
        return sum(value for _, value in self.samples(name, **labels))

    def post(self, report, token):
        """Sends a report as an agent does, and returns the HTTP status."""
        authority = self.kube.get("ConfigMap", "attune-ca", self.release.namespace)["data"]["ca.crt"]
        name = f"{AGGREGATOR}.{self.release.namespace}.svc"
        tls = ssl.create_default_context(cadata=authority)
        plain = socket.create_connection((self.pod()["status"]["podIP"], 8443), timeout=60)
        with contextlib.closing(http.client.HTTPConnection(name)) as connection:
            connection.sock = tls.wrap_socket(plain, server_hostname=name)
            connection.request("POST", "/v1/reports", report.SerializeToString(),
                               {"Authorization": f"Bearer {token}", "Content-Type": "application/x-protobuf"})
            return connection.getresponse().status

    def process_id(self):
        return int(self.node.read(f"{self.node.cgroup(self.pod())}/cgroup.procs"))

    def wait_for_checkpoint(self):
        """Returns once everything that it knows now is on disk."""
        now = float(self.node.run("date +%s.%N").stdout)
        wait(lambda: self.metric("attune_checkpoint_timestamp_seconds") > now, "a checkpoint")

    def query_checkpoint(self, folder, query, *parameters):
        """Rows from a copy of its database. A copy that a checkpoint has torn gives none."""
        files = f"cd /proc/{self.process_id()}/root/var/lib/attune && tar -cz history.db* | base64"
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(self.node.run(files).stdout))) as archive:
            archive.extractall(folder)
        with contextlib.closing(sqlite3.connect(folder / "history.db")) as database:
            with contextlib.suppress(sqlite3.DatabaseError):
                return database.execute(query, parameters).fetchall()
        return []


@pytest.fixture(scope="module")
def aggregator(kube, node, installed):
    return Aggregator(kube, node, installed)


@pytest.fixture(scope="module")
def stage(running_lab, installed, kube):
    def leftovers():
        return [pod for each in kube.list("Namespace") if each["status"]["phase"] == "Terminating"
                for pod in kube.list("Pod", each["metadata"]["name"])]

    # On a full node the kubelet would evict the demo's pods to make room for the static one.
    wait(lambda: not leftovers(), "earlier tests' pods to go")
    with demo.open_stage(running_lab) as opened:
        yield opened


@pytest.fixture(scope="module")
def static_pod(stage, node):
    """The name of an oversized static pod, which has the label that the demo's policy selects."""
    pod = busybox_pod("static", "sleep inf", {"requests": {"cpu": "200m", "memory": "128Mi"}})
    pod["metadata"] |= {"namespace": stage.namespace, "labels": {"example": demo.POLICY}}
    file = f"{KUBELET['staticPodPath']}/{stage.namespace}.json"
    node.run("mkdir", "-p", KUBELET["staticPodPath"])
    node.write(file, json.dumps(pod))
    yield f"static-{node.name}"
    node.run("rm", file)


@pytest.fixture(scope="module")
def outcomes(stage, static_pod):
    """The demo, played while the static pod starts beside it."""
    return demo.scenario(stage)


def advice(stage, workload):
    [container] = stage.recommendation(workload)["containers"]
    return container


def measured(container, resource):
    return demo.peaks(container)[resource]


def ready_pod(stage, name):
    return wait(lambda: has_condition(pod := stage.kube.find("Pod", name, stage.namespace), "Ready") and pod,
                f"pod {name} to be ready")


@pytest.mark.parametrize("workload, held_mib", [("oversized", 16), ("undersized", 40)])
def test_the_demos_advice_comes_from_measured_usage(outcomes, workload, held_mib):
    container = outcomes[workload].advice
    assert held_mib * MIB <= measured(container, "memory") < (held_mib + 8) * MIB
    assert measured(container, "cpu") > 0
    assert "Allowed" not in container["reason"]


@pytest.mark.parametrize("workload", demo.DIRECTIONS)
def test_a_resize_reaches_the_cgroup_with_no_restart(outcomes, workload):
    before, after = outcomes[workload].before, outcomes[workload].after
    direction = demo.DIRECTIONS[workload]
    wanted = after.pod["spec"]["containers"][0]["resources"]

    assert demo.record(after.pod)["result"] == "applied"
    assert after.container["containerID"] == before.container["containerID"]
    assert after.container["restartCount"] == 0
    assert (after.cpu_weight - before.cpu_weight) * direction > 0
    # The runtime may round a CPU quota up to 10 millicores.
    assert 0 <= after.limits["cpu"] - amount("cpu", wanted["limits"]["cpu"]) < 10
    assert after.limits["memory"] == amount("memory", wanted["limits"]["memory"])
    assert (after.limits["cpu"] - before.limits["cpu"]) * direction > 0
    assert measured(outcomes[workload].advice, "memory") <= after.limits["memory"]
    assert workload == "undersized" or after.limits["memory"] < 256 * MIB
    for resource in ("cpu", "memory"):
        assert (after.enacted("requests", resource) - before.enacted("requests", resource)) * direction > 0
        assert after.enacted("requests", resource) == amount(resource, wanted["requests"][resource])


def test_the_charts_agent_samples_with_ebpf_unless_told_otherwise(node, aggregator):
    nodes = wait(lambda: [each for each in aggregator.samples("attune_ingest_nodes") if each[1]], "a report")
    assert ({"sampler": node.kind.sampler}, 1) in nodes


def test_an_oom_kill_is_counted_for_the_container_that_was_killed(stage, node, aggregator):
    pod = busybox_pod("pair", "sleep inf", restartPolicy="Never")
    script = "until [ -e /tmp/go ]; do sleep 1; done; exec dd if=/dev/zero of=/dev/null bs=128M count=1"
    [hungry] = busybox_pod("", script, {"limits": {"memory": "32Mi"}})["spec"]["containers"]
    pod["spec"]["containers"].append(hungry | {"name": "hungry"})
    pod = node.start_pod(pod, stage.namespace)

    def kills():
        return aggregator.samples("attune_oom_kills_total", namespace=stage.namespace)

    assert kills() == []
    node.run(f"touch /proc/$(sort -n {node.cgroup(pod, 'hungry')}/cgroup.procs | head -1)/root/tmp/go")
    # containerd may miss the cause of a kill whose cgroup goes at once, and say "Error".
    wait(lambda: '"exitCode": 137' in json.dumps(stage.kube.get("Pod", "pair", stage.namespace)["status"]),
         "the kill")
    assert wait(kills, "its count") == [
        ({"namespace": stage.namespace, "workload": "pair", "container": "hungry"}, 1)]


@pytest.fixture
def other_node(kube, installed):
    """The name of a Node with no kubelet, and an agent's token that is bound to it."""
    name = f"other-{secrets.token_hex(4)}"
    kube.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
                 "spec": {"unschedulable": True}})
    yield name, kube.token(AGENT, installed.namespace, audience="attune.io", node=name)
    kube.delete("Node", name)


def inflated_report(node_name, reading):
    """Says that the container has held 3 GiB for ten seconds, and was OOM-killed."""
    window, size = 10_000_000, 3072 * MIB
    about = {"container_id": reading.container["containerID"].partition("://")[2],
             "pod_uid": reading.pod["metadata"]["uid"]}
    memory = {"covered_usec": window, "working_set_peak_bytes": size, "working_set_last_bytes": size,
              "current_last_bytes": size}
    return report_class()(node=node_name, boot_id=secrets.token_bytes(16), sequence=1, window_usec=window,
                          containers=[about | {"memory": memory}], events=[about | {"kind": "OOM_KILL"}],
                          agent={"version": "0.1.0", "sampler": "files"})


def test_one_node_cannot_report_for_the_pods_of_another(stage, node, outcomes, aggregator, other_node):
    name, token = other_node
    reading = outcomes["oversized"].after

    def foreign():
        return aggregator.metric("attune_ingest_containers_total", result="foreign")

    before = foreign()
    assert aggregator.post(inflated_report(node.name, reading), token) == 403
    assert aggregator.post(inflated_report(name, reading), token) == 204
    wait(lambda: foreign() == before + 2, "the summary and the event to be discarded")

    now = node.run("date -u +%FT%TZ").stdout.strip()
    wait(lambda: stage.recommendation("oversized")["lastDataTime"] > now, "advice from after the report")
    assert measured(advice(stage, "oversized"), "memory") < 64 * MIB
    assert aggregator.samples("attune_oom_kills_total", namespace=stage.namespace, workload="oversized") == []


def test_a_static_pod_is_measured_and_never_patched(stage, outcomes, static_pod, aggregator, control_plane,
                                                    tmp_path_factory):
    assert "kubernetes.io/config.mirror" in ready_pod(stage, static_pod)["metadata"]["annotations"]
    query = "SELECT container FROM history WHERE namespace = ? AND name = ? AND memory_newest_usec > 0"
    assert wait(lambda: aggregator.query_checkpoint(tmp_path_factory.mktemp("copy"), query, stage.namespace,
                                                    static_pod), "its usage in the history") == [("main",)]

    writes = [each["objectRef"] for each in control_plane.audit_events()
              if each["user"].get("username", "").endswith(f":{AGGREGATOR}")
              and each["verb"] in ("patch", "update")]
    written = {each["name"] for each in writes
               if (each["resource"], each.get("namespace")) == ("pods", stage.namespace)}
    assert written == {each.after.pod["metadata"]["name"] for each in outcomes.values()}


def test_history_survives_kill_9_of_the_aggregator(stage, kube, node, outcomes, aggregator):
    def edit_policy(overhead, **spec):
        """Returns advice from after the edit. An overhead makes memory Percentile's, which shows it."""
        kube.patch("AttunePolicy", demo.POLICY, stage.namespace,
                   {"spec": {"memory": {"overhead": str(overhead)}, **spec}})

        def fresh():
            assert stage.recommendation("undersized"), stage.status()
            container = advice(stage, "undersized")
            steps = container.get("explanation", {}).get("memory", {})
            return steps.get("overhead") == overhead and container

        return wait(fresh, "new advice")

    # With its pod gone, the workload's usage can come from nowhere but the disk.
    edit_policy(31, metricsSource={"historyWindow": "1h"})
    kube.patch("Deployment", "undersized", stage.namespace, {"spec": {"replicas": 0}}, "scale")
    wait(lambda: not stage.pods("undersized"), "the pod to go")
    aggregator.wait_for_checkpoint()
    before = edit_policy(32)

    restarts = aggregator.pod()["status"]["containerStatuses"][0]["restartCount"]
    node.run("kill", "-9", aggregator.process_id())

    def restarted():
        [container] = aggregator.pod()["status"]["containerStatuses"]
        return container["restartCount"] > restarts and container["ready"] and container

    back = wait(restarted, "the aggregator to come back")
    assert back["restartCount"] == restarts + 1
    if "terminated" in back["lastState"]:  # The kubelet may have collected the dead container.
        assert back["lastState"]["terminated"]["exitCode"] == 128 + 9
    after = edit_policy(33)
    assert after["dataPoints"] == pytest.approx(before["dataPoints"], abs=2)  # A last report may be late.
    old, new = (amount("memory", each["explanation"]["memory"]["rawPercentile"]) for each in (before, after))
    assert new == pytest.approx(old, rel=0.01)
    # The last hour's short peaks are not on the disk, but its steps at the limit of 150m are.
    assert measured(after, "cpu") >= amount("cpu", "100m")

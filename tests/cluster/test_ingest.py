"""Who may report, and what becomes of bad reports. Tokens and their reviews are the API server's own."""

import itertools
import os

import pytest
import requests

from aggregator_process import NAMESPACE
from lab.proxy import FaultProxy
from lab.support import wait_for

ACCOUNT = "attune-agent"
AUDIENCE = "attune.io"
MIB = 2**20


class Sender:
    """A Node object with an agent's pod on it, and the means to post anything in its name."""

    def __init__(self, name, kube, aggregator, wire):
        self.name = name
        self._aggregator = aggregator
        self._wire = wire
        self._boot_id = os.urandom(16)
        self._sequence = itertools.count(1)
        kube.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
        kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name},
                     "spec": {"nodeName": name, "serviceAccountName": ACCOUNT,
                              "containers": [{"name": "agent", "image": "stand-in"}]}}, NAMESPACE)
        self.token = kube.token(ACCOUNT, NAMESPACE, AUDIENCE, pod=name)

    def report(self, **fields):
        usual = {"node": self.name, "boot_id": self._boot_id, "sequence": next(self._sequence),
                 "window_usec": 1_000_000}
        return self._wire.Report(**usual | fields).SerializeToString()

    def post(self, body):
        with requests.Session() as session:
            session.trust_env = False
            return session.post(f"{self._aggregator.ingest_url}/v1/reports", data=body, timeout=60,
                                headers={"Authorization": self.token and f"Bearer {self.token}"},
                                verify=self._aggregator.ca_file)


class Announced:
    """A body of which only the length is sent, since the refusal would cut the rest off."""

    def __init__(self, length):
        self._length = length

    def __len__(self):
        return self._length

    def __iter__(self):
        return iter(())


@pytest.fixture
def senders(kube, namespace, aggregator, wire):
    names = [f"{namespace}-{suffix}" for suffix in "ab"]
    yield [Sender(name, kube, aggregator, wire) for name in names]
    for name in names:
        kube.delete("Pod", name, NAMESPACE, grace_seconds=0)
        kube.delete("Node", name)


def wait_for_results(aggregator, **expected):
    def reached():
        assert expected == {labels["result"]: value for name, labels, value in aggregator.metrics()
                            if name == "attune_ingest_reports_total" and value}
        return True

    wait_for(reached, f"the reports to be counted as {expected}", interval=0.05)


def assert_refused(response, status, cause):
    assert (response.status_code, cause in response.text) == (status, True), response.text


def test_only_an_agents_bound_token_for_our_audience_is_accepted(kube, namespace, aggregator, senders):
    sender, _ = senders
    good = sender.token
    kube.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": ACCOUNT}}, namespace)
    refusals = [
        (None, 401, "a bearer token is required"),
        ("not-a-token", 401, "not valid"),
        (kube.token(ACCOUNT, NAMESPACE, pod=sender.name), 401, "audience"),
        (kube.token("default", NAMESPACE, AUDIENCE), 403, f"{NAMESPACE}:default, not to"),
        (kube.token(ACCOUNT, namespace, AUDIENCE), 403, f"belongs to system:serviceaccount:{namespace}:"),
        (kube.token(ACCOUNT, NAMESPACE, AUDIENCE), 403, "bound neither to a node nor to a pod"),
    ]
    for sender.token, status, cause in refusals:
        assert_refused(sender.post(sender.report()), status, cause)

    sender.token = good
    assert sender.post(sender.report()).status_code == 204
    wait_for_results(aggregator, unauthenticated=3, forbidden=3, accepted=1)
    assert not any(token in aggregator.log() for token, _, _ in [*refusals[1:], (good, None, None)])


def test_a_failed_review_puts_off_only_nodes_not_yet_known(control_plane, aggregator, senders):
    known, new = senders
    with FaultProxy(control_plane) as proxy:
        aggregator.restart(kubeconfig=proxy.kubeconfig())
        assert known.post(known.report()).status_code == 204
        with proxy.answer(403, path="/tokenreviews$"):
            assert_refused(new.post(new.report()), 503, "cannot have the token reviewed")
            assert known.post(known.report()).status_code == 204
        assert new.post(new.report()).status_code == 204
        wait_for_results(aggregator, review_failed=1, accepted=3)


def test_a_node_cannot_report_in_anothers_name(aggregator, senders):
    liar, victim = senders
    report = victim.report()
    assert_refused(liar.post(report), 403, f"the token is for node {liar.name}")

    # The lie has not used up the sequence number either.
    assert victim.post(report).status_code == 204
    wait_for_results(aggregator, wrong_node=1, accepted=1)


def test_containers_of_another_nodes_pod_add_no_data(world, aggregator, sim, senders):
    world.deployment()
    sim.stop()
    aggregator.restart()  # Its counters start again, and the pod's own node is away.
    pod, = world.pods()
    container_id = pod["status"]["containerStatuses"][0]["containerID"].partition("://")[2]
    summary = {"container_id": container_id, "pod_uid": pod["metadata"]["uid"],
               "cpu": {"covered_usec": 1_000_000, "usage_usec": 4_000_000, "peak_millicores": 4000}}

    def counted(result):
        return aggregator.metric("attune_ingest_containers_total", result=result)

    # Until the aggregator's watch has shown it the pod, the container is merely unknown.
    liar, _ = senders
    world.wait_for(lambda: liar.post(liar.report(containers=[summary])).ok and counted("foreign"),
                   "the container to be counted as foreign")
    assert not counted("recorded")

    sim.start()
    world.wait_for(lambda: counted("recorded"), "the pod's own node to be believed")


def test_bad_reports_are_refused_while_another_node_keeps_reporting(aggregator, senders):
    bad, good = senders
    empty_container = b"\x32\x00"
    refusals = [
        (b"\xff" * 100, 400, "not a protobuf Report"),
        (bad.report()[:-1], 400, "not a protobuf Report"),
        (empty_container * (MIB // 2), 400, "over 8 MiB to decode"),
        (iter(()), 400, "Content-Length"),  # Chunked, but with no chunk that the refusal could cut off.
        (b"", 400, "node: missing"),
        (bad.report(window_usec=2**63), 400, "window_usec"),
        (bad.report(containers=[{"container_id": "a\nb"}]), 400, "containers[0].container_id"),
        (bad.report(containers=[{"container_id": "a"}] * 2049), 400, "containers: 2049"),
        (Announced(MIB + 1), 413, "1 MiB at most"),
    ]
    for body, status, cause in refusals:
        assert_refused(bad.post(body), status, cause)
        assert good.post(good.report()).status_code == 204

    assert bad.post(bad.report()).status_code == 204
    wait_for_results(aggregator, malformed=4, invalid=4, too_large=1, accepted=len(refusals) + 1)


def test_a_retry_counts_once_and_a_token_is_reviewed_once(aggregator, senders):
    sender, _ = senders
    first, second = sender.report(), sender.report()
    after_restart = sender.report(boot_id=os.urandom(16), sequence=1)
    for body in (second, first, second, after_restart, first):
        assert sender.post(body).status_code == 204

    wait_for_results(aggregator, accepted=3, duplicate=2)
    assert aggregator.metric("attune_ingest_token_reviews_total") == 1


def test_a_retry_counts_once_across_a_stop_and_a_kill(aggregator, senders):
    sender, _ = senders
    first, second = sender.report(), sender.report()
    assert sender.post(first).status_code == 204
    wait_for_results(aggregator, accepted=1)

    aggregator.restart("--checkpoint-interval=200ms")
    assert all(sender.post(body).status_code == 204 for body in (first, second))
    wait_for_results(aggregator, duplicate=1, accepted=1)
    saved = aggregator.metric("attune_checkpoints_total", result="success")
    wait_for(lambda: aggregator.metric("attune_checkpoints_total", result="success") >= saved + 2,
             "a checkpoint that began after the report")

    aggregator.kill()
    aggregator.start()
    assert all(sender.post(body).status_code == 204 for body in (second, sender.report()))
    wait_for_results(aggregator, duplicate=1, accepted=1)


def test_a_token_that_has_lapsed_is_refused_and_its_successor_taken(kube, aggregator, senders):
    sender, other = senders
    report = sender.report()
    kube.delete("Pod", sender.name, NAMESPACE, grace_seconds=0)  # No token expires in under ten minutes.
    assert_refused(sender.post(report), 401, "not valid")

    spec = kube.get("Pod", other.name, NAMESPACE)["spec"]
    kube.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": sender.name},
                 "spec": spec | {"nodeName": sender.name}}, NAMESPACE)
    sender.token = kube.token(ACCOUNT, NAMESPACE, AUDIENCE, pod=sender.name)
    assert sender.post(report).status_code == 204
    wait_for_results(aggregator, unauthenticated=1, accepted=1)


def test_a_nodes_drops_are_exported(aggregator, senders):
    sender, _ = senders
    assert sender.post(sender.report(agent={"sampler": "bpf", "dropped_reports": 7})).status_code == 204

    wait_for_results(aggregator, accepted=1)
    assert aggregator.metric("attune_agent_dropped_reports_total", node=sender.name) == 7

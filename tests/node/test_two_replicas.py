"""The chart with two aggregators. tests/cluster/test_replicas.py has the finer points of taking over."""

import pytest

from lab import rescue
from lab.metrics import pod_samples
from lab.release import AGGREGATOR, CHART, NAME, NAMESPACE
from lab.rescue import open_arena, wait

pytestmark = [pytest.mark.lengthy, pytest.mark.cgroup_driver("systemd")]


@pytest.fixture
def pair(installed, control_plane):
    control_plane.helm("upgrade", NAME, CHART, "--namespace", NAMESPACE, "--reuse-values",
                       "--force-conflicts", "--set=aggregator.replicas=2")
    try:
        installed.wait_until_ready()
        yield installed
    finally:
        installed.restore()


def metric(pod, name, **labels):
    return sum(value for _, value in pod_samples(pod, name, **labels))


def test_both_get_reports_and_the_follower_rescues_once_the_leader_hangs(pair, running_lab, node):
    def roles():
        pods = sorted(pair.pods(AGGREGATOR), key=lambda pod: metric(pod, "attune_leader"))
        return [metric(pod, "attune_leader") for pod in pods] == [0, 1] and pods

    follower, leader = wait(roles, "one leader")
    with open_arena(running_lab, "test") as arena:
        subject = arena.add("burst", rescue.burst(200), rescue={"brake": True})
        subject.wait_until_armed()
        for pod in (follower, leader):
            wait(lambda: metric(pod, "attune_ingest_containers_total", result="recorded"), "its reports")
        assert metric(follower, "attune_rescue_permits") == 0

        freezer = f"{node.cgroup(leader)}/cgroup.freeze"
        node.write(freezer, "1")
        try:
            wait(lambda: metric(follower, "attune_rescue_permits"), "the follower to take over")
            reports = metric(follower, "attune_ingest_reports_total", result="accepted")
            wait(lambda: metric(follower, "attune_ingest_reports_total", result="accepted") > reports + 1,
                 "the agent to hear of it")
            subject.wait_until_armed()
            subject.start()
            assert subject.outcome().survived
        finally:
            node.run(f"echo 0 >{freezer}", check=False)  # Its liveness probe may have had it killed.
        assert metric(follower, "attune_rescues_total", namespace=arena.namespace) >= 1

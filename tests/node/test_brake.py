"""The brake fails open: whatever breaks, no container stays held.

Each test has a pod of its own, whose burst ends between the brake and the limit. Held, it crawls;
released, it finishes at once and lives. A stopped kubelet keeps a raise from arriving.
"""

import contextlib

import pytest

from lab.kube import has_condition
from lab.node import busybox_pod
from lab.release import AGENT, AGGREGATOR, NAMESPACE
from lab.rescue import CUE, MIB, open_arena, quantity, wait

pytestmark = pytest.mark.cgroup_driver("systemd")

LIMIT = 128 * MIB
BURST = f"hold 64 {CUE} grow 122"
RECORDS = "/run/attune-brakes"
SOON = 60


def name_of(test):
    return test.get_closest_marker("parametrize").args[1][0]


def pod_named(name):
    return pytest.mark.parametrize("subject", [name], indirect=True)


@pytest.fixture(scope="module")
def subjects(request, running_lab, installed):
    """Starts the pods of all the selected tests side by side."""
    names = dict.fromkeys(name_of(test) for test in request.session.items if test.module is request.module)
    with open_arena(running_lab, "brake") as arena:
        yield {name: arena.add(name, BURST, rescue={"brake": True}) for name in names}


@pytest.fixture
def subject(request, subjects):
    """A Subject whose brake is armed."""
    subject = subjects[request.param]
    subject.wait_until_armed()
    subject.id = subject.container()["containerID"].partition("://")[2]
    subject.scope = subject.cgroup()
    return subject


class Process:
    """The process in one of the chart's containers."""

    def __init__(self, node, release, program, container):
        def find():
            """An earlier test may have killed it, and the pod's status lags."""
            self.pod = release.pod(program)
            return node.run("cat", f"{node.cgroup(self.pod, container)}/cgroup.procs", check=False).stdout

        self.node = node
        self.pid = wait(find, f"the {container} to run").split()[0]
        self.logs = f"/var/log/pods/*_{self.pod['metadata']['uid']}/{container}/*.log"

    def kill(self):
        self.node.run("kill", "-KILL", self.pid)

    def stopped(self):
        return undone(self.node, f"kill -STOP {self.pid}", f"kill -CONT {self.pid} || true")

    def wait_for_line(self, pattern):
        """From the node's files, since the kubelet may be stopped."""
        wait(lambda: self.node.run(f"grep -q '{pattern}' {self.logs}", check=False).returncode == 0,
             f"a line like {pattern!r} in {self.logs}", SOON)


@pytest.fixture
def agent(node, installed, subject):
    return Process(node, installed, AGENT, "agent")


@pytest.fixture
def warden(node, installed, subject):
    return Process(node, installed, AGENT, "warden")


@contextlib.contextmanager
def undone(node, command, undo):
    node.run(command)
    try:
        yield
    finally:
        node.run(undo)


def kubelet_stopped(node):
    return undone(node, "kill -STOP $(pidof kubelet)", "kill -CONT $(pidof kubelet)")


@contextlib.contextmanager
def patched(kube, kind, name, namespace, patch_for, value):
    kube.patch(kind, name, namespace, patch_for(value))
    try:
        yield
    finally:
        kube.patch(kind, name, namespace, patch_for(None))


def frozen(subject):
    return patched(subject.kube, "Namespace", subject.namespace, None,
                   lambda value: {"metadata": {"annotations": {"attune.io/freeze": value}}}, "true")


def no_new_agent(kube):
    return patched(kube, "DaemonSet", AGENT, NAMESPACE,
                   lambda value: {"spec": {"template": {"spec": {"nodeSelector": {"absent": value}}}}}, "yes")


def high(subject):
    return subject.node.cgroup_value(subject.scope, "memory.high")


def burst_until_held(subject):
    """In one command, to leave most of the hold's time to the test. On a busy node a permit can lapse."""
    subject.node.run(f"""cd {subject.scope}
        is_armed() {{ read high <memory.high && [ "$high" != max ]; }}
        until is_armed; do sleep 0.1; done
        : >{subject.folder}/cue
        while is_armed && read used <memory.current && [ "$used" -le "$high" ]; do sleep 0.1; done
        is_armed""", timeout=2 * SOON)


def assert_goes_free(subject):
    wait(lambda: high(subject) is None, f"the brake of {subject.name} to be released")
    wait(lambda: (work := subject.work()) and work.done, f"{subject.name} to finish its burst", SOON)
    assert subject.node.cgroup_counters(subject.scope, "memory.events")["high"] > 0


def assert_released_by(agent, subject, because):
    agent.wait_for_line(f"container {subject.id[:12]} was held for .*, until {because}")
    assert_goes_free(subject)


def assert_disarmed(agent, subject):
    assert_released_by(agent, subject, "the brake was disarmed")


@pod_named("idle")
def test_the_brake_is_armed_again_after_a_daemon_reload(node, subject):
    def recorded_at():
        return node.run("stat", "--format=%y", f"{RECORDS}/{subject.id}.brake").stdout

    level, before = high(subject), recorded_at()
    assert LIMIT * 3 // 4 <= level < LIMIT
    node.run("systemctl", "daemon-reload")
    wait(lambda: recorded_at() != before and high(subject) == level, "the brake to be armed anew")


@pod_named("idle")
def test_a_foreign_memory_high_is_left_alone(node, subject, agent, warden):
    with undone(node, f"echo 100M >{subject.scope}/memory.high", f"echo max >{subject.scope}/memory.high"):
        agent.wait_for_line(f"{subject.id}.* has a memory.high that is not ours")
        assert node.run("test", "-e", f"{RECORDS}/{subject.id}.brake", check=False).returncode == 1
        assert high(subject) == 100 * MIB
    subject.wait_until_armed()

    # Nor does a release touch one that replaced ours behind the agent's back.
    with warden.stopped(), agent.stopped():
        node.run(f"test -e {RECORDS}/{subject.id}.brake && echo 100M >{subject.scope}/memory.high")
        node.run(f"chroot /proc/{agent.pid}/root attune-agent --release-brakes --brake-dir=/host/brakes "
                 "--cgroup-root=/host/cgroup")
        assert high(subject) == 100 * MIB
        node.run(f"echo max >{subject.scope}/memory.high")


@pod_named("late")
def test_a_hold_ends_when_its_time_is_up(node, subject, agent):
    with kubelet_stopped(node):
        burst_until_held(subject)
        assert_released_by(agent, subject, "the time ran out")


@pod_named("frozen")
def test_a_freeze_releases(node, subject, agent):
    with kubelet_stopped(node):
        burst_until_held(subject)
        with frozen(subject):
            assert_disarmed(agent, subject)


@pod_named("refused")
def test_a_refused_raise_releases(kube, subject, agent):
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": subject.namespace}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods/resize"],
            "resourceNames": [subject.name]}

    def is_refused():
        path = kube.path("Pod", subject.name, subject.namespace, "resize")
        return "ValidatingAdmissionPolicy" in kube.send("PUT", path, subject.pod(), {"dryRun": "All"}).text

    with contextlib.ExitStack() as stack:
        for kind, spec in (("ValidatingAdmissionPolicy", {"matchConstraints": {"resourceRules": [rule]},
                                                          "validations": [{"expression": "false"}]}),
                           ("ValidatingAdmissionPolicyBinding", {"policyName": subject.namespace,
                                                                 "validationActions": ["Deny"]})):
            kube.create({**common, "kind": kind, "spec": spec})
            stack.callback(kube.delete, kind, subject.namespace)
        wait(is_refused, "resizes to be refused")
        subject.start()
        assert_disarmed(agent, subject)
        assert subject.limit() == LIMIT


@pod_named("deferred")
def test_a_deferred_raise_releases(kube, node, subject, agent):
    requested = sum(quantity(container["resources"].get("requests", {}).get("memory", "0"))
                    for pod in kube.list("Pod", fields="status.phase!=Succeeded,status.phase!=Failed")
                    for container in pod["spec"]["containers"])
    allocatable = kube.get("Node", node.name)["status"]["allocatable"]["memory"]
    room = quantity(allocatable) - requested

    def report_allocatable(memory):
        kube.patch("Node", node.name, None, {"status": {"allocatable": {"memory": memory}}}, "status")

    try:
        node.start_pod(busybox_pod("filler", "sleep 1000", {"requests": {"memory": str(room - 8 * MIB)}}),
                       subject.namespace)
        # The aggregator asks only for what fits, so it must have an outdated idea of the node.
        with kubelet_stopped(node):
            report_allocatable(str(quantity(allocatable) + LIMIT))
            burst_until_held(subject)
            wait(lambda: subject.limit() > LIMIT, "the raise to be asked for", SOON)
            report_allocatable(allocatable)  # The kubelet believes the Node object too.
        wait(lambda: has_condition(subject.pod(), "PodResizePending"), "the raise to be deferred", SOON)
        assert_disarmed(agent, subject)
        assert subject.value("memory.max") == LIMIT
    finally:
        report_allocatable(allocatable)
        kube.delete("Pod", "filler", subject.namespace, grace_seconds=0)


@pod_named("unheard")
def test_a_silent_aggregator_releases(node, installed, subject, agent):
    aggregator = Process(node, installed, AGGREGATOR, "aggregator")
    with kubelet_stopped(node):
        burst_until_held(subject)
        with aggregator.stopped():
            assert_disarmed(agent, subject)


@pod_named("cut-off")
def test_an_api_server_that_is_out_of_reach_releases(node, installed, subject, agent):
    address = installed.pod(AGGREGATOR)["status"]["podIP"]
    rule = (f"FORWARD --source {address} --destination {node.host_address} "
            "--protocol tcp --jump REJECT --reject-with tcp-reset")
    with kubelet_stopped(node):
        burst_until_held(subject)
        with undone(node, f"iptables --insert {rule}", f"iptables --delete {rule}"):
            assert_disarmed(agent, subject)


@pod_named("hung")
def test_the_warden_releases_when_the_agent_hangs(node, subject, agent, warden):
    with kubelet_stopped(node):
        burst_until_held(subject)
        with agent.stopped():
            warden.wait_for_line(f"released the brake on .*{subject.id}")
            assert_goes_free(subject)


@pod_named("killed")
def test_the_warden_releases_when_the_agent_is_killed(node, subject, agent, warden):
    with kubelet_stopped(node):
        burst_until_held(subject)
        agent.kill()
        warden.wait_for_line(f"released the brake on .*{subject.id}")
        assert_goes_free(subject)


@pod_named("orphan")
def test_the_aggregator_releases_when_the_agents_pod_is_gone_even_under_a_freeze(kube, installed, subject,
                                                                                 agent, warden):
    # Stopped, neither process can act on the SIGTERM that comes before the kill.
    with warden.stopped(), agent.stopped(), frozen(subject), no_new_agent(kube):
        kube.delete("Pod", agent.pod["metadata"]["name"], NAMESPACE, grace_seconds=0)
        subject.node.run("kill", "-KILL", agent.pid, warden.pid, check=False)  # The kubelet may be first.
        burst_until_held(subject)
        assert_goes_free(subject)
        assert subject.node.run("pidof", "attune-agent", check=False).stdout == ""
        # A slow kubelet restarts the killed agent for a moment, and what that may have armed is cleared too.
        assert subject.limit() in (LIMIT + MIB, LIMIT + 2 * MIB)
        wait(lambda: subject.events("BrakeCleared"), "an Event")
    installed.wait_until_ready()

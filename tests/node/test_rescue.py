"""The installed chart raises real limits before and after real OOM kills. test_brake.py has the brake."""

import contextlib

import pytest

from lab import demo, rescue
from lab.kube import has_condition
from lab.release import AGENT
from lab.rescue import CUE, MIB, open_arena, wait

BRAKE = {"brake": True}


def assert_enforced(subject, limit_mib):
    """The container runs with this limit, and the pod's cgroup has no lower one."""
    def enforced():
        assert "running" in subject.container()["state"]
        limits = subject.node.run(f"cd {subject.cgroup()} && cat memory.max ../memory.max", check=False)
        assert [subject.limit(), *map(int, limits.stdout.split())] == [limit_mib * MIB] * 3
        return True

    wait(enforced, f"{subject.name} to run with {limit_mib}Mi")


def raises(subject, **labels):
    return subject.metric("attune_rescues_total", **labels)


def times(events):
    return sum(each.get("count", 1) for each in events)


class TestBeforeTheKill:
    @pytest.fixture(scope="class")
    def arena(self, running_lab, installed):
        with open_arena(running_lab, "test") as opened:
            yield opened

    @pytest.fixture(scope="class")
    def pods(self, arena):
        """They start side by side, and the leaks are under way."""
        leak = rescue.leak(150, 2.56)
        pods = [
            arena.add("leak", leak, rescue={}),
            arena.add("leak-twin", leak),
            arena.add("endless", f"{CUE} fork 4 rate 800 grow 9999", rescue=BRAKE | {"maxLimit": "192Mi"}),
            arena.add("cache", rescue.stream(512), rescue=BRAKE),
        ]
        for each in pods:
            each.wait_until_running()
        arena.wait_until_permitted(3)
        arena.start(*pods[:3])
        return {each.name: each for each in pods}

    def test_a_leak_is_rescued_without_the_brake_while_its_twin_dies(self, pods, node):
        leak = pods["leak"]
        leak.sit_out()
        assert not pods["leak-twin"].outcome().survived
        assert leak.outcome().survived
        assert leak.container()["restartCount"] == 0
        assert leak.value("memory.max") >= 192 * MIB
        assert node.cgroup_counters(leak.cgroup(), "memory.events")["high"] == 0
        assert rescue.quantity(leak.container()["resources"]["requests"]["memory"]) > 32 * MIB
        wait(lambda: raises(leak, trigger="predicted", result="success"), "the raise to be counted")
        wait(lambda: leak.events("MemoryRescued"), "its Event")

    def test_an_endless_leak_dies_at_max_limit_and_is_reported(self, pods):
        outcome = pods["endless"].outcome()
        assert (outcome.survived, outcome.limit) == (False, 192 * MIB)
        assert outcome.work.bytes > 128 * MIB
        assert times(wait(lambda: pods["endless"].events("RescueCapped"), "the warning")) == 1
        wait(lambda: pods["endless"].metric("attune_unprevented_kills_total"), "the kill to be explained")

    def test_a_container_that_only_fills_its_page_cache_is_never_raised(self, pods, node):
        """Comes after the leaks: it takes a whole CPU, which their raises need on a slow node."""
        cache = pods["cache"]
        braked = node.kind.cgroup_driver == "systemd"
        if braked:
            cache.wait_until_armed()
        cache.start()
        assert cache.outcome("stream").survived
        # Where there is no brake, the pod's limit comes first.
        events = node.cgroup_counters(cache.cgroup() if braked else f"{cache.cgroup()}/..", "memory.events")
        assert events["high"] + events["max"] > 0

        def summaries():
            return cache.arena.metric("attune_ingest_containers_total")

        seen = summaries()
        wait(lambda: summaries() > seen + 20, "several more reports, while its cache is full")
        assert (cache.limit(), raises(cache)) == (128 * MIB, 0)

    @pytest.mark.cgroup_driver("cgroupfs")
    def test_no_brake_is_armed_where_a_resize_would_not_clear_it(self, pods, installed):
        wait(lambda: "get no brake" in installed.logs(AGENT), "the agent to say so")
        assert pods["cache"].value("memory.high") is None

    @pytest.mark.cgroup_driver("systemd")
    def test_a_burst_is_rescued_with_the_brake_while_its_twin_dies(self, arena):
        rescued = demo.rescue_scenario(arena)
        assert rescued.container()["restartCount"] == 0
        assert rescued.value("memory.max") > 320 * MIB
        wait(lambda: rescued.metric("attune_brake_held_seconds_count", end="raised"), "the hold's count")

    def test_five_processes_killed_as_a_group_are_one_incident(self, pods):
        """Comes last, so that eBPF, memory.events and the pod's status have long since told of it."""
        endless = pods["endless"]
        assert not endless.outcome().survived
        assert len(endless.reports("grow")) == 5
        assert times(wait(lambda: endless.events("OOMKilled"), "the kill's Event")) == 1
        assert endless.metric("attune_oom_kills_total") == 1
        assert endless.metric("attune_unprevented_kills_total") == 1


@contextlib.contextmanager
def frozen(arena):
    """Nothing is raised meanwhile, so that a load is sure to be killed."""
    def annotate(value):
        metadata = {"annotations": {demo.FREEZE: value}}
        arena.kube.patch("Namespace", arena.namespace, None, {"metadata": metadata})

    annotate("true")
    try:
        wait(lambda: arena.metric("attune_rescue_permits") == 0, "the freeze to be seen")
        yield
    finally:
        annotate(None)


@pytest.mark.lengthy
class TestAfterTheKill:
    @pytest.fixture(scope="class")
    def arena(self, running_lab, installed):
        with open_arena(running_lab, "test") as opened:
            yield opened

    @pytest.fixture(scope="class")
    def pods(self, arena):
        roomy = {"requests": {"memory": "128Mi"}, "limits": {"memory": "1Gi"}}
        pods = [
            arena.add("sudden", "hold 90 grow 110", 100, rescue={}, restartPolicy="Always"),
            arena.add("roomy", rescue.burst(1200, 2), resources=roomy, rescue={}, restartPolicy="Always"),
            arena.add("looping", rescue.burst(250), 100, rescue={}, restartPolicy="Always"),
        ]
        return {each.name: each for each in pods}

    def test_a_container_killed_as_it_starts_is_raised_on_the_event_alone(self, pods):
        sudden = pods["sudden"]
        wait(sudden.killed, "the kill")
        wait(lambda: sudden.limit() == 200 * MIB, "the raise")
        # This kubelet leaves the pod's cgroup behind, and mends it only for a container that is running.
        wait(lambda: sudden.events("StalePodCgroup") or ((work := sudden.work()) and work.done),
             "its successor to get through, or to be reported")
        assert sudden.limit() == 200 * MIB

    def test_a_kill_at_a_limit_far_above_the_request_raises_the_limit(self, pods, arena):
        roomy = pods["roomy"]
        roomy.wait_until_running()
        with frozen(arena):
            roomy.start()
            wait(roomy.killed, "the kill")
            assert roomy.limit() == 1024 * MIB
        assert_enforced(roomy, 1536)
        assert roomy.pod()["status"]["qosClass"] == "Burstable"

    def test_a_container_in_back_off_is_not_raised_again_until_it_dies_at_the_new_limit(self, pods, arena):
        looping = pods["looping"]

        def die():
            looping.wait_until_running()
            doomed = looping.container()["containerID"]
            looping.start()
            wait(lambda: (looping.ending() or {}).get("containerID") == doomed, "the kill")

        with frozen(arena):
            die()
            die()  # The first restart is at once, and the second after 10 s.
        wait(lambda: looping.limit() > 100 * MIB, "the raise")
        assert "running" not in looping.container()["state"]
        assert_enforced(looping, 200)
        assert raises(looping) == 1

        with frozen(arena):
            die()
        wait(lambda: looping.limit() > 200 * MIB, "the second raise")
        assert looping.limit() == 300 * MIB


def available_mib(node):
    """By the kernel's reckoning or the kubelet's, whichever is less."""
    kib = {name.rstrip(":"): int(value)
           for name, value, *_ in map(str.split, node.read("/proc/meminfo").splitlines())}
    working_set = sum(kib[each] for each in ("Active(anon)", "Inactive(anon)", "Active(file)", "Unevictable"))
    return min(kib["MemAvailable"], kib["MemTotal"] - working_set) // 1024


@pytest.mark.lengthy
def test_a_node_short_of_memory_gets_no_raise_and_loses_no_neighbour(running_lab, installed, kube, node):
    """The node is left with 250Mi. Above the kubelet's 100Mi, that is too little for a raise of 2Gi.

    So large a limit keeps the node well away both from having room and from evicting.
    """
    with open_arena(running_lab, "test") as arena:
        leak = arena.add("leak", f"grow 2000 {rescue.endless_leak(3)}", 2048)
        assert leak.outcome().survived
        neighbour = arena.add("neighbour", f"grow {available_mib(node) - 250}",
                              resources={"requests": {"memory": "32Mi"}})
        assert neighbour.outcome().survived
        leak.protect({})  # Any sooner, its climb to 2000Mi would be answered while the node has room.
        wait(leak.status, "the policy to be seen")

        leak.start()
        wait(leak.killed, "the leak to die")
        assert leak.limit() == 2048 * MIB
        assert wait(lambda: leak.events("RescueRefused"), "the refusal's Event")
        assert "running" in neighbour.container()["state"]
        assert not kube.list("Event", arena.namespace, fields="reason=Evicted")
        assert has_condition(kube.get("Node", node.name), "MemoryPressure", "False")

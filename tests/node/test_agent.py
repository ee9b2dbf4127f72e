"""The agent on a real kernel. Most containers are bare cgroups with a known load, which start at once."""

import contextlib
import dataclasses
import json
import secrets
import uuid

import pytest

from lab import wait_for
from lab.agent import run_agent
from lab.node import busybox_pod

MIB = 1 << 20
ROOT = "/sys/fs/cgroup/agent-test"
PODS = f"{ROOT}/kubepods/burstable"
# On a crowded host an emulated CPU can stand still for long, which the agent would count against its budget.
QUICK = ["--report-interval=1s", "--sweep-budget=1s"]
EBPF_IN_USE = ("sampling with the eBPF sweep", "tracing OOM kills", "tracing reclaim stalls")


@dataclasses.dataclass
class Container:
    node: object
    pod_uid: str
    id: str

    @property
    def pod(self):
        return f"{PODS}/pod{self.pod_uid}"

    @property
    def path(self):
        return f"{self.pod}/{self.id}"

    def set(self, file, value):
        self.node.write(f"{self.path}/{file}", str(value))

    def run(self, steps, **options):
        return self.node.run(f"load join {self.path} {steps}", **options)

    def start(self, steps):
        self.node.run(f"load join {self.path} {steps} </dev/null >/dev/null 2>&1 &")

    def counters(self, file):
        return self.node.cgroup_counters(self.path, file)

    def remove(self):
        remove_tree(self.node, self.path)


def remove_tree(node, path):
    node.run(f"""[ -d {path} ] || exit 0
        echo 1 >{path}/cgroup.kill
        while grep -q 'populated 1' {path}/cgroup.events; do sleep 0.1; done
        find {path} -depth -type d -delete""")


@pytest.fixture(scope="module")
def programs(node, build_dir):
    node.copy(build_dir / "attune-agent")
    node.copy(build_dir / "tests/node/load")


@pytest.fixture(scope="module")
def tree(node, programs):
    """A cgroup tree apart from the kubelet's, so that neither disturbs the other."""
    remove_tree(node, ROOT)
    node.run(f"""mkdir -p {PODS}
        for each in {ROOT}/.. {ROOT} {ROOT}/kubepods {PODS}; do
            echo +cpu +memory >$each/cgroup.subtree_control
        done""")
    yield
    remove_tree(node, ROOT)


@pytest.fixture(scope="module")
def agents(node, tree):
    """One agent with eBPF and one with no capability at all, watching the same containers."""
    with (run_agent(node, *QUICK, "--log-level=debug", cgroup_root=ROOT) as bpf,
          run_agent(node, *QUICK, cgroup_root=ROOT, capabilities="") as files):
        yield {"bpf": bpf, "files": files}


@pytest.fixture
def new_container(node, tree):
    made = []

    def make(beside=None):
        container = Container(node, beside.pod_uid if beside else str(uuid.uuid4()), secrets.token_hex(32))
        node.run(f"""mkdir -p {container.pod}
            echo +cpu +memory >{container.pod}/cgroup.subtree_control
            mkdir {container.path}""")
        made.append(container)
        return container

    yield make
    for pod in {each.pod for each in made}:
        remove_tree(node, pod)


@pytest.fixture
def followed(agents, new_container):
    """Makes containers that both agents have already reported."""
    def make(**options):
        container = new_container(**options)
        for agent in agents.values():
            next_summaries(agent, container)
        return container

    return make


@pytest.fixture
def cold_file(node):
    """64 MiB that are not in the page cache."""
    node.run("dd if=/dev/zero of=/var/tmp/cold bs=4M count=16 oflag=direct")
    yield "/var/tmp/cold"
    node.run("rm /var/tmp/cold")


def next_summaries(agent, container, count=1):
    seen = len(agent.summaries(container.id))
    wait_for(lambda: len(agent.summaries(container.id)) >= seen + count, f"{count} more summaries", 120)
    return agent.summaries(container.id)[seen:seen + count]


def whole_life(agent, container):
    """Every summary of a container that has been removed."""
    wait_for(lambda: any(each.ended for each in agent.summaries(container.id)), "the last summary", 120)
    return agent.summaries(container.id)


def is_swept(agents, container):
    """False once the eBPF agent has turned to this container's files, which would hide a wrong sum."""
    cgroup_id = container.node.run("stat", "-c", "%i", container.path).stdout.strip()
    return f"cgroup {cgroup_id} has cgroups of its own" not in agents["bpf"].log()


def cpu_usec(summaries):
    return sum(each.cpu.usage_usec for each in summaries)


def mean_cores(summaries):
    return cpu_usec(summaries) / sum(each.cpu.covered_usec for each in summaries)


def peak_bytes(summaries):
    return max(each.memory.working_set_peak_bytes for each in summaries)


def test_ebpf_is_chosen_where_it_works_and_the_fallback_says_why(agents):
    for name, agent in agents.items():
        assert wait_for(lambda: agent.reports, "a report")[0].agent.sampler == name
    for line in EBPF_IN_USE:
        assert line in agents["bpf"].log()
    assert "sampling from cgroup files: cannot load the eBPF sweep" in agents["files"].log()
    assert "CAP_BPF" in agents["files"].log()


def test_figures_match_a_known_load(node, agents, followed):
    container = followed()
    container.start("hold 48 duty 25")
    wait_for(lambda: container.counters("memory.stat")["anon"] >= 48 * MIB, "the load to fill its memory")

    def check(agent):
        recent = agent.summaries(container.id)[-5:]
        assert all(each.HasField("cpu") for each in recent)
        assert mean_cores(recent) == pytest.approx(0.25, abs=0.02)
        assert all(48 * MIB <= each.memory.working_set_last_bytes <= 50 * MIB for each in recent)
        return True

    for agent in agents.values():
        wait_for(lambda: check(agent), "five windows that match the load", 120)
    assert is_swept(agents, container)


def test_both_samplers_equal_the_kernels_counters(node, agents, followed, cold_file):
    container = followed()
    container.set("cpu.max", "20000 100000")
    container.run(f"read {cold_file} burn 300")

    def check(agent):
        summaries, cpu = agent.summaries(container.id), container.counters("cpu.stat")
        current = node.cgroup_value(container.path, "memory.current")
        cache = container.counters("memory.stat")["inactive_file"]
        assert cpu_usec(summaries) == cpu["usage_usec"] >= 300_000
        assert sum(each.cpu.throttled_periods for each in summaries) == cpu["nr_throttled"] > 0
        assert sum(each.pressure.cpu_some_usec for each in summaries) > 0
        assert summaries[-1].memory.current_last_bytes == current >= 64 * MIB
        assert summaries[-1].memory.working_set_last_bytes == current - cache
        assert peak_bytes(summaries) < 16 * MIB, "page cache was taken for working set"
        return True

    for agent in agents.values():
        wait_for(lambda: check(agent), "the agent to equal the kernel", 60, interval=1)
    assert is_swept(agents, container)


def test_a_300_ms_memory_spike_shows_in_the_peak(agents, followed):
    container = followed()
    container.run("hold 8 spike 64")
    container.remove()
    for agent in agents.values():
        summaries = whole_life(agent, container)
        assert 72 * MIB <= peak_bytes(summaries) <= 75 * MIB
        assert summaries[-1].memory.working_set_last_bytes < 8 * MIB


@pytest.mark.parametrize("children", [["container"], ["a", "b", "b/c"]], ids=["one child", "a tree"])
def test_cgroups_inside_a_container_count_once(node, agents, followed, children):
    container = followed()
    node.run("mkdir", *(f"{container.path}/{child}" for child in children))
    next_summaries(agents["bpf"], container, 2)
    for child in children:
        node.run(f"load join {container.path}/{child} burn 200")
    used = container.counters("cpu.stat")["usage_usec"]
    for agent in agents.values():
        wait_for(lambda: cpu_usec(agent.summaries(container.id)) >= used, "the children's time")
    assert is_swept(agents, container) == (len(children) == 1)

    node.run("rmdir", *(f"{container.path}/{child}" for child in reversed(children)))
    next_summaries(agents["bpf"], container, 2)
    container.run("burn 200")
    used = container.counters("cpu.stat")["usage_usec"]
    next_summaries(agents["bpf"], container, 2)
    container.remove()
    for agent in agents.values():
        assert cpu_usec(whole_life(agent, container)) == used


def test_throttling_is_that_of_the_child_that_has_the_exact_quota(node, agents, followed):
    """As crun sets a container up under systemd."""
    container = followed()
    child = f"{container.path}/container"
    node.run("mkdir", child)
    container.set("cgroup.subtree_control", "+cpu")
    container.set("container/cpu.max", "20000 100000")
    container.set("cpu.max", "100000 100000")
    node.run(f"load join {child} burn 300")

    throttled = node.cgroup_counters(child, "cpu.stat")["nr_throttled"]
    assert throttled > container.counters("cpu.stat")["nr_throttled"]
    for agent in agents.values():
        wait_for(lambda: sum(each.cpu.throttled_periods for each in agent.summaries(container.id))
                 >= throttled, "the child's throttling")


def test_a_cgroup_in_which_nothing_ever_ran_has_no_figures(agents, followed):
    container = followed()
    for agent in agents.values():
        next_summaries(agent, container, 2)
    container.remove()
    for agent in agents.values():
        assert not [each for each in whole_life(agent, container)
                    if each.HasField("cpu") or each.HasField("memory")]


def test_a_restart_is_a_new_identity(agents, followed):
    old = followed()
    old.start("hold 32 burn 1000 wake 1000")
    wait_for(lambda: old.counters("cpu.stat")["usage_usec"] >= 1_000_000, "the old container to work")
    new = followed(beside=old)
    new.run("hold 32 spike 1")
    used = new.counters("cpu.stat")["usage_usec"]
    next_summaries(agents["files"], new, 2)
    old.remove()
    new.remove()
    for agent in agents.values():
        assert cpu_usec(whole_life(agent, new)) == used
        for container in (old, new):
            summaries = whole_life(agent, container)
            assert 32 * MIB <= peak_bytes(summaries) < 36 * MIB
            assert {each.pod_uid for each in summaries} == {old.pod_uid}
            assert [each.ended for each in summaries] == [False] * (len(summaries) - 1) + [True]


def test_containers_come_and_go_without_a_rescan_or_a_leak(node, agents, followed):
    sibling = followed()
    descriptors = {name: f"ls /proc/{agent.show('MainPID')}/fd | wc -l" for name, agent in agents.items()}
    before = {name: int(node.run(count).stdout) for name, count in descriptors.items()}
    containers = [Container(node, sibling.pod_uid, secrets.token_hex(32)) for _ in range(40)]

    node.run("mkdir", *(each.path for each in containers))
    for agent in agents.values():
        wait_for(lambda: all(agent.summaries(each.id) for each in containers), "every container")
    node.run("rmdir", *(each.path for each in containers))
    for name, agent in agents.items():
        assert all(whole_life(agent, each) for each in containers)
        assert int(node.run(descriptors[name]).stdout) <= before[name]
        assert "scanning" not in agent.log()


def test_a_change_of_limits_is_an_event_and_is_in_later_summaries(agents, followed):
    container = followed()
    container.set("cpu.max", "25000 100000")
    container.set("memory.max", 96 * MIB)

    def told(agent):
        return [(each.limits.cpu_millicores, each.limits.memory_bytes)
                for each in agent.events("LIMITS_CHANGED", container.id)]

    for agent in agents.values():
        wait_for(lambda: (250, 96 * MIB) in told(agent), "the new limits")
        assert len(told(agent)) <= 2
        limits = next_summaries(agent, container, 2)[-1].limits
        assert (limits.cpu_millicores, limits.memory_bytes) == (250, 96 * MIB)


def test_a_group_kill_is_one_incident_from_either_source(agents, followed):
    container = followed()
    container.set("memory.max", 32 * MIB)
    container.set("memory.oom.group", 1)
    container.run("fork 4 hold 16 wake 1000", check=False)
    assert container.counters("memory.events")["oom_kill"] >= 5
    next_summaries(agents["files"], container, 2)
    container.remove()

    for name, agent in agents.items():
        summaries = whole_life(agent, container)
        [event] = agent.events("OOM_KILL", container.id)
        assert event.source == (event.EBPF if name == "bpf" else event.FILES)
        assert (event.oom_scope, event.limits.memory_bytes) == (event.CONTAINER, 32 * MIB)
        assert sum(each.memory.oom_kills for each in summaries) >= 5


def test_a_kill_names_the_victim_and_not_the_container_that_asked(node, agents, followed):
    victim = followed()
    asker = followed(beside=victim)
    node.write(f"{victim.pod}/memory.max", str(64 * MIB))
    victim.start("hold 48 wake 1000")
    wait_for(lambda: victim.counters("memory.stat")["anon"] >= 48 * MIB, "the victim to fill its memory")
    node.run(f"echo 1000 >/proc/$(cat {victim.path}/cgroup.procs)/oom_score_adj")
    asker.run("hold 24", check=False)

    [event] = wait_for(lambda: agents["bpf"].events("OOM_KILL", victim.id), "the kill")
    assert (event.source, event.oom_scope, event.pod_uid) == (event.EBPF, event.POD, victim.pod_uid)
    assert event.memory_current_bytes >= 48 * MIB
    assert len(agents["bpf"].events("OOM_KILL", asker.id)) == asker.counters("memory.events")["oom_kill"]
    [event] = wait_for(lambda: agents["files"].events("OOM_KILL", victim.id), "the kill in the files")
    assert (event.oom_scope, event.limits.pod_memory_bytes) == (event.POD, 64 * MIB)


def test_a_kill_at_no_limit_of_the_pod_is_the_nodes(node, agents, followed):
    container = followed()
    container.set("memory.max", 1024 * MIB)
    node.write(f"{PODS}/memory.max", str(64 * MIB))
    try:
        container.run("hold 128", check=False)
    finally:
        node.write(f"{PODS}/memory.max", "max")

    for agent in agents.values():
        [event] = wait_for(lambda: agent.events("OOM_KILL", container.id), "the kill")
        assert (event.oom_scope, event.limits.memory_bytes) == (event.NODE, 1024 * MIB)


def test_reclaim_stalls_go_to_the_container_that_stalled(agents, followed, cold_file):
    squeezed = followed()
    calm = followed(beside=squeezed)
    calm.start("duty 5")
    squeezed.set("memory.max", 8 * MIB)
    squeezed.start(f"thrash {cold_file}")

    agent = agents["bpf"]
    wait_for(lambda: agent.events("MEMORY_PRESSURE", squeezed.id), "a pressure event", 120)
    next_summaries(agent, squeezed, 2)
    summaries = agent.summaries(squeezed.id)
    for figure in ("reclaim_stalls", "reclaim_stall_usec", "max_events"):
        assert sum(getattr(each.memory, figure) for each in summaries) > 0
        assert sum(getattr(each.memory, figure) for each in agent.summaries(calm.id)) == 0
    assert sum(each.pressure.memory_some_usec for each in summaries) > 0
    assert not agent.events("MEMORY_PRESSURE", calm.id)


@contextlib.contextmanager
def stalled(agent):
    agent.signal("STOP")
    try:
        yield
    finally:
        agent.signal("CONT")


def test_a_life_between_two_samples_gives_its_peak_less_the_cache(agents, followed, cold_file):
    """eBPF keeps the peak of a cgroup that is gone. Without it, memory.peak must still be there."""
    gone, kept = followed(), followed()
    with stalled(agents["bpf"]), stalled(agents["files"]):
        gone.run(f"read {cold_file} spike 48")
        gone.remove()
        kept.run("spike 48")

    assert 44 * MIB <= peak_bytes(whole_life(agents["bpf"], gone)) <= 52 * MIB
    next_summaries(agents["files"], kept, 2)
    assert 48 * MIB <= peak_bytes(agents["files"].summaries(kept.id)) <= 52 * MIB


def test_a_stall_bends_no_rate_and_loses_no_event(agents, followed, new_container):
    agent, steady = agents["bpf"], followed()
    steady.start("duty 50")
    with stalled(agent):
        unseen = new_container(beside=steady)
        unseen.set("memory.max", 16 * MIB)
        unseen.run("hold 64", check=False)
        unseen.remove()
        next_summaries(agents["files"], steady, 3)

    [event] = wait_for(lambda: agent.events("OOM_KILL", unseen.id), "the kill in a cgroup never seen")
    assert event.age_usec >= 1_000_000
    assert event.limits.memory_bytes == 16 * MIB
    next_summaries(agent, steady, 2)
    # Timed by the schedule, the 1.5 s of CPU time used in the stall would read as 15 cores.
    assert 400 <= max(each.cpu.peak_millicores for each in agent.summaries(steady.id)) < 3000


def test_reports_wait_while_the_aggregator_is_down(node, new_container, agents):
    container = new_container()
    with run_agent(node, *QUICK, cgroup_root=ROOT) as agent:
        agent.recorder.down = True
        next_summaries(agents["bpf"], container, 4)
        agent.recorder.down = False
        wait_for(lambda: any(report.age_usec > 1_000_000 for report in agent.reports), "a held report", 120)
    # An empty report only asks for permits, and is not sent again.
    asks = [each for each in agent.recorder.refused if not each.window_usec and not each.events]
    sequence = sorted(report.sequence for report in agent.reports + asks)
    assert sequence == list(range(1, len(sequence) + 1))


def test_stopping_sends_what_was_measured(node, new_container):
    container = new_container()
    with run_agent(node, "--report-interval=10m", cgroup_root=ROOT) as agent:
        container.run("burn 200")
        assert not agent.summaries(container.id)
    [summary] = agent.summaries(container.id)
    assert summary.cpu.usage_usec > 0 and not summary.ended


def test_over_its_budget_the_agent_slows_down_and_says_so(node, new_container):
    new_container()
    with run_agent(node, "--report-interval=1s", "--sweep-budget=1us", cgroup_root=ROOT) as agent:
        wait_for(lambda: 800_000 in [each.agent.sample_period_usec for each in agent.reports], "a slow-down")
        assert "sampling every 800ms" in agent.log()


def test_once_lists_a_real_pod_and_its_oom_kill_arrives_through_ebpf(node, namespace, programs):
    pod = busybox_pod("hungry", "until [ -e /tools/go ]; do sleep 1; done; exec /tools/load hold 256",
                      resources={"limits": {"memory": "48Mi"}}, restartPolicy="Never",
                      volumes=[{"name": "tools", "hostPath": {"path": "/usr/local/bin"}}])
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "tools", "mountPath": "/tools"}]
    node.run("rm -f /usr/local/bin/go")

    with run_agent(node, *QUICK) as agent:
        pod = node.start_pod(pod, namespace)
        uid = pod["metadata"]["uid"]
        container_id = pod["status"]["containerStatuses"][0]["containerID"].partition("://")[2]
        samples = json.loads(node.run("attune-agent --once -o json").stdout)
        [sample] = [each for each in samples if each["container_id"] == container_id]
        assert sample["pod_uid"] == uid
        used = node.cgroup_counters(node.cgroup(pod), "cpu.stat")["usage_usec"]
        assert 0 < sample["cpu_usage_usec"] <= used
        assert 0 < sample["memory_working_set_bytes"] < 48 * MIB

        node.run("touch /usr/local/bin/go")
        wait_for(lambda: any(each.ended for each in agent.summaries(container_id)), "its end", 120)
        [event] = [each for each in agent.events("OOM_KILL") if each.pod_uid == uid]
        assert (event.container_id, event.source) == (container_id, event.EBPF)
        # The pod's limit equals the container's, and the pause container counts against it too.
        assert event.oom_scope in (event.CONTAINER, event.POD)
        assert event.limits.memory_bytes == 48 * MIB


@pytest.mark.parametrize("arguments, status, complaint", [
    ("", 2, "--aggregator is required"),
    ("--sampler fast", 2, '"fast" is not auto, bpf or files'),
    ("--report-interval 1ms", 2, "is not between 1s and 10m"),
    ("--once --cgroup-root /nowhere", 1, "/nowhere: No such file or directory"),
])
def test_a_mistake_gets_one_message(node, programs, arguments, status, complaint):
    result = node.run(f"attune-agent {arguments}", check=False)
    assert (result.returncode, result.stdout, result.stderr.count(complaint)) == (status, "", 1)


def test_the_charts_pod_loads_every_ebpf_program_or_none(node, installed):
    wait_for(lambda: "containers under /host/cgroup" in installed.logs("attune-agent"), "the agent to start")
    for line in EBPF_IN_USE:
        assert (line in installed.logs("attune-agent")) == (node.kind.sampler == "bpf")

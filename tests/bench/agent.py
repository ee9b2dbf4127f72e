"""`./dev bench agent`: the agent beside systemd-cgtop and the kubelet, with 100 container cgroups."""

import argparse
import json
import secrets
import time

from lab import layout
from lab.agent import run_agent
from lab.kube import has_condition
from lab.node import busybox_pod
from lab.session import open_lab
from lab.support import LabError, run_main, say, wait_for

PODS = 50  # Each has a pause container too.
SETTLE_SECONDS = 20
WATCH_SECONDS = 60
CGTOP_REFRESHES = 10
LEAST_CGTOP_RATIO = 200


def start_pods(lab, namespace):
    """Every main container runs twice a second, so the agent can never pass it over as idle."""
    for index in range(PODS):
        pod = busybox_pod(f"load-{index}", "exec /tools/load hold 1 wake 500",
                          resources={"requests": {"cpu": "1m"}, "limits": {"cpu": "500m", "memory": "32Mi"}},
                          volumes=[{"name": "tools", "hostPath": {"path": "/usr/local/bin"}}])
        pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "tools", "mountPath": "/tools"}]
        lab.kube.create(pod, namespace)
    wait_for(lambda: sum(has_condition(pod, "Ready") for pod in lab.kube.list("Pod", namespace)) == PODS,
             f"{PODS} pods", 1800, interval=3)
    time.sleep(SETTLE_SECONDS)


def cgtop_cpu_seconds(node, refreshes):
    timed = node.run("bash", "-c", "TIMEFORMAT='%U %S'; time systemd-cgtop --batch --depth=10 --delay=100ms "
                     f"--iterations={refreshes} kubepods.slice >/dev/null")
    return sum(map(float, timed.stderr.split()))


def cgtop_usec_per_cgroup(node):
    """Leaves out its start-up, and divides by all that it reads, the pods' own cgroups too."""
    cgroups = int(node.run("find /sys/fs/cgroup/kubepods.slice -type d | wc -l").stdout)
    cgtop_cpu_seconds(node, 1)
    seconds = cgtop_cpu_seconds(node, 1 + CGTOP_REFRESHES) - cgtop_cpu_seconds(node, 1)
    return seconds * 1e6 / CGTOP_REFRESHES / cgroups


def cpu_usec(node, units):
    """By the node's clock, and for all units at one moment."""
    files = [f"/sys/fs/cgroup/system.slice/{unit}.service/cpu.stat" for unit in units]
    uptime, *lines = node.run("cat", "/proc/uptime", *files).stdout.splitlines()
    return float(uptime.split()[0]), [int(line.split()[1]) for line in lines if line.startswith("usage_usec")]


def resident_mib(node, unit):
    status = node.run(f"grep VmRSS /proc/$(systemctl show --value --property MainPID {unit})/status")
    return int(status.stdout.split()[1]) / 1024


def watch_daemons(node):
    with run_agent(node, "--sampler=bpf") as bpf, run_agent(node, "--sampler=files") as files:
        units = {"agent_bpf": bpf.unit, "agent_files": files.unit, "kubelet": "kubelet"}
        wait_for(lambda: bpf.reports and files.reports, "the agents' first reports", 120)
        start, before = cpu_usec(node, units.values())
        time.sleep(WATCH_SECONDS)
        end, after = cpu_usec(node, units.values())
        figures = {name: {"millicores": (last - first) / (end - start) / 1000,
                          "resident_mib": resident_mib(node, unit)}
                   for (name, unit), first, last in zip(units.items(), before, after)}
        for name, agent in (("agent_bpf", bpf), ("agent_files", files)):
            slowest = max(each.agent.sample_period_usec for each in agent.reports)
            figures[name]["sample_period_ms"] = slowest / 1000
        return figures


def measure(lab):
    node, namespace = lab.node, lab.kube.create_namespace(f"bench-{secrets.token_hex(4)}")
    try:
        for program in ("attune-agent", "tests/node/load", "tests/bench/sweep-cost"):
            node.copy(layout.build_dir() / program)
        say(f"Starting {PODS} pods (several minutes under emulation)")
        start_pods(lab, namespace)
        say("Timing both samplers and systemd-cgtop")
        cost = json.loads(node.run("sweep-cost").stdout)
        cgroups = cost.pop("cgroups")
        cost["cgtop"] = cgtop_usec_per_cgroup(node)
        say(f"Watching the agent and the kubelet for {WATCH_SECONDS} s")
        return {"kernel": node.run("uname -r").stdout.strip(), "container_cgroups": cgroups,
                "usec_per_cgroup": cost, "processes": watch_daemons(node)}
    finally:
        lab.kube.delete("Namespace", namespace)


def print_tables(result):
    cost, processes = result["usec_per_cgroup"], result["processes"]
    print(f"{result['container_cgroups']} container cgroups, Linux {result['kernel']}\n")
    print(f"{'One reading':<22}{'CPU us per cgroup':>18}{'of cgtop':>12}")
    for key, label in (("bpf", "eBPF sweep"), ("files", "kept descriptors"), ("cgtop", "systemd-cgtop")):
        print(f"{label:<22}{cost[key]:>18.1f}{'1/%.0f' % (cost['cgtop'] / cost[key]):>12}")
    print(f"\n{'Process':<22}{'millicores':>12}{'of kubelet':>12}{'resident MiB':>14}{'sample period':>15}")
    for key, label in (("agent_bpf", "attune-agent, eBPF"), ("agent_files", "attune-agent, files"),
                       ("kubelet", "kubelet")):
        each = processes[key]
        share = "1/%.0f" % (processes["kubelet"]["millicores"] / each["millicores"])
        period = f"{each['sample_period_ms']:.0f} ms" if "sample_period_ms" in each else "-"
        print(f"{label:<22}{each['millicores']:>12.1f}{share:>12}{each['resident_mib']:>14.1f}{period:>15}")


def main():
    parser = argparse.ArgumentParser(prog="./dev bench agent", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    with open_lab() as lab:
        result = measure(lab)
    if arguments.json:
        print(json.dumps(result, indent=2))
    else:
        print_tables(result)
    if result["usec_per_cgroup"]["bpf"] * LEAST_CGTOP_RATIO > result["usec_per_cgroup"]["cgtop"]:
        raise LabError(f"the eBPF sweep costs more than 1/{LEAST_CGTOP_RATIO} of a systemd-cgtop refresh")


if __name__ == "__main__":
    run_main(main)

"""`./dev bench sim`: what attune-sim costs with 500 nodes and 10,000 pods, beside the API server."""

import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests

from lab import simulation
from lab.session import open_lab
from lab.support import LabError, run_main, say, wait_for

NAMESPACE = "bench"
WATCH_SECONDS = 30
MOST_MIB = 300
MOST_CORES = 0.5
USAGES = {
    "steady": "container.resources.requests.cpu * 0.5",
    "varying": "int(pod.SinceSecond()) % 60 < 30 ? 80m : 20m",
}


def declare(kube, cpu):
    kube.apply({"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": "ClusterResourceUsage",
                "metadata": {"name": "bench"},
                "spec": {"usages": [{"usage": {"cpu": cpu, "memory": "50Mi"}}]}})


def create_pods(kube, nodes, count):
    """They are bound from the start, since the scheduler and the controllers would take many minutes."""
    def create(index):
        resources = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "128Mi"}}
        kube.create({"apiVersion": "v1", "kind": "Pod",
                     "metadata": {"name": f"load-{index}", "labels": {"app": f"load-{index % 100}"}},
                     "spec": {"nodeName": f"sim-{index % nodes}",
                              "containers": [{"name": "app", "image": "none", "resources": resources}]}},
                    NAMESPACE)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(count)))
    wait_for(lambda: not kube.list("Pod", NAMESPACE, fields="status.phase!=Running"), "the pods to run", 900,
             interval=3)


def process_in_lab(name):
    """Its folder in /proc."""
    network = os.readlink("/proc/thread-self/ns/net")
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if (folder / "comm").read_text().strip() == name and os.readlink(folder / "ns/net") == network:
                return folder
        except OSError:
            continue
    raise LabError(f"{name} is not running")


def cpu_seconds(process):
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(process):
    return int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def reports_taken():
    lines = requests.get(f"http://{simulation.METRICS_ADDRESS}/metrics", timeout=60).text.splitlines()
    return sum(float(line.split()[-1]) for line in lines
               if line.startswith("attune_ingest_reports_total") and "accepted" in line)


def watch(processes, work):
    began, reports = time.monotonic(), reports_taken()
    before = {name: cpu_seconds(each) for name, each in processes.items()}
    work()
    seconds = time.monotonic() - began
    return {"seconds": seconds, "reports_per_second": (reports_taken() - reports) / seconds,
            **{name: {"cores": (cpu_seconds(each) - before[name]) / seconds, "peak_mib": peak_mib(each)}
               for name, each in processes.items()}}


def measure(kube, nodes, pods):
    processes = {name: process_in_lab(name) for name in ("attune-sim", "kube-apiserver")}
    kube.create_namespace(NAMESPACE)
    declare(kube, USAGES["steady"])
    say(f"Starting {pods} pods")
    phases = {"starting": watch(processes, lambda: create_pods(kube, nodes, pods))}
    for name, cpu in USAGES.items():
        say(f"Watching {name} usage for {WATCH_SECONDS} s")
        declare(kube, cpu)
        phases[name] = watch(processes, lambda: time.sleep(WATCH_SECONDS))
    return phases


def print_table(phases):
    print(f"{'Phase':<10}{'seconds':>8}{'reports/s':>11}{'sim cores':>11}{'peak MiB':>10}"
          f"{'API server cores':>18}{'peak MiB':>10}")
    for name, phase in phases.items():
        sim, server = phase["attune-sim"], phase["kube-apiserver"]
        print(f"{name:<10}{phase['seconds']:>8.0f}{phase['reports_per_second']:>11.0f}{sim['cores']:>11.2f}"
              f"{sim['peak_mib']:>10.0f}{server['cores']:>18.2f}{server['peak_mib']:>10.0f}")


def main():
    parser = argparse.ArgumentParser(prog="./dev bench sim", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--pods", type=int, default=10_000)
    arguments = parser.parse_args()
    with open_lab(node=False, audit=False, simulated=arguments.nodes) as lab:
        phases = measure(lab.kube, arguments.nodes, arguments.pods)
    if arguments.json:
        print(json.dumps({"nodes": arguments.nodes, "pods": arguments.pods, "phases": phases}, indent=2))
    else:
        print_table(phases)
    for name, phase in phases.items():
        if phase["attune-sim"]["peak_mib"] >= MOST_MIB or phase["attune-sim"]["cores"] >= MOST_CORES:
            raise LabError(f"in the phase {name}, attune-sim went over {MOST_MIB} MiB or {MOST_CORES} cores")


if __name__ == "__main__":
    run_main(main)

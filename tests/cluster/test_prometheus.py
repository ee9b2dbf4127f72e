"""Usage from Debian's Prometheus: as a policy's source, as a backfill, and for a backtest."""

import contextlib
import json
import math
import subprocess
import time

import pytest

from aggregator_process import ACCOUNT, NAMESPACE
from lab.prometheus import FaultyFront, Prometheus, failing, huge, partial, slow
from world import amount, merged

MIB = 1 << 20
CPU, MEMORY = "container_cpu_usage_seconds_total", "container_memory_working_set_bytes"
LOOPBACK = "--allow-loopback-urls"
TIMING = {"queryStep": "2s", "rateWindow": "6s", "historyWindow": "10m"}
PERCENTILE = {"cpu": {"estimator": "Percentile"}, "memory": {"estimator": "Percentile"}}
GONE = "web-5d4f8b9c67-x2k4z"


class Scrapes:
    """Writes what cAdvisor would have given. Series run on into the future, so they stay fresh."""

    def __init__(self, prometheus, namespace):
        self.prometheus, self.namespace = prometheus, namespace
        self.now = int(time.time())

    def series(self, name, value, span=(-700, 200), every=2, **labels):
        times = range(self.now + span[0], self.now + span[1], every)
        self.prometheus.write({"__name__": name, "namespace": self.namespace, **labels},
                              [(at, value(at - times[0]) if callable(value) else value) for at in times])

    def container(self, pod, cores, mib, container="app", **more):
        labels = {"pod": pod} | ({"container": container} if container else {})
        self.series(CPU, lambda seconds: 1e6 + cores * seconds, **labels, **more)
        self.series(MEMORY, mib * MIB, **labels, **more)

    def workload(self, world, name, cores, mib, **more):
        for pod in pod_names(world, name):
            self.container(pod, cores, mib, **more)


@pytest.fixture
def scrapes(prometheus, namespace):
    return Scrapes(prometheus, namespace)


def pod_names(world, name):
    return [pod["metadata"]["name"] for pod in world.pods(name)]


def source(server, **more):
    return TIMING | {"prometheus": {"address": server.url}} | more


def wait_for_usage(world, name, millicores, mib):
    """Waits until the percentiles behind a policy's recommendation are these."""
    def reached():
        explanation = world.recommendation(name).get("explanation", {})
        seen = [amount(each, explanation.get(each, {}).get("rawPercentile", "0"))
                for each in ("cpu", "memory")]
        assert seen == [pytest.approx(millicores, abs=1), pytest.approx(mib * MIB, rel=0.001)]
        return True

    world.wait_for(reached, f"the usage of {name}", 30)


def span_of(request):
    return float(request.parameters["end"]) - float(request.parameters["start"])


def test_usage_is_that_of_the_workloads_own_pods_and_of_one_source(world, aggregator, prometheus, scrapes):
    aggregator.restart(LOOPBACK)
    for name, replicas in ("web", 1), ("mean", 2), ("pooled", 2), ("recorded", 1):
        world.deployment(name, replicas)
    world.workload("DaemonSet", "web-bcdfbcdf")  # Its pods are named just as those of web could be.
    scrapes.workload(world, "web", 0.2, 100)
    scrapes.container(GONE, 0.1, 300, span=(-700, -100))
    for alike in "web-api-5d4f8b9c67-x2k4z", "web-1", "web-1-x2k4z", *pod_names(world, "web-bcdfbcdf"):
        scrapes.container(alike, 3, 3000)
    for name in "mean", "pooled":
        quiet, busy = pod_names(world, name)
        scrapes.container(quiet, 0.1, 100)
        scrapes.container(busy, 0.3, 300)
        scrapes.container(busy, 0.3, 300, id="restarted")
        scrapes.container(busy, 5, 5000, container="POD")
        scrapes.container(busy, 5, 5000, container=None)
    labels = {"pod": pod_names(world, "recorded")[0], "container": "app"}
    scrapes.series("pod:cpu", lambda seconds: math.nan if 200 <= seconds < 300 else 0.4, **labels)
    scrapes.series("pod:memory", lambda seconds: math.inf if 200 <= seconds < 300 else 40 * MIB, **labels)

    with FaultyFront(prometheus) as front:
        world.policy("web", "Recommend", metricsSource=source(front, historyWindow="6h"), **PERCENTILE)
        for name, how in ("mean", "Avg"), ("pooled", "None"):
            world.policy(name, "Recommend", metricsSource=source(prometheus, podAggregation=how),
                         **PERCENTILE)
        world.policy("recorded", "Recommend", **PERCENTILE, metricsSource=source(
            prometheus, cpuRecordingMetric="pod:cpu", memoryRecordingMetric="pod:memory"))
        for name, millicores, mib in (("web", 200, 300), ("mean", 200, 200), ("pooled", 300, 300),
                                      ("recorded", 400, 40)):
            wait_for_usage(world, name, millicores, mib)
            assert not world.condition("SettingsIgnored", name)
        for each in "cpu", "memory":
            assert aggregator.metric("attune_nan_inf_samples_total", policy="recorded", metric_type=each) > 40

        world.wait_for(lambda: len(front.requests) >= 6, "a second round of queries")
        seen = len(front.requests)
        aggregator.restart(LOOPBACK)
        world.wait_for(lambda: len(front.requests) >= seen + 4, "queries after a restart")
        spans = [span_of(each) for each in front.requests]
        assert spans[:4] == [9999 * 2] * 2 + [799 * 2] * 2  # Six hours are 10,800 steps.
        assert max(spans[4:]) < 60

    world.edit("AttunePolicy", "web", metricsSource={"prometheus": None})
    wait_for_usage(world, "web", 100, 64)


def test_with_no_agent_pods_shrink_but_no_limit_goes_under_the_peak(world, aggregator, prometheus, scrapes):
    aggregator.restart(LOOPBACK)
    world.fault(world.node, "silent")
    for name, estimator, aggregation in (("adaptive", "Adaptive", "Max"), ("percentile", "Percentile", "Max"),
                                         ("mean", "Percentile", "Avg")):
        world.deployment(name, limits={"memory": "1Gi"}, requests={"cpu": "500m", "memory": "1Gi"})
        scrapes.workload(world, name, 0.05, 50)
        scrapes.container(f"{name}-5d4f8b9c67-x2k4z", 0.05, 600, span=(-300, -298))
        common = {"estimator": estimator, "maxDecreasePercent": 100, "percentile": 50}
        world.policy(name, metricsSource=source(prometheus, podAggregation=aggregation), cpu=common,
                     memory=common | {"allowDecrease": True, "controlledValues": "RequestsAndLimits"})

    def limit(name):
        return amount("memory", world.sizes(name, enacted=True)[0]["limits"]["memory"]) / MIB

    for name in "percentile", "adaptive":
        world.wait_for(lambda: limit(name) < 1024, f"the limit of {name} to fall", 20)
        assert limit(name) >= 660
    world.wait_for_history("Success", "mean")
    assert amount("cpu", world.requests("cpu", "mean")[0]) < 500 and limit("mean") == 1024


def test_a_bad_answer_lowers_nothing_and_holds_up_no_other_policy(world, aggregator, prometheus, scrapes):
    faults = {"slow": (slow(), "slow to answer"), "huge": (huge(), "larger than"),
              "failed": (failing(503), "injected fault"), "half": (failing(), "500"),
              "partial": (partial("a store is down"), "partial: a store is down")}
    aggregator.restart(LOOPBACK)
    with contextlib.ExitStack() as stack:
        fronts = {name: stack.enter_context(FaultyFront(prometheus)) for name in [*faults, "sound"]}
        fronts["half"].when = lambda request: MEMORY in request.parameters["query"]
        for name, front in fronts.items():
            front.fault = faults[name][0] if name in faults else None
            world.deployment(name)
            scrapes.workload(world, name, 0.05, 50)
            world.policy(name, metricsSource=source(front))
        crowded = stack.enter_context(FaultyFront(prometheus))
        crowded.fault, crowded.when = huge(), lambda request: "topk" in request.parameters["query"]
        world.deployment("crowded")
        scrapes.workload(world, "crowded", 0.05, 50)
        world.policy("crowded", "Recommend", metricsSource=source(crowded, podAggregation="None"))
        world.deployment("unscraped")
        world.policy("unscraped", metricsSource=source(prometheus))

        world.wait_for_history("Success", "sound")
        for name, (_, words) in (faults | {"unscraped": (None, "no series")}).items():
            assert words in world.wait_for_condition("Ready", "False", "MetricsUnavailable", name)["message"]
            assert world.requests("cpu", name) == ["500m"]
        world.wait_for_condition("Ready", "True", "PrometheusSeriesCapped", "crowded")

        # What was read before is not acted on either, once the server fails.
        fronts["sound"].fault = failing()
        for name in faults:
            fronts[name].fault = None
        world.wait_for_condition("Ready", "False", "MetricsUnavailable", "sound")
        for name in faults:
            world.wait_for_history("Success", name)


def test_a_backfill_gives_advice_at_once_and_happens_once(world, aggregator, prometheus, scrapes, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    world.deployment(limits={"cpu": "1"})
    scrapes.workload(world, "web", 0.05, 50, span=(-3600, 0), every=10)
    world.backfill("web", 120)
    # Had it taken anything from the agents' time, this would show.
    scrapes.container(GONE, 3, 3000, span=(-90, 200))

    with FaultyFront(prometheus, token="sesame") as front:
        flags = LOOPBACK, f"--backfill-url={front.url}", f"--backfill-token-file={tmp_path}/token"
        front.fault = failing()
        aggregator.restart(*flags)
        world.policy(metricsSource={"queryStep": "2s", "historyWindow": "1h", "minimumDataPoints": 1000},
                     **merged(PERCENTILE, {"cpu": {"controlledValues": "RequestsAndLimits"}}))
        assert "injected fault" in world.wait_for_event("BackfillFailed")["message"]
        world.wait_for_condition("Ready", "False", "InsufficientData")
        [row] = world.wait_for(lambda: world.status().get("workloadErrors"), "the error in status")
        assert row["error"].startswith(f"cannot backfill Deployment {world.namespace}/web: ")

        front.fault = None
        assert "web: " in world.wait_for_event("Backfilled")["message"]
        world.wait_for_history("Success")
        assert amount("cpu", world.requests("cpu")[0]) < 500
        assert amount("memory", world.recommendation()["explanation"]["memory"]["rawPercentile"]) <= 64 * MIB
        assert world.sizes()[0]["limits"]["cpu"] == "1"

        # A longer window makes the history short again.
        asked = len(front.requests)
        aggregator.restart(*flags)
        world.edit("AttunePolicy", "web", metricsSource={"historyWindow": "4h"})
        world.wait_for_passes()
        assert len(front.requests) == asked
        assert world.sizes()[0]["limits"]["cpu"] == "1"


def test_a_failed_backfill_is_in_status_before_the_next_step(world, aggregator, prometheus):
    world.deployment()
    with FaultyFront(prometheus) as front:
        front.fault = failing(after=5)  # By then the passes that follow a policy's creation are over.
        aggregator.restart(LOOPBACK, f"--backfill-url={front.url}")
        world.policy(metricsSource={"queryStep": "5m", "historyWindow": "24h"})
        # Left alone, this policy is looked at once a minute.
        [row] = world.wait_for(lambda: world.status().get("workloadErrors"), "the error", timeout=45)
        assert "injected fault" in row["error"]


@contextlib.contextmanager
def well_known_service(kube, port):
    """An alias for a port on loopback, and the right to see it that the chart gives with `compat`."""
    objects = [
        {"apiVersion": "v1", "kind": "Service",
         "spec": {"type": "ExternalName", "externalName": "localhost", "ports": [{"port": port}]}},
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
         "rules": [{"apiGroups": [""], "resources": ["services"], "verbs": ["get"]}]},
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
         "roleRef": {"kind": "Role", "name": "prometheus-server"},
         "subjects": [{"kind": "ServiceAccount", "name": ACCOUNT, "namespace": NAMESPACE}]}]
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "prometheus"}})
    with contextlib.ExitStack() as stack:
        for each in objects:
            kube.create(each | {"metadata": {"name": "prometheus-server"}}, "prometheus")
            stack.callback(kube.delete, each["kind"], "prometheus-server", "prometheus")
        yield


def test_compat_finds_a_prometheus_and_without_one_uses_the_agents(world, aggregator, kube, tmp_path):
    world.deployment()
    with Prometheus(tmp_path) as server, well_known_service(kube, int(server.url.rpartition(":")[2])):
        Scrapes(server, world.namespace).workload(world, "web", 0.2, 100)
        world.policy(type="Recommend", metricsSource=TIMING)
        aggregator.restart(LOOPBACK, "--compat=attune")
        wait_for_usage(world, "web", 200, 100)

    # The agents' short history replaces a recommendation from a long one only under a new policy.
    aggregator.restart(LOOPBACK, "--compat=attune")
    world.wait_for_hold("WarmingUp")
    kube.delete("AttunePolicy", "web", world.namespace)
    world.wait_for(lambda: not kube.find("AttunePolicy", "web", world.namespace), "the policy to go")
    world.policy(type="Recommend", metricsSource=TIMING)
    wait_for_usage(world, "web", 100, 64)


def test_a_backtest_reads_workloads_and_their_requests_from_a_url(build_dir, prometheus, scrapes, tmp_path):
    day = {"span": (-86400, 0), "every": 60}
    scrapes.container("web-5d4f8b9c67-x2k4z", 0.2, 100, span=(-86400, -43200), every=60)
    scrapes.container("web-7c9f6d5b48-q8w2n", 0.2, 100, span=(-43500, 0), every=60)
    scrapes.container("web-api-7c9f6d5b48-q8w2n", 1, 500, **day)
    scrapes.container("web-1", 2, 900, **day)
    scrapes.container("web-1", 9, 9000, container="POD", **day)
    scrapes.container("oddly-named", 0.5, 200, **day)
    scrapes.series("kube_pod_owner", 1, pod="oddly-named", owner_kind="ReplicaSet", owner_name="set", **day)
    scrapes.series("kube_replicaset_owner", 1, replicaset="set", owner_kind="Rollout", owner_name="shop",
                   **day)
    for resource, size in ("cpu", 4), ("memory", 1800 * MIB):
        scrapes.series("kube_pod_container_resource_requests", size, pod="web-1", container="app",
                       resource=resource, **day)
    (tmp_path / "token").write_text("sesame\n")

    with FaultyFront(prometheus, token="sesame") as front:
        def backtest(*flags):
            return subprocess.run([build_dir / "attunectl", "backtest", front.url, "--since=1d",
                                   "-o", "json", f"--namespace={scrapes.namespace}", *flags],
                                  capture_output=True, text=True, timeout=60)

        done = backtest(f"--token-file={tmp_path}/token")
        assert done.returncode == 0, done.stderr
        found = {each["name"].removeprefix(f"{scrapes.namespace}/"): each
                 for each in json.loads(done.stdout)["workloads"]}
        used = {name: round(each["adaptive"]["cpuRequest"]["meanUse"], 1) for name, each in found.items()}
        assert used == {"shop/app": 0.5, "web/app": 0.2, "web-api/app": 1, "web/app (StatefulSet)": 2}
        assert found["web/app"]["rows"] >= 286
        assert found["web/app (StatefulSet)"]["current"]["cpuRequest"]["meanSize"] == pytest.approx(4)

        allowed = "--header=Authorization: Bearer sesame"
        assert "401" in backtest().stderr
        assert 'namespace a"}b' in backtest(allowed, '--namespace=a"}b').stderr
        front.fault = partial("a store is down")
        refused = backtest(allowed)
        assert (refused.returncode, refused.stdout) == (1, "") and "a store is down" in refused.stderr

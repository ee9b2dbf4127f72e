"""One test's view of the cluster: a namespace, its simulated nodes, and its workloads and policies.

Resources and usage are dictionaries of quantities, {"cpu": "250m", "memory": "64Mi"}. Usage may also have
"cache", memory that is charged to the container but is not in its working set.
"""

import contextlib
import json

from aggregator_process import USER
from lab.kube import ApiError
from lab.support import wait_for
from pod_script import WORKLOAD_LABEL, PodScript
from simulator_process import PREFIX
from stand_in_agent import StandInAgent, amount

__all__ = ["World", "amount", "merged", "pinned"]

API_VERSION = "attune.io/v1alpha1"
REQUESTS = {"cpu": "500m", "memory": "256Mi"}
USAGE = {"cpu": "100m", "memory": "64Mi"}
# Its figures follow from a few seconds of usage by plain arithmetic, so tests have it unless they ask.
PERCENTILE = {"cpu": {"estimator": "Percentile"}, "memory": {"estimator": "Percentile"}}
QUICK = {"metricsSource": {"queryStep": "1s", "minimumDataPoints": 2}, "updateStrategy": {"cooldown": "1s"}}

# From the words of tests to those of the simulator's annotations.
USAGE_KEYS = {"cpu": "usage-cpu", "memory": "usage-memory", "cache": "page-cache"}
ANSWERS = {"enact": None, "pretend": "no-cgroup", "withhold": "ignored", "stall": "stuck",
           "defer": "deferred", "refuse": "infeasible", "fail": "error"}
POD_FAULTS = {"not_ready": "not-ready", "crash_loop": "crash-loop", "silent": "unmeasurable"}
NODE_FAULTS = {"not_ready": "node-not-ready", "crash_loop": "crash-loop", "silent": "silent-agent"}
PRESSURES = {"memory_pressure": "memory", "disk_pressure": "disk", "pid_pressure": "pid"}


def merged(base, changes):
    """`base` with `changes` laid over it, at every depth. None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        result[key] = merged(result.get(key) or {}, value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


def pinned(size, **more):
    """Settings for one resource under which the recommendation is `size`, whatever the usage."""
    return {"minAllowed": size, "maxAllowed": size, **more}


def condition_in(status, type):
    return next((each for each in status.get("conditions", []) if each["type"] == type), {})


class World:
    def __init__(self, control_plane, namespace, aggregator, sim, wire):
        self.kube = control_plane.kube
        self.namespace = namespace
        self._control_plane = control_plane
        self._aggregator = aggregator
        self._sim = sim
        self.stand_in = StandInAgent(self.kube, aggregator, wire)
        self._cluster_defaults = set()
        self.node = self.add_node()
        self._script = PodScript(self.kube, namespace, sim)

    def close(self):
        """Removes at once what the next test's aggregator would act on."""
        self._script.close()
        for name in self._cluster_defaults:
            self.kube.delete("AttuneDefaults", name)
        for policy in self.kube.list("AttunePolicy", self.namespace):
            name = policy["metadata"]["name"]
            self.kube.delete("AttunePolicy", name, self.namespace)
            with contextlib.suppress(ApiError):  # The aggregator may have been quicker.
                self.kube.patch("AttunePolicy", name, self.namespace, {"metadata": {"finalizers": None}})

    def wait_for(self, condition, what, timeout=60):
        """Like lab.support.wait_for, but gives up at once if the aggregator or the simulator has died."""
        __tracebackhide__ = True

        def checked():
            self._aggregator.check_alive()
            self._sim.check_alive()
            self._script.check()
            return condition()

        return wait_for(checked, what, timeout)

    # Nodes and workloads.

    def add_node(self, **capacity):
        """Returns its name. There is one from the start, `node`, with 8 CPUs and 32Gi."""
        return self._sim.add_node(**capacity)

    def deployment(self, name="web", replicas=1, requests=REQUESTS, limits=None, usage=USAGE, **options):
        return self.workload("Deployment", name, replicas, requests, limits, usage, **options)

    def workload(self, kind, name="web", replicas=1, requests=REQUESTS, limits=None, usage=USAGE,
                 containers=("app",), sidecars=(), metadata=None, pod_spec=None, restarts_for=None):
        """A Deployment, StatefulSet or DaemonSet whose containers are all alike. Returns once it is up."""
        template = merged(self._template(name, requests, limits, usage, containers, sidecars),
                          {"spec": pod_spec or {}})
        for container in template["spec"]["containers"] if restarts_for else ():
            container["resizePolicy"] = [{"resourceName": restarts_for, "restartPolicy": "RestartContainer"}]
        spec = {"selector": {"matchLabels": template["metadata"]["labels"]}, "template": template}
        if kind == "DaemonSet":
            replicas = len(self._sim.nodes())
        else:
            spec["replicas"] = replicas
        if kind == "StatefulSet":
            spec["podManagementPolicy"] = "Parallel"

        self._create_workload("apps/v1", kind, name, spec, metadata)
        count = "numberAvailable" if kind == "DaemonSet" else "availableReplicas"
        self.wait_for(lambda: self.kube.get(kind, name, self.namespace)["status"].get(count, 0) == replicas,
                      f"{kind} {name} to be available")
        self._script.set(name, {})
        return name

    def job(self, name="batch", metadata=None, **options):
        """A Job of one pod, which runs for `run_time`. Takes the options of `workload`; returns at once."""
        return self._create_workload("batch/v1", "Job", name, self._job_spec(name, **options), metadata)

    def cron_job(self, name="batch", metadata=None, **options):
        """Like `job`, but suspended: `run_cron_job` starts each run."""
        spec = {"schedule": "@yearly", "suspend": True,
                "jobTemplate": {"spec": self._job_spec(name, **options)}}
        return self._create_workload("batch/v1", "CronJob", name, spec, metadata)

    def run_cron_job(self, name="batch"):
        """Starts a Job as the CronJob's controller would, and returns its name."""
        cron_job = self.kube.get("CronJob", name, self.namespace)
        owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": name,
                 "uid": cron_job["metadata"]["uid"], "controller": True}
        job = {"apiVersion": "batch/v1", "kind": "Job", "spec": cron_job["spec"]["jobTemplate"]["spec"],
               "metadata": {"generateName": f"{name}-", "ownerReferences": [owner]}}
        return self.kube.create(job, self.namespace)["metadata"]["name"]

    def _job_spec(self, name, run_time="1h", requests=REQUESTS, limits=None, usage=USAGE, containers=("app",),
                  sidecars=()):
        template = self._template(name, requests, limits, usage, containers, sidecars)
        return {"template": merged(template, {"metadata": {"annotations": {f"{PREFIX}run-time": run_time}},
                                              "spec": {"restartPolicy": "Never"}})}

    def _template(self, name, requests, limits, usage, containers, sidecars):
        for container in (*containers, *sidecars):
            self.use(name, usage, container)
        common = {"image": "simulated", "resources": {"requests": requests or {}, "limits": limits or {}}}
        pod = {
            "containers": [common | {"name": each} for each in containers],
            "initContainers": [common | {"name": each, "restartPolicy": "Always"} for each in sidecars],
            "terminationGracePeriodSeconds": 0,
        }
        return {"metadata": {"labels": {WORKLOAD_LABEL: name}}, "spec": pod | self._sim.placement}

    def _create_workload(self, api_version, kind, name, spec, metadata):
        metadata = merged({"name": name, "labels": {WORKLOAD_LABEL: name}}, metadata or {})
        self.kube.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec},
                         self.namespace)
        return name

    def use(self, name, usage, container="app"):
        """Sets the usage of a workload, or of one pod. With None, the container gives no samples.

        Usage over the memory limit is an OOM kill, and usage over the CPU limit is throttled.
        """
        self._script.set(name, {f"{key}.{container}": (usage or {}).get(resource)
                                for resource, key in USAGE_KEYS.items()})

    def backfill(self, name, seconds, age=0, usage=None):
        """Reports past usage of a workload. Data keeps the step in force, so make the policy first."""
        for pod in self.pods(name):
            containers = pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
            self.stand_in.report(pod, {each["name"]: usage or self._usage_of(pod, each["name"])
                                       for each in containers}, seconds, age)

    def _usage_of(self, pod, container):
        annotations = self._script.annotations_of(pod)
        return {resource: quantity for resource, key in USAGE_KEYS.items()
                if (quantity := annotations.get(f"{key}.{container}"))}

    def answer_resizes(self, name, answer):
        """What the kubelet does from now on for a workload or one pod: a key of ANSWERS."""
        self._script.set(name, {"resize": ANSWERS[answer]})

    def direct(self, name, **annotations):
        """Gives a workload, a pod or a node any of the simulator's annotations: pod_memory_limit="1Gi"."""
        annotations = {key.replace("_", "-"): value for key, value in annotations.items()}
        if name in self._sim.nodes():
            self._sim.annotate("Node", name, None, annotations)
        else:
            self._script.set(name, annotations)

    def fault(self, name, kind, value=True):
        """Gives a workload, a pod or a node a fault, or with False takes it away.

        The kinds are the keys of POD_FAULTS and PRESSURES. Pressure is always a node's: for a workload or a
        pod, that of the nodes where it runs now.
        """
        is_node = name in self._sim.nodes()
        if kind in PRESSURES:
            for node in [name] if is_node else self._nodes_of(name):
                self._press(node, PRESSURES[kind], value)
        elif is_node:
            self._sim.annotate("Node", name, None, {NODE_FAULTS[kind]: "true" if value else None})
        else:
            self._script.set(name, {POD_FAULTS[kind]: "true" if value else None})

    def _nodes_of(self, name):
        pods = self.pods(name) or [self.kube.get("Pod", name, self.namespace)]
        return {pod["spec"]["nodeName"] for pod in pods}

    def _press(self, node, pressure, value):
        before = self.kube.get("Node", node)["metadata"]["annotations"].get(f"{PREFIX}pressure", "")
        after = set(before.split(",")) - {"", pressure} | ({pressure} if value else set())
        self._sim.annotate("Node", node, None, {"pressure": ",".join(sorted(after)) or None})

    def pods(self, name="web"):
        pods = self.kube.list("Pod", self.namespace, labels=f"{WORKLOAD_LABEL}={name}")
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def sizes(self, name="web", container="app", enacted=False):
        """The container's `resources` in each pod, by pod name: from its spec, or else from its status."""
        part, keys = (("status", ("containerStatuses", "initContainerStatuses")) if enacted
                      else ("spec", ("containers", "initContainers")))
        return [each["resources"] for pod in self.pods(name) for key in keys
                for each in pod[part].get(key, []) if each["name"] == container]

    def requests(self, resource, name="web", **options):
        """One request from each pod: ["500m", "250m"]."""
        return [each.get("requests", {}).get(resource) for each in self.sizes(name, **options)]

    def resize(self, pod, container="app", **resources):
        """Resizes a pod by hand: requests={"cpu": "1"}."""
        patch = {"spec": {"containers": [{"name": container, "resources": resources}]}}
        self.kube.patch("Pod", pod, self.namespace, patch, "resize", "strategic")

    def hpa_path(self, name=""):
        return f"/apis/autoscaling/v2/namespaces/{self.namespace}/horizontalpodautoscalers/{name}"

    def autoscale(self, name, replicas=1, tuned=True):
        """At 80% of CPU, with no room to change the number of replicas."""
        metric = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}
        self.kube.request("POST", self.hpa_path(), {
            "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": name, "annotations": {"attune.io/auto-tune": "true"} if tuned else {}},
            "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
                     "minReplicas": replicas, "maxReplicas": replicas,
                     "metrics": [{"type": "Resource", "resource": metric}]}})

    def annotate_namespace(self, key, value):
        self.kube.patch("Namespace", self.namespace, None, {"metadata": {"annotations": {key: value}}})

    # Policies and defaults. Keyword arguments are fields of `spec`.

    def policy(self, name="web", type="Auto", kind="Deployment", **spec):
        """A quick Percentile policy, for the workload of the same name unless targetRef is given."""
        base = merged(QUICK | PERCENTILE, {"targetRef": spec.pop("targetRef", {"kind": kind, "name": name}),
                                           "updateStrategy": {"type": type}})
        return self._create("AttunePolicy", name, merged(base, spec))

    def namespace_defaults(self, name="team", **spec):
        return self._create("AttuneNamespaceDefaults", name, spec)

    def cluster_defaults(self, name="global", **spec):
        self._cluster_defaults.add(name)
        return self._create("AttuneDefaults", name, spec)

    def edit(self, kind, name, **spec):
        """None removes a field."""
        return self.kube.patch(kind, name, self.namespace, {"spec": spec})

    def _create(self, kind, name, spec):
        obj = {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
        return self.kube.create(obj, self.namespace, fieldValidation="Strict")

    # What the aggregator has said and done.

    def status(self, policy="web"):
        return self.kube.get("AttunePolicy", policy, self.namespace).get("status", {})

    def present_status(self, policy="web"):
        """For use in a wait: it fails while status still describes the spec from before an edit."""
        stored = self.kube.get("AttunePolicy", policy, self.namespace)
        status = stored.get("status", {})
        assert status.get("observedGeneration") == stored["metadata"]["generation"], status
        return status

    def condition(self, type, policy="web"):
        """{} if there is none."""
        return condition_in(self.status(policy), type)

    def wait_for_condition(self, type, status, reason, policy="web"):
        def reached():
            seen = condition_in(self.present_status(policy), type)
            assert (seen.get("status"), seen.get("reason")) == (status, reason), seen
            return seen

        return self.wait_for(reached, f"{type}={status}/{reason} on {policy}")

    def recommendation(self, policy="web", workload=None, container="app"):
        """The container's entry in status; {} if there is none."""
        return next((each for entry in self.status(policy).get("recommendations", [])
                     for each in entry.get("containers", [])
                     if (entry["workload"], each["name"]) == (workload or policy, container)), {})

    def wait_for_requests(self, resource, want, name="web", **options):
        """Waits until the kubelets have enacted these requests, in any order."""
        def reached():
            assert sorted(self.requests(resource, name, enacted=True, **options)) == sorted(want)
            return True

        self.wait_for(reached, f"{resource} requests of {name} to be {want}")

    def wait_for_hold(self, reason, policy="web"):
        def held():
            holds = self.present_status(policy).get("holds", [])
            assert any(each["reason"] == reason for each in holds), holds
            return next(each for each in holds if each["reason"] == reason)

        return self.wait_for(held, f"a hold for {reason} on {policy}")

    def wait_for_event(self, reason, policy="web"):
        return self.wait_for(lambda: self.events(policy, reason), f"the Event {reason} on {policy}")[0]

    def wait_for_history(self, result, policy="web"):
        """The rows with this result, once there is one."""
        return self.wait_for(lambda: [row for row in self.status(policy).get("resizeHistory", [])
                                      if row["result"] == result], f"a {result} row in the history")

    def wait_for_passes(self, count=3, policy="web"):
        """Lets the aggregator look at the policy a few more times, to show that something does not happen."""
        def passes():
            return self._aggregator.metric("attune_reconcile_duration_seconds_count",
                                           namespace=self.namespace, policy=policy) or 0

        goal = passes() + count
        self.wait_for(lambda: passes() >= goal, f"{count} more passes over {policy}")

    def record(self, pod):
        """What the aggregator has noted on a pod."""
        return json.loads(pod["metadata"].get("annotations", {}).get("attune.io/resize", "{}"))

    def events(self, policy="web", reason=None):
        about = f"involvedObject.kind=AttunePolicy,involvedObject.name={policy}"
        return self.kube.list("Event", self.namespace, fields=about + (f",reason={reason}" if reason else ""))

    def resizes(self):
        """Its writes of sizes, less those that lost a race with a kubelet and so changed nothing."""
        return [each for each in self.writes("pods", "resize") if each["responseStatus"]["code"] != 409]

    def writes(self, resource, subresource=None):
        """Audit records of the aggregator's writes here, refused ones too. `subresource` may be "*"."""
        return [event for event in self._control_plane.audit_events()
                if event["user"].get("username") == USER and event["verb"] not in ("get", "list", "watch")
                and (about := event.get("objectRef", {})).get("namespace") == self.namespace
                and about["resource"] == resource and subresource in ("*", about.get("subresource"))]

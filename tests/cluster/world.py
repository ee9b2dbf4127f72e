"""One test's view of the cluster: a namespace, its nodes, and the workloads and policies in it.

Resources and usage are dictionaries of quantities, {"cpu": "250m", "memory": "64Mi"}. Usage may also have
"cache", memory that is charged to the container but is not in its working set.
"""

import json

from aggregator_process import USER
from lab.support import wait_for
from stand_in_nodes import ANSWERS, POOL_LABEL, WORKLOAD_LABEL, amount

__all__ = ["World", "amount", "merged", "pinned"]

API_VERSION = "attune.io/v1alpha1"
REQUESTS = {"cpu": "500m", "memory": "256Mi"}
USAGE = {"cpu": "100m", "memory": "64Mi"}
QUICK = {"metricsSource": {"queryStep": "1s", "minimumDataPoints": 2}, "updateStrategy": {"cooldown": "1s"}}


def merged(base, changes):
    """`base` with `changes` laid over it, at every depth. None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        result[key] = merged(result.get(key) or {}, value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


def pinned(size, **more):
    """Settings for one resource under which the recommendation is `size`, whatever the usage."""
    return {"minAllowed": size, "maxAllowed": size, **more}


class World:
    def __init__(self, control_plane, namespace, aggregator, nodes):
        self.kube = control_plane.kube
        self.namespace = namespace
        self._control_plane = control_plane
        self._aggregator = aggregator
        self._nodes = nodes
        self._cluster_defaults = set()
        self.add_node()

    def close(self):
        """Removes at once what the next test's aggregator would act on."""
        for name in self._cluster_defaults:
            self.kube.delete("AttuneDefaults", name)
        for policy in self.kube.list("AttunePolicy", self.namespace):
            name = policy["metadata"]["name"]
            self.kube.patch("AttunePolicy", name, self.namespace, {"metadata": {"finalizers": None}})
            self.kube.delete("AttunePolicy", name, self.namespace)

    def wait_for(self, condition, what, timeout=60):
        """Like lab.support.wait_for, but gives up at once if the aggregator or the nodes have died."""
        __tracebackhide__ = True

        def checked():
            self._aggregator.check_alive()
            self._nodes.check()
            return condition()

        return wait_for(checked, what, timeout)

    # Nodes and workloads.

    def add_node(self, **capacity):
        """Returns its name. There is one from the start, with 8 CPUs and 32Gi."""
        return self._nodes.add(capacity)

    def deployment(self, name="web", replicas=1, requests=REQUESTS, limits=None, usage=USAGE, **options):
        return self.workload("Deployment", name, replicas, requests, limits, usage, **options)

    def workload(self, kind, name="web", replicas=1, requests=REQUESTS, limits=None, usage=USAGE,
                 containers=("app",), sidecars=(), metadata=None):
        """A Deployment, StatefulSet or DaemonSet whose containers are all alike. Returns once it is up."""
        labels = {WORKLOAD_LABEL: name}
        common = {"image": "stand-in", "resources": {"requests": requests or {}, "limits": limits or {}}}
        pod = {
            "containers": [common | {"name": each} for each in containers],
            "initContainers": [common | {"name": each, "restartPolicy": "Always"} for each in sidecars],
            "nodeSelector": {POOL_LABEL: self.namespace},
            "tolerations": [{"operator": "Exists"}],
            "terminationGracePeriodSeconds": 0,
        }
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        if kind == "DaemonSet":
            replicas = len(self._nodes.names)
        else:
            spec["replicas"] = replicas
        if kind == "StatefulSet":
            spec["podManagementPolicy"] = "Parallel"

        self._nodes.usage[name] = dict.fromkeys([*containers, *sidecars], usage)
        metadata = merged({"name": name, "namespace": self.namespace, "labels": labels}, metadata or {})
        self.kube.create({"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": spec})
        count = "numberAvailable" if kind == "DaemonSet" else "availableReplicas"
        self.wait_for(lambda: self.kube.get(kind, name, self.namespace)["status"].get(count, 0) == replicas,
                      f"{kind} {name} to be available")
        return name

    def use(self, name, usage, container="app"):
        """Sets the usage of a workload, or of one pod. None makes the container unmeasurable."""
        self._nodes.usage[name] = self._nodes.usage.get(name, {}) | {container: usage}

    def backfill(self, name, seconds, age=0, usage=None):
        """Reports past usage of a workload. Data keeps the step in force, so make the policy first."""
        self._nodes.backfill(name, usage, seconds, age)

    def answer_resizes(self, name, answer):
        """What the kubelet does from now on for a workload or one pod: a key of stand_in_nodes.ANSWERS."""
        assert answer in ANSWERS
        self._nodes.answers[name] = answer

    def fault(self, name, kind, value=True):
        """Gives a workload, a pod or a node a fault, or with False takes it away.

        Workloads and pods: "not_ready", "crash_loop", "silent". Nodes: "not_ready", "silent",
        "memory_pressure", "disk_pressure", "pid_pressure".
        """
        raise NotImplementedError(f"the stand-in nodes cannot set {kind}={value} on {name}")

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

    def annotate_namespace(self, key, value):
        self.kube.patch("Namespace", self.namespace, None, {"metadata": {"annotations": {key: value}}})

    # Policies and defaults. Keyword arguments are fields of `spec`.

    def policy(self, name="web", type="Auto", kind="Deployment", **spec):
        """A policy with short timings, for the workload of the same name unless targetRef is given."""
        base = merged(QUICK, {"targetRef": spec.pop("targetRef", {"kind": kind, "name": name}),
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

    def condition(self, type, policy="web"):
        """{} if there is none."""
        return next((each for each in self.status(policy).get("conditions", []) if each["type"] == type), {})

    def wait_for_condition(self, type, status, reason, policy="web"):
        def reached():
            seen = self.condition(type, policy)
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
            holds = self.status(policy).get("holds", [])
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

    def writes(self, resource, subresource=None):
        """Audit records of the aggregator's writes here, refused ones too. `subresource` may be "*"."""
        return [event for event in self._control_plane.audit_events()
                if event["user"]["username"] == USER and event["verb"] not in ("get", "list", "watch")
                and (about := event.get("objectRef", {})).get("namespace") == self.namespace
                and about["resource"] == resource and subresource in ("*", about.get("subresource"))]

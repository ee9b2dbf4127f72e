"""Bare pods on a simulator's nodes, directed by annotations."""

from lab.kube import has_condition
from simulator_process import PREFIX


class Pods:
    def __init__(self, kube, namespace, sim):
        self._kube, self._namespace, self._sim = kube, namespace, sim

    def create(self, name, directions=None, resources=None, **spec):
        annotations = {PREFIX + key: value for key, value in (directions or {}).items()}
        containers = [{"name": "app", "image": "none", "resources": resources or {}}]
        self._kube.create({"apiVersion": "v1", "kind": "Pod",
                           "metadata": {"name": name, "annotations": annotations},
                           "spec": {"containers": containers, **self._sim.placement, **spec}},
                          self._namespace)

    def direct(self, name, directions):
        self._sim.annotate("Pod", name, self._namespace, directions)

    def resize(self, name, resources):
        self._kube.patch("Pod", name, self._namespace,
                         {"spec": {"containers": [{"name": "app", "resources": resources}]}},
                         subresource="resize", type="strategic")

    def wait(self, name, condition, what):
        """Returns the pod's status once `condition` holds for the pod."""
        __tracebackhide__ = True

        def reached():
            pod = self._kube.get("Pod", name, self._namespace)
            assert pod["status"].get("containerStatuses") and condition(pod), pod["status"]
            return pod["status"]

        return self._sim.wait_for(reached, f"pod {name} to {what}")

    def ready(self, name):
        return self.wait(name, lambda pod: has_condition(pod, "Ready"), "be ready")

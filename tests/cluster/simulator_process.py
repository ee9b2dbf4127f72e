"""The real attune-sim as a child process, with short intervals and nodes of its own."""

import signal

from child_process import ChildProcess
from lab.kube import has_condition
from lab.support import wait_for

PREFIX = "sim.attune.io/"
POOL_LABEL = "test.attune.io/pool"
CAPACITY = {"cpu": "8", "memory": "32Gi", "pods": "110"}


class Simulator(ChildProcess):
    """Only pods whose spec includes `placement` land on its nodes. `aggregator` may be None."""

    def __init__(self, program, control_plane, name, aggregator, folder):
        super().__init__("the simulator", folder / "simulator.log")
        self.name = name
        self.placement = {"nodeSelector": {POOL_LABEL: name}, "tolerations": [{"operator": "Exists"}]}
        self._kube = control_plane.kube
        self._added = 0
        self._command = [
            program, "run", f"--kubeconfig={control_plane.simulator_kubeconfig}", f"--name={name}",
            f"--node-prefix={name}-sim-", f"--label={POOL_LABEL}={name}", "--sample-interval=200ms",
            "--report-interval=400ms", "--restart-delay=1s", "--job-time=2s", "--log-level=debug"]
        if aggregator:
            self._command += [f"--aggregator={aggregator.ingest_url}", f"--ca-file={aggregator.ca_file}"]

    def start(self, *flags):
        """`flags` override ours."""
        self._spawn([*self._command, *flags])

    def restart(self, *flags):
        self.stop()
        self.start(*flags)

    def stop(self):
        # A signal that comes before the program has set up its loop ends it without its help.
        super().stop(accepted=(0, -signal.SIGTERM))

    def wait_for(self, condition, what, timeout=60):
        """Like lab.support.wait_for, but gives up at once if the simulator has died."""
        __tracebackhide__ = True
        return wait_for(lambda: self.check_alive() or condition(), what, timeout, interval=0.1)

    def nodes(self):
        """Their names."""
        nodes = self._kube.list("Node", labels=f"{POOL_LABEL}={self.name}")
        return [each["metadata"]["name"] for each in nodes]

    def add_node(self, **capacity):
        """Returns its name once it is ready. The default is 8 CPUs and 32Gi."""
        name = f"{self.name}-{self._added}"
        self._added += 1
        room = CAPACITY | capacity
        self._kube.create({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {POOL_LABEL: self.name},
                         "annotations": {f"{PREFIX}node": self.name}},
            "spec": {"taints": [{"key": POOL_LABEL, "effect": "NoSchedule"}]},
            "status": {"capacity": room, "allocatable": room},
        })
        self.wait_for(lambda: has_condition(self._kube.get("Node", name), "Ready"), f"{name} to be ready")
        return name

    def remove_nodes(self):
        for name in self.nodes():
            self._kube.delete("Node", name)

    def annotate(self, kind, name, namespace, settings):
        """Sets annotations, whose keys are given without the simulator's prefix. None removes one."""
        annotations = {PREFIX + key: value for key, value in settings.items()}
        self._kube.patch(kind, name, namespace, {"metadata": {"annotations": annotations}})

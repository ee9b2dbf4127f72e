"""Fixtures for the tests that need a control plane but no real node. Most tests need only `world`."""

import contextlib
import runpy
import types

import pytest
import yaml

from aggregator_process import ACCOUNT, NAMESPACE, Aggregator
from lab.layout import REPOSITORY
from lab.proxy import FaultProxy
from lab.support import run
from stand_in_nodes import StandInNodes
from world import World, merged

ACCESS_KINDS = {"ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
# A lab can outlive the tests, and Helm refuses to install over objects that lack these marks.
HELM_OWNERSHIP = {
    "labels": {"app.kubernetes.io/managed-by": "Helm"},
    "annotations": {"meta.helm.sh/release-name": "attuned", "meta.helm.sh/release-namespace": NAMESPACE},
}


@pytest.fixture(scope="session")
def crds(kube):
    kube.apply_yaml(REPOSITORY / "packaging/crds.yaml")


@pytest.fixture(scope="session")
def aggregator_kubeconfig(control_plane, kube, crds):
    """Installs the chart's accounts and roles, and gives the aggregator's credentials."""
    kube.create_namespace(NAMESPACE)
    version = kube.request("GET", "/version")["gitVersion"]
    chart = control_plane.helm("template", "attuned", REPOSITORY / "packaging/chart",
                               "--namespace", NAMESPACE, "--kube-version", version)
    for obj in yaml.safe_load_all(chart.stdout):
        if obj and obj["kind"] in ACCESS_KINDS:
            kube.apply(merged(obj, {"metadata": HELM_OWNERSHIP}), NAMESPACE)
    return control_plane.kubeconfig_for(ACCOUNT, NAMESPACE)


@pytest.fixture(scope="session")
def wire(tmp_path_factory):
    """The messages of lib/wire/report.proto."""
    folder = tmp_path_factory.mktemp("wire")
    run("protoc", f"--proto_path={REPOSITORY / 'lib/wire'}", f"--python_out={folder}", "report.proto")
    return types.SimpleNamespace(**runpy.run_path(str(folder / "report_pb2.py")))


@pytest.fixture
def aggregator(build_dir, kube, aggregator_kubeconfig, tmp_path):
    """An aggregator_process.Aggregator that is running, with no history. A failed test shows its log."""
    process = Aggregator(build_dir / "attune-aggregator", kube, aggregator_kubeconfig, tmp_path)
    with contextlib.ExitStack() as stack:
        stack.callback(lambda: print(process.log()))
        stack.callback(process.stop)
        process.start()
        yield process


@pytest.fixture
def api_proxy(control_plane, kube, aggregator):
    """A lab.proxy.FaultProxy through which the aggregator, with its usual rights, reaches the API server."""
    with FaultProxy(control_plane) as proxy:
        aggregator.kubeconfig = proxy.kubeconfig(kube.token(ACCOUNT, NAMESPACE))
        aggregator.restart()
        yield proxy
        aggregator.stop()


@pytest.fixture
def world(control_plane, namespace, aggregator, wire):
    """A world.World."""
    with contextlib.closing(StandInNodes(control_plane.kube, namespace, aggregator, wire)) as nodes:
        with contextlib.closing(World(control_plane, namespace, aggregator, nodes)) as made:
            yield made


@pytest.fixture
def proxy(control_plane, aggregator):
    """A FaultProxy that the aggregator has been restarted behind. Ask for it before `world`."""
    with FaultProxy(control_plane) as made:
        made.config = made.kubeconfig(control_plane.kube.token(ACCOUNT, NAMESPACE))
        aggregator.restart(kubeconfig=made.config)
        yield made
        aggregator.stop()

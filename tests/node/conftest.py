"""Fixtures for tests on a real kernel and kubelet."""

import pytest

from lab.node_kind import NodeKind, wanted_traits


def pytest_collection_modifyitems(config, items):
    driver = NodeKind.of(wanted_traits()).cgroup_driver
    others = [test for test in items
              if (marker := test.get_closest_marker("cgroup_driver")) and marker.args[0] != driver]
    config.hook.pytest_deselected(items=others)
    items[:] = [test for test in items if test not in others]


@pytest.fixture(scope="session")
def node(running_lab):
    """A lab.node.Node."""
    return running_lab.node


@pytest.fixture(scope="session")
def installed(running_lab, node, uncaptured):
    """A lab.release.Release: the chart and the image, running on the node."""
    with uncaptured():
        running_lab.release.install()
    return running_lab.release

"""Fixtures for tests on a real kernel and kubelet."""

import pytest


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

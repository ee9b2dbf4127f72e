"""Fixtures for the tests that need a control plane but no real node."""

import pytest

from lab.layout import REPOSITORY


@pytest.fixture(scope="session")
def crds(kube):
    kube.apply_yaml(REPOSITORY / "packaging/crds.yaml")

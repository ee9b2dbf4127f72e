"""A real Kubernetes cluster on one machine, for tests, benchmarks and the demo.

See docs/development.md for the whole picture; `lab.session.open_lab` is the way in.
"""

from .kube import ApiError, Kube
from .support import LabError, wait_for

__all__ = ["ApiError", "Kube", "LabError", "wait_for"]

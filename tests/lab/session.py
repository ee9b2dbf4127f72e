"""Taking turns at the machine's one lab: starting it, reusing it and removing it."""

import contextlib
import fcntl
import os
import shutil
from dataclasses import dataclass

from . import binaries, pki
from .control_plane import ControlPlane
from .layout import LOCK, LOGS, STATE
from .sandbox import Sandbox
from .support import say

MANIFEST = STATE / "lab.json"  # Written once the lab is whole.


@dataclass
class Lab:
    control_plane: ControlPlane
    reused: bool


@contextlib.contextmanager
def open_lab(kubernetes=binaries.DEFAULT_KUBERNETES, audit=True, keep=False):
    """Waits for its turn, then yields a Lab with the calling thread inside the lab's network."""
    with _turn():
        remove()
        folder = binaries.find(kubernetes)
        STATE.mkdir(parents=True, mode=0o700)
        shutil.rmtree(LOGS, ignore_errors=True)
        LOGS.mkdir()
        sandbox = Sandbox.create()
        try:
            say(f"Starting a Kubernetes {kubernetes} control plane")
            sandbox.enter()
            sandbox.wire()
            pki.create_authority()
            control_plane = ControlPlane(folder)
            control_plane.start(sandbox, audit)
            yield Lab(control_plane, False)
        finally:
            sandbox.destroy()
            remove()


def remove():
    if sandbox := Sandbox.find():
        sandbox.destroy()
    shutil.rmtree(STATE, ignore_errors=True)


@contextlib.contextmanager
def _turn():
    # O_CREAT is refused on another user's file in a shared folder, and flock needs no right to write.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(LOCK, os.O_CREAT | os.O_EXCL, 0o644))
        LOCK.chmod(0o644)
    with open(LOCK) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for the lab, which another command is using (it holds {LOCK})")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield

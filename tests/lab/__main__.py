"""`./dev lab`."""

import argparse
import os
import signal
import sys

from . import binaries
from .layout import STATE
from .session import find_lab, open_lab, remove_lab
from .support import LabError, run_main, say


def node_count(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of nodes, 1 or more")
    return int(text)


def up(arguments):
    with open_lab(not arguments.sim, arguments.kubernetes, simulated=arguments.sim) as lab:
        if not arguments.bare and not arguments.sim:
            lab.release.install()
        lab.keep()
    say("The lab is up. Try `./dev lab exec kubectl get pods -A`; remove it with `./dev lab down`")


def down(_):
    say("The lab is removed" if remove_lab() else "No lab was running")


def _enter():
    lab = find_lab()
    if not lab:
        raise LabError("no lab is running; start one with ./dev lab up")
    lab.sandbox.enter()
    return lab


def _become(command, environment):
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that.
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        print(f"error: {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


def execute(arguments):
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        raise LabError("lab exec needs a command")
    _become(command, _enter().control_plane.environment())


def ssh(arguments):
    node = _enter().node
    if not node:
        raise LabError("the running lab has no real node")
    os.chdir(STATE)
    _become([*node.ssh(), *arguments.command], os.environ)


def tools(_):
    print(binaries.find())


def main():
    parser = argparse.ArgumentParser(prog="./dev lab", description="A real cluster on this machine.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name, action, summary):
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        return command

    start = add("up", up, "start the lab and install attuned, or upgrade it in a running lab")
    kinds = start.add_mutually_exclusive_group()
    kinds.add_argument("--bare", action="store_true", help="do not build or install attuned")
    kinds.add_argument("--sim", type=node_count, default=0, metavar="N",
                       help="N simulated nodes in place of the real one")
    start.add_argument("--kubernetes", choices=binaries.KUBERNETES_RELEASES,
                       default=binaries.DEFAULT_KUBERNETES, help="its version (default: %(default)s)")
    add("exec", execute, "run a command with kubectl, helm, our programs and KUBECONFIG set").add_argument(
        "command", nargs=argparse.REMAINDER)
    add("ssh", ssh, "open a shell on the node, or run a command there").add_argument(
        "command", nargs=argparse.REMAINDER)
    add("down", down, "remove the lab")
    add("tools", tools, "print the folder that holds kubectl and helm, fetching them if need be")
    arguments = parser.parse_args()
    arguments.action(arguments)


if __name__ == "__main__":
    run_main(main)

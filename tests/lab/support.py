"""Progress lines, commands and waiting."""

import shlex
import signal
import subprocess
import sys
import time


class LabError(Exception):
    """A failure whose message is all that the user needs."""


def say(message):
    """Reports progress on standard error, which leaves standard output to results."""
    print(f"==> {message}", file=sys.stderr, flush=True)


def tail(path, lines=20):
    """The end of a log file."""
    return "\n".join(path.read_text(errors="replace").splitlines()[-lines:])


def run(*command, input=None, check=True, timeout=300, **options):
    """Runs a command to its end and returns the CompletedProcess, with its output as text.

    `input` is text; pass an open file as `stdin` for anything else.
    """
    words = [str(word) for word in command]
    if input is None:
        options.setdefault("stdin", subprocess.DEVNULL)
    try:
        result = subprocess.run(words, input=input, capture_output=True, text=True, errors="replace",
                                timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        raise LabError(f"{shlex.join(words)}: no result after {timeout} s") from None
    except FileNotFoundError:
        raise LabError(f"{words[0]}: no such program") from None
    if check and result.returncode != 0:
        output = (result.stdout + result.stderr).strip()
        raise LabError(f"{shlex.join(words)}: exit status {result.returncode}\n{output}")
    return result


def wait_for(condition, what, timeout=60, interval=0.2):
    """Calls `condition` until it returns something true, and returns that.

    `what` completes "waiting for ...". An AssertionError from `condition` also means "not yet", and the
    last one becomes the cause of the TimeoutError, so an `assert` inside shows what was seen instead.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            value, cause = condition(), None
        except AssertionError as error:
            value, cause = None, error
        if value:
            return value
        if time.monotonic() >= deadline:
            raise TimeoutError(f"gave up after {timeout} s waiting for {what}") from cause
        time.sleep(interval)


def run_main(main):
    """Runs a script's main function, so that a signal cleans up and a known failure is one message."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        sys.exit(main())
    except (LabError, TimeoutError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

"""Every linter, over every file of its kind."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Command = list[str]

BUILD = "build-sanitize"


def _source_files() -> Iterator[Path]:
    for folder, children, files in os.walk("."):
        if folder == ".":
            children[:] = [name for name in children if not _is_generated(name)]
        yield from (Path(folder, name) for name in files)


def _is_generated(folder: str) -> bool:
    return folder.partition("-")[0] in ("build", "dist") or (folder.startswith(".") and folder != ".ci")


def _is_shell_script(path: Path) -> bool:
    with path.open("rb") as file:
        first_line = file.readline(80).strip()
    return path.suffix == ".sh" or (first_line.startswith(b"#!") and first_line.endswith(b"sh"))


def _output(command: Command) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def _bpf_flags(path: Path) -> list[str]:
    """Meson leaves custom targets out of compile_commands.json, but Ninja knows their commands."""
    for entry in json.loads(_output(["ninja", "-C", BUILD, "-t", "compdb"])):
        if entry["file"] == f"../{path}":
            words = shlex.split(entry["command"])
            return words[1:words.index("-c")]
    return []


def _commands(files: list[Path]) -> Iterator[Command]:
    c_files = [path for path in files if path.suffix in (".c", ".h")]
    python = [path for path in files if path.suffix == ".py"]
    chart = Path("packaging/chart")
    if any(chart in path.parents for path in files):
        tools = _output([sys.executable, "-B", "-m", "lab", "tools"]).strip()
        yield [f"{tools}/helm", "lint", "--strict", "--quiet", str(chart)]

    for command, paths in (
        (["clang-format-19", "--dry-run", "--Werror"], c_files),
        (["shellcheck", "--external-sources"], [path for path in files if _is_shell_script(path)]),
        ([sys.executable, "-m", "flake8"], python),
        ([sys.executable, "-m", "mypy", "--strict", "--scripts-are-modules", f"--cache-dir={BUILD}/mypy"],
         [path for path in python if path.parts[0] != "tests"]),
    ):
        if paths:
            yield command + [str(path) for path in paths]

    for path in c_files:
        if path.name.endswith(".bpf.c"):
            yield ["clang-tidy-19", "--quiet", str(path), "--", *_bpf_flags(path)]
        elif path.suffix == ".c":
            yield ["clang-tidy-19", "--quiet", "-p", BUILD, str(path)]


def _passes(command: Command) -> bool:
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", flush=True)
        return False
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def _title(command: Command) -> str:
    if command[0] == sys.executable:
        return command[2]
    name = Path(command[0]).name
    if name.startswith("clang-tidy"):
        return f"{name} {next(word for word in command if word.endswith('.c'))}"
    return name


def failures(paths: list[str]) -> list[str]:
    """Lints those files and folders, or else all, from the repository's root. Names the checks that fail."""
    files = sorted(_source_files())
    if paths:
        chosen = {Path(os.path.relpath(path)) for path in paths}
        if unknown := [f"{path}: no such file" for path in chosen if not path.exists()]:
            return unknown
        files = [path for path in files if chosen & {path, *path.parents}]
    commands = list(_commands(files))
    print(f"==> Running {len(commands)} lint checks over {len(files)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return [_title(command) for command, ok in zip(commands, pool.map(_passes, commands)) if not ok]

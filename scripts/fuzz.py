"""./dev fuzz: builds the targets in tests/fuzz with libFuzzer, and runs one after the other."""

import argparse
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

BUILD = Path("build-fuzz")
SEEDS = Path("tests/fuzz/corpus")
SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


def duration(text: str) -> int:
    seconds = sum(int(count) * SECONDS_IN[unit] for count, unit in re.findall(r"(\d+)([hms])", text))
    if not seconds or not re.fullmatch(r"(\d+[hms])+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a duration such as 30s, 10m or 1h30m")
    return seconds


def build(names: list[str]) -> bool:
    print(f"==> Building in {BUILD}/", file=sys.stderr)
    if not (BUILD / "build.ninja").exists():
        setup = subprocess.run(
            ["meson", "setup", BUILD, "-Dfuzz=true", "-Dbpf=disabled", "-Dbuildtype=debug",
             "-Doptimization=1", "-Db_sanitize=address,undefined", "-Db_lundef=false",
             "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all"],
            env=os.environ | {"CC": "clang-19"}, stdout=subprocess.PIPE, text=True)
        if setup.returncode:
            print(setup.stdout, file=sys.stderr)
            return False
    targets = [f"tests/fuzz/{name}" for name in names]
    return subprocess.run(["ninja", "-C", str(BUILD), "--quiet", *targets], stdout=sys.stderr).returncode == 0


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def last_figure(pattern: str, text: str) -> int:
    return int(["0", *re.findall(pattern, text)][-1])


def fuzz(name: str, seconds: int) -> bool:
    grown, findings, log = BUILD / "corpus" / name, BUILD / "findings", BUILD / f"{name}.log"
    for folder in grown, findings:
        folder.mkdir(parents=True, exist_ok=True)
    environment = {
        "G_SLICE": "always-malloc",
        "G_DEBUG": "fatal-criticals",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    before = children_cpu_seconds()
    with log.open("w") as output:
        status = subprocess.run(
            [BUILD / "tests/fuzz" / name, f"-max_total_time={seconds}", "-timeout=60", "-print_funcs=0",
             "-print_final_stats=1", f"-artifact_prefix={findings}/{name}-", grown, SEEDS / name],
            env=environment | dict(os.environ), stdout=output, stderr=output).returncode
    cpu = children_cpu_seconds() - before
    text = log.read_text(errors="replace")
    runs, edges = last_figure(r"executed_units: (\d+)", text), last_figure(r" cov: (\d+)", text)
    verdict = f"FAILED, see {log}" if status else "ok"
    print(f"{name:<12}{runs:>11,} runs{cpu:>7.0f} s of CPU{edges:>7,} edges  {verdict}", flush=True)
    return status == 0


def main() -> int:
    os.chdir(Path(__file__).resolve().parent.parent)
    known = sorted(path.name for path in SEEDS.iterdir())
    parser = argparse.ArgumentParser(prog="./dev fuzz", description="Search for input that breaks a parser.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(known)} (default all)")
    parser.add_argument("--time", type=duration, default="10m", metavar="DURATION",
                        help="for each target (default %(default)s)")
    arguments = parser.parse_intermixed_args()
    names = arguments.names or known
    for name in names:
        if name not in known:
            parser.error(f"no target is named '{name}'; there are: {' '.join(known)}")
    if not build(names):
        return 2
    passed = [fuzz(name, arguments.time) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)

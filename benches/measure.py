"""Runs and times whole processes, and prints Markdown tables, for the scripts beside this file."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

PROJECT = Path(__file__).resolve().parent.parent
START_UP_RUNS = 10
# What is left after subtracting start-up can be nothing, and ratios divide by it.
SHORTEST_SECONDS = 0.0001


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    stats: dict[str, int]
    """What `--stats` wrote; empty for a peer."""


@dataclass(frozen=True)
class Runtime:
    name: str
    command: Sequence[str]
    suffix: str

    def run(self, program: Path, expected: str) -> Run:
        """Runs this runtime's version of `program`, and ends the script unless it prints `expected`."""
        source = str(program.with_suffix(self.suffix))
        if self.suffix != ".sl":
            return Run(*run_checked([*self.command, source], expected), stats={})
        with tempfile.NamedTemporaryFile() as stats:
            measured = run_checked([*self.command, "--stats", stats.name, source], expected)
            return Run(*measured, stats=json.loads(Path(stats.name).read_text()))

    def start_up(self) -> Run:
        """The fastest run of an empty program."""
        with tempfile.TemporaryDirectory() as folder:
            empty = Path(folder, "empty" + self.suffix)
            empty.write_text("function main() {}" if self.suffix == ".sl" else "")
            return fastest(self.run(empty, "") for _ in range(START_UP_RUNS))


def fail(message: str) -> NoReturn:
    """Exits with status 2, since 1 means that a bar was missed."""
    print(message, file=sys.stderr)
    sys.exit(2)


def run_checked(command: Sequence[str], expected: str) -> tuple[float, float]:
    """The wall seconds and peak resident megabytes of one process."""
    seconds, megabytes, printed = run_process(command)
    if printed != expected:
        fail(f"{shlex.join(command)}: printed {printed[:80]!r}, not {expected[:80]!r}")
    return seconds, megabytes


def run_process(
    command: Sequence[str], folder: Path | None = None, environment: dict[str, str] | None = None
) -> tuple[float, float, str]:
    """The same, and what it printed."""
    start = time.perf_counter()
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, cwd=folder, env=environment)
    except OSError as error:
        fail(f"Cannot run {command[0]}: {error.strerror}")
    with process:
        assert process.stdout is not None
        printed = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        fail(f"{shlex.join(command)}: exit status {process.returncode}")
    return seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10), printed


def peak_megabytes(command: Sequence[str], folder: Path, environment: dict[str, str]) -> float:
    """By GNU time. A process's own figure is never below its parent's, and Python's is large."""
    with tempfile.NamedTemporaryFile() as report:
        run_process(["time", "--format=%M", f"--output={report.name}", *command], folder, environment)
        return int(Path(report.name).read_text()) / 1024


def fastest(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)


def net_seconds(runs: Iterable[Run], start_up: Run) -> float:
    return max(fastest(runs).seconds - start_up.seconds, SHORTEST_SECONDS)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def argument_parser(description: str | None, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to measure (default: everything)")
    parser.add_argument("--tuber", metavar="FILE", help="the binary to time (default: build one with --release)")
    parser.add_argument("--flags", default="", help="more options for tuber, as in --flags='--splitting off'")
    parser.add_argument("--runs", type=positive, default=runs, metavar="N", help=f"take the least of N (default: {runs})")
    parser.add_argument("--check", action="store_true", help="exit with status 1 if a bar is missed")
    return parser


def selected(names: Sequence[str], known: Sequence[str]) -> Sequence[str]:
    if unknown := [name for name in names if name not in known]:
        fail(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(known)}")
    return names or known


def build_tuber(binary: str = "tuber") -> str:
    command = ["cargo", "build", "--release", "--bin", binary, "--message-format=json-render-diagnostics"]
    try:
        build = subprocess.run(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        fail(f"Cannot build tuber: {error}")
    messages = map(json.loads, build.stdout.splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))


def tuber(arguments: argparse.Namespace, *flags: str) -> Runtime:
    return Runtime("tuber", [arguments.tuber or build_tuber(), "run", *flags, *shlex.split(arguments.flags)], ".sl")


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(titles: Sequence[str]) -> None:
    print_row(titles)
    print_row(["---"] + ["--:"] * (len(titles) - 1))


def conclude(misses: Sequence[str], check: bool) -> None:
    """Lists the missed bars on standard error, which keeps them out of a saved table."""
    for miss in misses:
        print(f"Missed: {miss}", file=sys.stderr)
    sys.exit(1 if check and misses else 0)

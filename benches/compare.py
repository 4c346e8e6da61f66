#!/usr/bin/env python3
"""Times the SL programs beside their Lua and JavaScript twins, and prints a Markdown table.

Each time is the least wall time of N whole processes, taken in turn, warm-up included, less that
runtime's time for an empty program. Every run's output is checked. A ratio below 1 means that
tuber is faster than the better peer on that program.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import measure
from measure import Run, Runtime

LUAJIT = Runtime("LuaJIT", ["luajit"], ".lua")
NODE = Runtime("Node", ["node"], ".js")
LUA = Runtime("Lua 5.4", ["lua5.4"], ".lua")

MAX_MEAN_RATIO = 0.75
MAX_RATIO = 1.25
MAX_INTERPRETER_MEAN_RATIO = 1.0
MAX_START_UP_RATIO = 2.0
MAX_PAUSE_MILLISECONDS = 10.0
MAX_COMPILING_SHARE = 0.03


@dataclass(frozen=True)
class Result:
    """One program's runs, by the runtime's name."""

    name: str
    runs: dict[str, list[Run]]
    start_ups: dict[str, Run]

    def seconds(self, runtime: str) -> float:
        return measure.net_seconds(self.runs[runtime], self.start_ups[runtime])

    def ratio(self) -> float:
        return self.seconds("tuber") / min(self.seconds(peer) for peer in self.runs if peer != "tuber")

    def megabytes(self, runtime: str) -> float:
        return max(run.peak_megabytes for run in self.runs[runtime])

    def compiling_share(self) -> float:
        run = measure.fastest(self.runs["tuber"])
        return run.stats["compile_micros"] / 1e6 / run.seconds

    def pause_milliseconds(self) -> float:
        # The same compilations happen in every run; the least is the one that was not preempted.
        return min(run.stats["longest_compile_micros"] for run in self.runs["tuber"]) / 1e3


def time_program(program: Path, runtimes: Sequence[Runtime], start_ups: dict[str, Run], count: int) -> Result:
    expected = program.with_suffix(".output").read_text()
    runs: dict[str, list[Run]] = {runtime.name: [] for runtime in runtimes}
    for _ in range(count):
        for runtime in runtimes:
            runs[runtime.name].append(runtime.run(program, expected))
    return Result(program.stem, runs, start_ups)


def memory_cell(result: Result, runtime: str) -> str:
    # A child's peak starts at this script's own, so below that only a bound is known.
    floor = result.start_ups["tuber"].peak_megabytes + 1
    megabytes = result.megabytes(runtime)
    return f"{megabytes:.0f}" if megabytes > floor else f"≤ {floor:.0f}"


def cost_cells(result: Result) -> list[str]:
    memory = [memory_cell(result, runtime) for runtime in ("tuber", NODE.name)]
    return [*memory, f"{result.compiling_share():.1%}", f"{result.pause_milliseconds():.1f}"]


def program_misses(result: Result) -> Iterator[str]:
    if result.ratio() > MAX_RATIO:
        yield f"{result.name} takes {result.ratio():.2f} of the better peer's time, above {MAX_RATIO}"
    if result.megabytes("tuber") >= result.megabytes(NODE.name):
        yield f"{result.name} needs {result.megabytes('tuber'):.0f} MB, and in Node {result.megabytes(NODE.name):.0f}"
    if result.compiling_share() >= MAX_COMPILING_SHARE:
        yield f"{result.name} spends {result.compiling_share():.1%} compiling, not under {MAX_COMPILING_SHARE:.0%}"
    if result.pause_milliseconds() > MAX_PAUSE_MILLISECONDS:
        yield f"{result.name} pauses {result.pause_milliseconds():.1f} ms to compile, above {MAX_PAUSE_MILLISECONDS}"


def tiered_misses(results: Sequence[Result], start_ups: dict[str, Run]) -> Iterator[str]:
    for result in results:
        yield from program_misses(result)
    start_up_ratio = start_ups["tuber"].seconds / start_ups[LUAJIT.name].seconds
    if start_up_ratio > MAX_START_UP_RATIO:
        yield f"start-up takes {start_up_ratio:.2f} of LuaJIT's, above {MAX_START_UP_RATIO}"


def main() -> None:
    parser = measure.argument_parser(__doc__, runs=3)
    parser.add_argument("--interpreter", action="store_true", help="time `--tier interpreter` against Lua 5.4")
    parser.add_argument(
        "--programs", type=Path, default=Path(__file__).parent / "programs", metavar="DIR", help="another folder"
    )
    arguments = parser.parse_args()

    programs = {path.stem: path for path in sorted(arguments.programs.glob("*.sl"))}
    if not programs:
        measure.fail(f"No .sl file in {arguments.programs}")
    names = measure.selected(arguments.names, list(programs))
    tiered = not arguments.interpreter
    if tiered:
        runtimes = [measure.tuber(arguments), LUAJIT, NODE]
    else:
        runtimes = [measure.tuber(arguments, "--tier", "interpreter"), LUA]
    start_ups = {runtime.name: runtime.start_up() for runtime in runtimes}

    cost_titles = ["tuber, MB", "Node, MB", "Compiling", "Longest pause, ms"] if tiered else []
    measure.print_header(["Program", *(f"{name}, s" for name in start_ups), "Ratio", *cost_titles])
    results = []
    for name in names:
        result = time_program(programs[name], runtimes, start_ups, arguments.runs)
        results.append(result)
        times = [f"{result.seconds(runtime):.3f}" for runtime in start_ups]
        measure.print_row([name, *times, f"{result.ratio():.2f}", *(cost_cells(result) if tiered else [])])
    mean = geometric_mean(result.ratio() for result in results)
    measure.print_row(["**Geometric mean**", *[""] * len(runtimes), f"**{mean:.2f}**", *[""] * len(cost_titles)])
    print("\nStart-up: " + ", ".join(f"{name} {run.seconds * 1e3:.1f} ms" for name, run in start_ups.items()) + ".")

    misses = list(tiered_misses(results, start_ups)) if tiered else []
    max_mean = MAX_MEAN_RATIO if tiered else MAX_INTERPRETER_MEAN_RATIO
    if mean > max_mean:
        misses.append(f"the geometric mean is {mean:.2f}, above {max_mean}")
    measure.conclude(misses, arguments.check)


if __name__ == "__main__":
    main()

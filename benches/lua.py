#!/usr/bin/env python3
"""Times other people's Lua under tuber-lua, LuaJIT and PUC Lua 5.4, and prints Markdown tables.

Each time is the least wall time of N whole processes, taken in turn, start-up and warm-up included.
tuber must print what PUC prints. A ratio below 1 means that tuber is faster.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import measure

TUBER, INTERPRETER, LUAJIT, PUC = "tuber", "Interpreter", "LuaJIT", "PUC"
APPLICATIONS = ["dump", "json", "lint", "msgpack", "pages", "scheduler", "xml"]
# With the suite's own numbers of inner iterations.
ARE_WE_FAST_YET = {
    "Bounce": 1500, "CD": 250, "DeltaBlue": 12000, "Havlak": 1500, "Json": 100, "List": 1500, "Mandelbrot": 500,
    "NBody": 250000, "Permute": 1000, "Queens": 1000, "Richards": 100, "Sieve": 3000, "Storage": 1000, "Towers": 600,
}  # fmt: skip
LIBRARIES = "/usr/share/lua"

MAX_MEAN_RATIO = 0.7
MAX_RATIO = 1.3
MAX_START_UP_RATIO = 2.0
SPARE_MEGABYTES = 32


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    arguments: Sequence[str]


@dataclass(frozen=True)
class Result:
    name: str
    seconds: dict[str, float]

    def ratio(self, runtime: str, peer: str) -> float:
        return self.seconds[runtime] / self.seconds[peer]


def environment(runtime: str) -> dict[str, str]:
    versions = ["5.1"] if runtime == LUAJIT else ["5.4", "5.3", "5.1"]
    folders = [".", *(f"{LIBRARIES}/{version}" for version in versions)]
    return os.environ | {"LUA_PATH": ";".join(f"{it}/?.lua;{it}/?/init.lua" for it in folders), "LUA_CPATH": ""}


def time_program(program: Program, commands: dict[str, list[str]], count: int) -> Result:
    runs: dict[str, list[tuple[float, float, str]]] = {runtime: [] for runtime in commands}
    for _ in range(count):
        for runtime, command in commands.items():
            runs[runtime].append(measure.run_process([*command, *program.arguments], program.folder, environment(runtime)))
    # The suite's harness prints its own times.
    outputs = {re.sub(r"\d+us", "", run[2]) for runtime in commands if runtime != LUAJIT for run in runs[runtime]}
    if len(outputs) > 1:
        measure.fail(f"{program.name}: tuber and PUC print different things")
    return Result(program.name, {runtime: min(run[0] for run in own) for runtime, own in runs.items()})


def peak_megabytes(program: Program, runtime: str, command: Sequence[str]) -> float:
    return measure.peak_megabytes([*command, *program.arguments], program.folder, environment(runtime))


def table(title: str, programs: Sequence[Program], commands: dict[str, list[str]], count: int) -> Iterator[str]:
    """Prints it, and gives the bars that it misses."""
    pairs = [(TUBER, LUAJIT), (INTERPRETER, PUC)]
    ratio_titles = [f"{runtime} / {peer}" for runtime, peer in pairs]
    measure.print_header([title, *(f"{name}, s" for name in commands), *ratio_titles, "tuber, MB", "LuaJIT, MB"])
    results = []
    for program in programs:
        results.append(result := time_program(program, commands, count))
        memory = [peak_megabytes(program, runtime, commands[runtime]) for runtime in (TUBER, LUAJIT)]
        measure.print_row([
            program.name,
            *(f"{seconds:.3f}" for seconds in result.seconds.values()),
            *(f"{result.ratio(*pair):.2f}" for pair in pairs),
            *(f"{megabytes:.0f}" for megabytes in memory),
        ])  # fmt: skip
        if result.ratio(TUBER, LUAJIT) > MAX_RATIO or result.ratio(TUBER, PUC) > 1:
            yield f"{program.name} takes {result.ratio(TUBER, LUAJIT):.2f} of LuaJIT's time, {result.ratio(TUBER, PUC):.2f} of PUC's"
        if memory[0] > 2 * memory[1] + SPARE_MEGABYTES:
            yield f"{program.name} needs {memory[0]:.0f} MB, and in LuaJIT {memory[1]:.0f}"
    means = [geometric_mean(result.ratio(*pair) for result in results) for pair in pairs]
    measure.print_row(["**Geometric mean**", *[""] * len(commands), *(f"**{mean:.2f}**" for mean in means), "", ""])
    print()
    for name, mean, bar in zip(ratio_titles, means, [MAX_MEAN_RATIO, 1.0]):
        if mean > bar:
            yield f"{title}: {name} is {mean:.2f}, above {bar}"


def located(program: str) -> str:
    return os.path.abspath(shutil.which(program) or measure.fail(f"Cannot find {program}"))


def main() -> None:
    parser = measure.argument_parser(__doc__, runs=3)
    parser.add_argument("--suite", type=Path, metavar="DIR", help="a checkout of Are We Fast Yet (default: leave it out)")
    parser.add_argument("--lua", default="lua", metavar="FILE", help="PUC's command (default: lua)")
    arguments = parser.parse_args()

    tuber = [located(arguments.tuber or measure.build_tuber("tuber-lua")), *shlex.split(arguments.flags)]
    commands = {
        TUBER: tuber,
        LUAJIT: [located("luajit")],
        INTERPRETER: [*tuber, "--tier", "interpreter"],
        PUC: [located(arguments.lua)],
    }
    own = Path(__file__).parent / "lua"
    lists = {"Application": [Program(name, own, [f"{name}.lua"]) for name in APPLICATIONS]}
    if arguments.suite:
        folder = arguments.suite / "benchmarks" / "Lua"
        suite = [Program(name, folder, ["harness.lua", name, "1", str(size)]) for name, size in ARE_WE_FAST_YET.items()]
        lists = {"Are We Fast Yet": suite} | lists
    names = measure.selected(arguments.names, [program.name for programs in lists.values() for program in programs])

    empty = time_program(Program("An empty script", own, [os.devnull]), commands, 4 * measure.START_UP_RUNS)
    misses = []
    for title, programs in lists.items():
        if chosen := [program for program in programs if program.name in names]:
            misses += table(title, chosen, commands, arguments.runs)
    print("An empty script: " + ", ".join(f"{name} {empty.seconds[name] * 1e3:.1f} ms" for name in (TUBER, LUAJIT, PUC)) + ".")
    if empty.ratio(TUBER, PUC) > MAX_START_UP_RATIO:
        misses.append(f"start-up takes {empty.ratio(TUBER, PUC):.2f} of PUC's, above {MAX_START_UP_RATIO}")
    measure.conclude(misses, arguments.check)


if __name__ == "__main__":
    main()

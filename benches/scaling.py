#!/usr/bin/env python3
"""Times generated programs at sizes n and 10n, and prints the ratios as a Markdown table.

Each time is the least wall time of N whole processes, taken in turn, less the time for an empty
program. Every run's output is checked. A cost that grows as the job does gives a ratio of 10.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import measure
from measure import Run, Runtime

GROWTH = 10
MAX_RATIO = 12.0
HOT_CALLS = 3000


@dataclass(frozen=True)
class Program:
    source: str
    result: int
    """What `main` returns, and so prints."""
    least_compilations: int = 0


def repeat(count: int, body: str) -> str:
    return f"i = 0; while (i < {count}) {{ {body} i = i + 1; }}"


def sum_below(n: int) -> int:
    return n * (n - 1) // 2


def branches(n: int) -> str:
    """Statements that add `sum_below(n)` to a `sum` that is not negative."""
    return "".join(f"if (sum >= 0) {{ sum = sum + {k}; }} else {{ sum = sum * 2; }}\n" for k in range(n))


def functions(n: int) -> Program:
    definitions = "".join(f"function f{k}(a) {{ if (a < 0) {{ return 0; }} return a + {k}; }}\n" for k in range(n))
    calls = "".join(f"sum = f{k}(sum);\n" for k in range(n))
    return Program(f"{definitions}function main() {{ sum = 0;\n{calls}return sum; }}", sum_below(n))


def statements(n: int) -> Program:
    return Program(f"function main() {{ sum = 0;\n{branches(n)}return sum; }}", sum_below(n))


def hot_code(count: int, length: int) -> Program:
    """`count` functions of `length` statements, each called often enough to be compiled."""
    definitions = "".join(f"function f{k}(sum) {{\n{branches(length)}return sum + {k}; }}\n" for k in range(count))
    heat = f"function heat(f, sum) {{ {repeat(HOT_CALLS, 'sum = f(sum);')} return sum; }}\n"
    calls = "".join(f"sum = heat(f{k}, sum);\n" for k in range(count))
    source = f"{definitions}{heat}function main() {{ sum = 0;\n{calls}return sum; }}"
    # Inlining may spare some a compilation of their own.
    return Program(source, (sum_below(count) + count * sum_below(length)) * HOT_CALLS, least_compilations=count // 2)


def objects(n: int) -> Program:
    build = repeat(n, "node = new(); node.value = i; node.next = head; head = node;")
    walk = repeat(n, "sum = sum + head.value; head = head.next;")
    return Program(f"function main() {{ head = new(); sum = 0; {build} {walk} return sum; }}", sum_below(n))


def dictionary(n: int, key: str) -> Program:
    fill = repeat(n, f"table[{key}] = i;")
    read = repeat(n, f"sum = sum + table[{key}];")
    return Program(f"function main() {{ table = new(); sum = 0; {fill} {read} return sum; }}", sum_below(n))


def text(n: int) -> Program:
    # Comparing equal texts that were cut differently makes the runtime read all of both.
    append = repeat(n, 'a = a + "line " + i; b = b + ("line " + i);')
    return Program(f'function main() {{ a = ""; b = ""; {append} if (a == b) {{ return i; }} return 0; }}', n)


CASES: dict[str, tuple[Callable[[int], Program], int]] = {
    "functions": (functions, 2_000),
    "statements": (statements, 4_000),
    "hot-functions": (lambda n: hot_code(n, 10), 100),
    "hot-statements": (lambda n: hot_code(30, n), 50),
    "objects": (objects, 500_000),
    "text-keys": (lambda n: dictionary(n, '"key" + i'), 100_000),
    "sparse-keys": (lambda n: dictionary(n, "i * 1009"), 100_000),
    "text": (text, 100_000),
}


def run(runtime: Runtime, path: Path, program: Program) -> Run:
    measured = runtime.run(path, f"{program.result}\n")
    if measured.stats["compilations"] < program.least_compilations:
        measure.fail(f"{path.stem}: {measured.stats['compilations']} compilations, under {program.least_compilations}")
    return measured


def time_programs(runtime: Runtime, name: str, generated: list[Program], count: int) -> list[list[Run]]:
    """`count` runs of each, taken in turn."""
    with tempfile.TemporaryDirectory() as folder:
        programs = {Path(folder, f"{name}-{index}.sl"): program for index, program in enumerate(generated)}
        runs: dict[Path, list[Run]] = {path: [] for path in programs}
        for path, program in programs.items():
            path.write_text(program.source)
        for _ in range(count):
            for path, program in programs.items():
                runs[path].append(run(runtime, path, program))
        return list(runs.values())


def growth_misses(name: str, ratio: float) -> list[str]:
    return [f"{name} takes {ratio:.1f} times as long at {GROWTH} times the size, above {MAX_RATIO}"] if ratio > MAX_RATIO else []


def main() -> None:
    arguments = measure.argument_parser(__doc__, runs=3).parse_args()
    names = measure.selected(arguments.names, list(CASES))
    runtime = measure.tuber(arguments)
    start_up = runtime.start_up()

    measure.print_header(["What grows", "n", "At n, ms", f"At {GROWTH}n, ms", "Ratio"])
    misses = []
    for name in names:
        generate, n = CASES[name]
        runs = time_programs(runtime, name, [generate(n), generate(GROWTH * n)], arguments.runs)
        small, large = (measure.net_seconds(it, start_up) for it in runs)
        ratio = large / small
        measure.print_row([name, f"{n:,}", f"{small * 1e3:.1f}", f"{large * 1e3:.1f}", f"{ratio:.1f}"])
        misses += growth_misses(name, ratio)
    measure.conclude(misses, arguments.check)


if __name__ == "__main__":
    main()

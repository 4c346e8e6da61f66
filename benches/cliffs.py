#!/usr/bin/env python3
"""Times habits that often make a runtime fall off a cliff, and prints a Markdown table.

Each runs at sizes n and 10n, and beside a twin that does the same work in the friendliest way. Each time is the
least wall time of N whole processes, taken in turn, less the time for an empty program. Every output is checked.
"""

from collections.abc import Callable

import measure
from scaling import GROWTH, Program, growth_misses, repeat, sum_below, time_programs

MAX_OF_TWIN = 2.0
WORDS = "abc def gh"


def long_text(count: int) -> str:
    return 'text = ""; ' + repeat(count, f'text = text + "{WORDS}";')


def strings_in_turn(n: int, is_twin: bool) -> Program:
    """Reads five strings by character, all in step or one after the other."""
    make = f"{long_text(n)} texts = new(); {repeat(5, 'texts[i] = text + i;')}"
    read = 'if (substring(texts[which], at, at + 1) == " ") { blanks = blanks + 1; }'
    loops = [("which", 5), ("at", n * len(WORDS))]
    for counter, limit in reversed(loops) if is_twin else loops:
        read = f"{counter} = 0; while ({counter} < {limit}) {{ {read} {counter} = {counter} + 1; }}"
    return Program(f"function main() {{ {make} blanks = 0; {read} return blanks; }}", 5 * 2 * n)


def rest_of_string(n: int, is_twin: bool) -> Program:
    """Takes words off one long string, or off many short ones."""
    line, lines = (10, n // 10) if is_twin else (n, 1)
    split = 'rest = text; at = indexOf(rest, " "); while (at >= 0) { words = words + 1; rest = substring(rest, at + 1); at = indexOf(rest, " "); }'
    return Program(f"function main() {{ words = 0; {long_text(line)} {repeat(lines, split)} return words; }}", 2 * n)


def length_in_condition(n: int, is_twin: bool) -> Program:
    add = f"j = 0; while (j < {1000 if is_twin else 'length(list)'}) {{ sum = sum + list[j]; j = j + 1; }}"
    source = f"function main() {{ list = new(); {repeat(1000, 'list[i] = i;')} sum = 0; {repeat(n, add)} return sum; }}"
    return Program(source, n * sum_below(1000))


def late_fields(n: int, is_twin: bool) -> Program:
    """Uses the first fields of 100, or the last."""
    counter, step = ("f0", "f1") if is_twin else ("f98", "f99")
    fields = "".join(f"it.f{k} = 1; " for k in range(100))
    count = repeat(n, f"it.{counter} = it.{counter} + it.{step};")
    return Program(f"function main() {{ it = new(); {fields} {count} return it.{counter}; }}", n + 1)


def deep_allocation(n: int, is_twin: bool) -> Program:
    """Makes garbage at each level of one deep recursion, or of many shallow ones."""
    depth, walks = (100, n // 100) if is_twin else (n, 1)
    garbage = repeat(100, 'sum = sum + indexOf("abc" + i + depth, "c");')
    walk = f"function walk(depth) {{ if (depth == 0) {{ return 0; }} sum = 0; {garbage} return walk(depth - 1) + sum; }}"
    return Program(f"{walk} function main() {{ sum = 0; {repeat(walks, f'sum = sum + walk({depth});')} return sum; }}", 200 * n)


def spread(n: int, parts: int, count: int, loop: Callable[[range], tuple[str, str, str]], result: int) -> Program:
    """`parts` functions that share `count` numbered statements, and take `n` turns each."""
    source = ""
    for part in range(parts):
        before, turn, total = loop(range(part, count, parts))
        source += f"function f{part}() {{ {before} {repeat(n, turn)} return {total}; }}\n"
    return Program(f"{source}function main() {{ return {' + '.join(f'f{k}()' for k in range(parts))}; }}", result)


def many_locals(n: int, is_twin: bool) -> Program:
    def loop(numbers: range) -> tuple[str, str, str]:
        names = [f"v{k}" for k in numbers]
        return "".join(f"{it} = 0; " for it in names), "".join(f"{it} = {it} + i; " for it in names), " + ".join(names)

    return spread(n, 20 if is_twin else 1, 200, loop, 200 * sum_below(n))


def many_conditions(n: int, is_twin: bool) -> Program:
    def loop(numbers: range) -> tuple[str, str, str]:
        tests = "".join(f"if (day == {k % 5}) {{ hits = hits + 1; }} " for k in numbers)
        return "hits = 0; day = 0;", f"{tests} day = day + 1; if (day == 5) {{ day = 0; }}", "hits"

    return spread(n, 16 if is_twin else 1, 400, loop, 400 // 5 * n)


def variable_divisor(n: int, is_twin: bool) -> Program:
    divisor = "1000" if is_twin else "divisor"
    add = repeat(n, f"sum = sum + (i - i / {divisor} * {divisor});")
    source = f"function f(divisor) {{ sum = 0; {add} return sum; }} function main() {{ return f(1000); }}"
    return Program(source, n // 1000 * sum_below(1000))


CASES: dict[str, tuple[Callable[[int, bool], Program], int]] = {
    "strings-in-turn": (strings_in_turn, 20_000),
    "rest-of-string": (rest_of_string, 100_000),
    "length-in-condition": (length_in_condition, 20_000),
    "late-fields": (late_fields, 30_000_000),
    "deep-allocation": (deep_allocation, 10_000),
    "many-locals": (many_locals, 500_000),
    "many-conditions": (many_conditions, 200_000),
    "variable-divisor": (variable_divisor, 10_000_000),
}


def main() -> None:
    arguments = measure.argument_parser(__doc__, runs=3).parse_args()
    names = measure.selected(arguments.names, list(CASES))
    runtime = measure.tuber(arguments)
    start_up = runtime.start_up()

    measure.print_header(["Habit", "n", f"At {GROWTH}n, ms", "Of that at n", "Of its twin"])
    misses = []
    for name in names:
        generate, n = CASES[name]
        programs = [generate(n, False), generate(GROWTH * n, False), generate(GROWTH * n, True)]
        small, large, twin = (measure.net_seconds(it, start_up) for it in time_programs(runtime, name, programs, arguments.runs))
        measure.print_row([name, f"{n:,}", f"{large * 1e3:.0f}", f"{large / small:.1f}", f"{large / twin:.2f}"])
        misses += growth_misses(name, large / small)
        if large / twin > MAX_OF_TWIN:
            misses.append(f"{name} takes {large / twin:.2f} of its twin's time, above {MAX_OF_TWIN}")
    measure.conclude(misses, arguments.check)


if __name__ == "__main__":
    main()

"""Viper's time to start, to compile and to run, beside Python, clang and tcc."""

import itertools
import re
import sys
from collections.abc import Iterator

import toolchain
import viper_program
from measure import HERE, Bench, Command, Runs, require_same_output
from tables import Column, Table, Target
from toolchain import CLANG, COMMAND, LEVELS, output_of

LINES = 100_000
ENTRIES = 1000
EXAMPLES = ("formula", "json_format", "ray_tracer", "word_count")


def renamed(source: str, suffix: int) -> str:
    """With a suffix on each top-level name, so that copies can share a file."""
    keywords = "export|static|inline|virtual|novirtual|define|typedef|def|class|struct|union|r?enum"
    names = re.findall(rf"^(?:(?:{keywords}) )+(\w+)", source, re.MULTILINE)
    names += re.findall(r"^(\w+) ?[:=]", source, re.MULTILINE)
    return re.sub(rf"(?<![.\w])({'|'.join(names)})\b", rf"\1_{suffix}", source)


def written_lines() -> str:
    """About LINES lines of programs that were written out, which do more than generated ones."""
    examples = [toolchain.ROOT / "examples" / f"{name}.vp" for name in EXAMPLES]
    sources = [path.read_text() for path in [*examples, *sorted((HERE / "viper").glob("*.vp"))]]
    copies = round(LINES / sum(source.count("\n") for source in sources))
    return "".join(map(renamed, sources * copies, itertools.count()))


def starting(bench: Bench) -> Iterator[Table]:
    table = Table("Job", "Viper, ms", "Target", "Beside", "Its time, ms", "Times faster")

    def add(job: str, ours: float, rival: str, theirs: float, most: float) -> None:
        target = Target(most=most)
        table.add(job, target.mark(ours), str(target), rival, theirs, theirs / ours)

    hello: dict[str, Command] = {
        "ours": [COMMAND, "run", toolchain.ROOT / "examples" / "hello.vp"],
        "python": [sys.executable, "-c", "pass"],
    }
    ours, python = bench.race(hello).values()
    add(
        "Hello world, source to output",
        ours.cpu,
        "`python -c pass`",
        python.cpu,
        round(python.cpu, 1),
    )

    def time_a_line(prompt: Command, first: str, lines: str, count: int) -> float:
        """Less the time to start."""
        commands: dict[int, Command] = {}
        for size in (0, count):
            entries = bench.write(f"entries-{count}-{size}", first + lines * (size // 2))
            commands[size] = ["sh", "-c", 'exec "$@" <"$0"', entries, *prompt]
        runs = bench.race(commands)
        return (runs[count].cpu - runs[0].cpu) / count

    line = time_a_line([COMMAND, "repl"], "x = 1\n", "x = x + 2\nx * 3\n", ENTRIES)
    first, lines = "#include <stdio.h>\nint x = 1;\n", 'x = x + 2;\nprintf("%d\\n", x * 3);\n'
    clang_line = time_a_line(["clang-repl-22"], first, lines, ENTRIES // 10)
    add("A line at the prompt", line, "`clang-repl-22`", clang_line, 1)
    yield table


def compiling(bench: Bench) -> Iterator[Table]:
    program = viper_program.generate(LINES, seed=2)
    source, twin = bench.write("large.vp", program.viper), bench.write("large.c", program.c)
    to_object: Command = ["-c", "-o", bench.folder / "large.o"]
    builds: dict[str, Command] = {
        "-O0": [COMMAND, "build", "-O0", source, *to_object],
        "-O2": [COMMAND, "build", "-O2", source, *to_object],
        "clang": [CLANG, "-w", "-O0", twin, *to_object],
        "tcc": ["tcc", twin, *to_object],
    }
    generated = bench.race(builds, 2 * bench.rounds)

    written = bench.write("written.vp", text := written_lines())
    copied = bench.race({level: [COMMAND, "build", level, written, *to_object] for level in LEVELS})
    table = Table(
        "Lines a second",
        Column("`-O0`", Target(least=500_000)),
        Column("`-O2`", Target(least=100_000)),
        "In C: `clang-22 -O0`",
        "`tcc`",
    )

    def rates(lines: int, races: dict[str, Runs]) -> list[int]:
        return [1000 * round(lines / runs.cpu) for runs in races.values()]

    table.add("Generated", *rates(LINES, generated))
    table.add("Copies of the examples", *rates(text.count("\n"), copied), None, None)
    yield table


def running(bench: Bench) -> Iterator[Table]:
    ratio = Column("Ratio", mean=Target(most=1.2))
    table = Table("Program", "Viper, ms", "C, ms", ratio)
    for source in sorted((HERE / "viper").glob("*.vp")):
        built = bench.folder / f"viper-{source.stem}"
        output_of(COMMAND, "build", source, "-o", built)
        twin = toolchain.clang(source.with_suffix(".c"), "", "-O2", "-lm")
        ours, theirs = bench.race({"ours": [built], "twin": [twin]}).values()
        require_same_output(source.stem, ours, theirs)
        table.add(source.stem, ours.cpu, theirs.cpu, ours.cpu / theirs.cpu)
    yield table
